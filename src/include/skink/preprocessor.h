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
/* Not a type trait, since a template's argument cannot hold a statement expression. */
template <class T> char skinkp_converts(T, std::type_identity_t<T>);
long skinkp_converts(...);
#define SKINKP_ASSERT       static_assert
#define SKINKP_ALIGNOF      alignof
#define SKINKP_AUTO         auto
#define SKINKP_EXPORT       extern "C" SKINK_API
#define SKINKP_IS(x, ...)   (sizeof(skinkp_converts((__VA_ARGS__) nullptr, x)) == 1)
#define SKINKP_NOEXCEPT     noexcept
#define SKINKP_IS_NULL(x)   (!std::is_function<decltype(x)>::value)
#define SKINKP_TEMP(T, ...) skinkp_address(std::type_identity_t<T>{__VA_ARGS__})
#else
#define SKINKP_ASSERT     _Static_assert
#define SKINKP_ALIGNOF    _Alignof
#define SKINKP_AUTO       __auto_type
#define SKINKP_EXPORT     SKINK_API
#define SKINKP_IS(x, ...) _Generic((x), __VA_ARGS__ : 1, default : 0)
#define SKINKP_NOEXCEPT
#define SKINKP_IS_NULL(x)   SKINKP_IS(x, void *)
#define SKINKP_TEMP(T, ...) (&(const T){__VA_ARGS__})
#endif

/* Clang spells the condition out before the reason, so the typedef keeps that short. */
#define SKINKP_REQUIRE(ok, why)                       \
    ((void)__extension__({                            \
        typedef char skinkp_fits[1 + ((ok) != 0)];    \
        SKINKP_ASSERT(sizeof(skinkp_fits) == 2, why); \
        1;                                            \
    }))

/*
 * m(x, ...), with x in a variable. The checks name a stream several times, so without this the
 * text of nested calls, and each error in it, would multiply with their depth.
 */
#define SKINKP_LET(m, x, ...) SKINKP_LET_(m, SKINKP_CAT(skinkp_, __COUNTER__), x, __VA_ARGS__)
#define SKINKP_LET_(m, name, x, ...) \
    __extension__({                  \
        SKINKP_AUTO name = (x);      \
        m(name, __VA_ARGS__);        \
    })
#define SKINKP_LET_2(m, x, y, ...) \
    SKINKP_LET_2_(m, SKINKP_CAT(skinkp_, __COUNTER__), x, y, __VA_ARGS__)
#define SKINKP_LET_2_(m, name, x, y, ...)                \
    __extension__({                                      \
        SKINKP_AUTO name = (x);                          \
        SKINKP_AUTO SKINKP_CAT(name, _second) = (y);     \
        m(name, SKINKP_CAT(name, _second), __VA_ARGS__); \
    })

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
