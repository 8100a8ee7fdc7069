/* Preprocessor tools, and what differs between C and C++. All SKINKP_ and skinkp_ names are
 * private. */
#ifndef SKINK_PREPROCESSOR_H
#define SKINK_PREPROCESSOR_H

#include <skink/abi.h>

#ifdef __cplusplus
#include <type_traits>
template <class T> const T *skinkp_address(const T &temporary)
{
    return &temporary;
}
template <bool ok> struct skinkp_require {
    static_assert(ok, "type mismatch in a Skink call: see the line this is required from");
};
#define SKINKP_ASSERT           static_assert
#define SKINKP_ALIGNOF          alignof
#define SKINKP_EXPORT           extern "C" SKINK_API
#define SKINKP_IS(x, ...)       (std::is_convertible<decltype(x), __VA_ARGS__>::value)
#define SKINKP_NOEXCEPT         noexcept
#define SKINKP_IS_NULL(x)       (!std::is_function<decltype(x)>::value)
#define SKINKP_TEMP(T, ...)     skinkp_address(std::type_identity_t<T>{__VA_ARGS__})
#define SKINKP_REQUIRE(ok, why) ((void)sizeof(skinkp_require<(ok) != 0>))
#else
#define SKINKP_ASSERT     _Static_assert
#define SKINKP_ALIGNOF    _Alignof
#define SKINKP_EXPORT     SKINK_API
#define SKINKP_IS(x, ...) _Generic((x), __VA_ARGS__ : 1, default : 0)
#define SKINKP_NOEXCEPT
#define SKINKP_IS_NULL(x)   SKINKP_IS(x, void *)
#define SKINKP_TEMP(T, ...) (&(const T){__VA_ARGS__})
#define SKINKP_REQUIRE(ok, why)  \
    ((void)__extension__({       \
        _Static_assert(ok, why); \
        1;                       \
    }))
#endif

#define SKINKP_CAT(a, b)      SKINKP_CAT_(a, b)
#define SKINKP_CAT_(a, b)     a##b
#define SKINKP_UNPACK(...)    __VA_ARGS__
#define SKINKP_INVOKE(m, ...) m(__VA_ARGS__)
#define SKINKP_STATIC         __attribute__((unused)) static const
#define SKINKP_INLINE         __attribute__((unused, always_inline)) static inline
#define SKINKP_UNLIKELY(x)    __builtin_expect(!!(x), 0)

/* SKINKP_EACH(m, x, a, b) is m(x, a) m(x, b). */
#define SKINKP_EACH(m, x, ...) \
    SKINKP_CAT(SKINKP_EACH_, SKINKP_COUNT(__VA_ARGS__))(m, x, __VA_ARGS__)
#define SKINKP_COUNT(...)                                                                          \
    SKINKP_COUNT_(__VA_ARGS__, 32, 31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, 16, \
                  15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
#define SKINKP_COUNT_(a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, a17, \
                      a18, a19, a20, a21, a22, a23, a24, a25, a26, a27, a28, a29, a30, a31, a32,  \
                      n, ...)                                                                     \
    n
#define SKINKP_EACH_1(m, x, a)       m(x, a)
#define SKINKP_EACH_2(m, x, a, ...)  m(x, a) SKINKP_EACH_1(m, x, __VA_ARGS__)
#define SKINKP_EACH_3(m, x, a, ...)  m(x, a) SKINKP_EACH_2(m, x, __VA_ARGS__)
#define SKINKP_EACH_4(m, x, a, ...)  m(x, a) SKINKP_EACH_3(m, x, __VA_ARGS__)
#define SKINKP_EACH_5(m, x, a, ...)  m(x, a) SKINKP_EACH_4(m, x, __VA_ARGS__)
#define SKINKP_EACH_6(m, x, a, ...)  m(x, a) SKINKP_EACH_5(m, x, __VA_ARGS__)
#define SKINKP_EACH_7(m, x, a, ...)  m(x, a) SKINKP_EACH_6(m, x, __VA_ARGS__)
#define SKINKP_EACH_8(m, x, a, ...)  m(x, a) SKINKP_EACH_7(m, x, __VA_ARGS__)
#define SKINKP_EACH_9(m, x, a, ...)  m(x, a) SKINKP_EACH_8(m, x, __VA_ARGS__)
#define SKINKP_EACH_10(m, x, a, ...) m(x, a) SKINKP_EACH_9(m, x, __VA_ARGS__)
#define SKINKP_EACH_11(m, x, a, ...) m(x, a) SKINKP_EACH_10(m, x, __VA_ARGS__)
#define SKINKP_EACH_12(m, x, a, ...) m(x, a) SKINKP_EACH_11(m, x, __VA_ARGS__)
#define SKINKP_EACH_13(m, x, a, ...) m(x, a) SKINKP_EACH_12(m, x, __VA_ARGS__)
#define SKINKP_EACH_14(m, x, a, ...) m(x, a) SKINKP_EACH_13(m, x, __VA_ARGS__)
#define SKINKP_EACH_15(m, x, a, ...) m(x, a) SKINKP_EACH_14(m, x, __VA_ARGS__)
#define SKINKP_EACH_16(m, x, a, ...) m(x, a) SKINKP_EACH_15(m, x, __VA_ARGS__)
#define SKINKP_EACH_17(m, x, a, ...) m(x, a) SKINKP_EACH_16(m, x, __VA_ARGS__)
#define SKINKP_EACH_18(m, x, a, ...) m(x, a) SKINKP_EACH_17(m, x, __VA_ARGS__)
#define SKINKP_EACH_19(m, x, a, ...) m(x, a) SKINKP_EACH_18(m, x, __VA_ARGS__)
#define SKINKP_EACH_20(m, x, a, ...) m(x, a) SKINKP_EACH_19(m, x, __VA_ARGS__)
#define SKINKP_EACH_21(m, x, a, ...) m(x, a) SKINKP_EACH_20(m, x, __VA_ARGS__)
#define SKINKP_EACH_22(m, x, a, ...) m(x, a) SKINKP_EACH_21(m, x, __VA_ARGS__)
#define SKINKP_EACH_23(m, x, a, ...) m(x, a) SKINKP_EACH_22(m, x, __VA_ARGS__)
#define SKINKP_EACH_24(m, x, a, ...) m(x, a) SKINKP_EACH_23(m, x, __VA_ARGS__)
#define SKINKP_EACH_25(m, x, a, ...) m(x, a) SKINKP_EACH_24(m, x, __VA_ARGS__)
#define SKINKP_EACH_26(m, x, a, ...) m(x, a) SKINKP_EACH_25(m, x, __VA_ARGS__)
#define SKINKP_EACH_27(m, x, a, ...) m(x, a) SKINKP_EACH_26(m, x, __VA_ARGS__)
#define SKINKP_EACH_28(m, x, a, ...) m(x, a) SKINKP_EACH_27(m, x, __VA_ARGS__)
#define SKINKP_EACH_29(m, x, a, ...) m(x, a) SKINKP_EACH_28(m, x, __VA_ARGS__)
#define SKINKP_EACH_30(m, x, a, ...) m(x, a) SKINKP_EACH_29(m, x, __VA_ARGS__)
#define SKINKP_EACH_31(m, x, a, ...) m(x, a) SKINKP_EACH_30(m, x, __VA_ARGS__)
#define SKINKP_EACH_32(m, x, a, ...) m(x, a) SKINKP_EACH_31(m, x, __VA_ARGS__)

#endif
