/* How skink.h checks builder calls at compile time, and notes where they stand in the source. */
#ifndef SKINK_BUILD_H
#define SKINK_BUILD_H

#include <skink/bind.h>

#define SKINKP_ANY_STREAM (SKINKP_STREAM | SKINKP_KEYED)

#define SKINKP_NODE(shapes, h) \
    SKINKP_SHAPED(skink_node, shapes, h, "wrong kind of stream: check for skink_key_by")
#define SKINKP_AS(member, h, node) ((__typeof__((h)->member))(node))

#define SKINKP_OPTS(...)                                                                    \
    SKINKP_TEMP(skink_opts, .size = sizeof(skink_opts), .file = __FILE__, .line = __LINE__, \
                __VA_ARGS__)

#define SKINKP_BOUND_AS(kind, f)                                                           \
    SKINKP_REQUIRE((int)skinkp_kind_##f == (int)(kind), #f " is bound as another kind of " \
                                                           "function")

#define SKINKP_APPLY(kind, shapes, s, f, ...)                                  \
    (SKINKP_BOUND_AS(kind, f),                                                 \
     SKINKP_REQUIRE(SKINKP_IS(&(s)->record_, skinkp_input_##f *),              \
                    #f " does not take the record type of this stream"),       \
     (skinkp_result_##f)skink_raw_apply(SKINKP_NODE(shapes, s), &skink_fn_##f, \
                                        SKINKP_OPTS(__VA_ARGS__)))

#define SKINKP_ADD_SOURCE(env, f, ...)    \
    (SKINKP_BOUND_AS(SKINK_FN_SOURCE, f), \
     (skinkp_result_##f)skink_raw_source(env, &skink_fn_##f, SKINKP_OPTS(__VA_ARGS__)))

#define SKINKP_ELEMENTS(env, T, items, count, ...)                                                 \
    ((skink_stream(T))skink_raw_elements(env, skink_type_of(T), SKINKP_POINTER_TO(T, &(items)[0]), \
                                         count, SKINKP_OPTS(__VA_ARGS__)))

#define SKINKP_READ_TEXT(env, path, ...)                                                  \
    ((skink_stream(skink_str))skink_raw_read(env, "text", skink_type_of(skink_str), path, \
                                             SKINKP_OPTS(__VA_ARGS__)))

#define SKINKP_WRITE(format, s, path, ...) \
    skink_raw_write(SKINKP_NODE(SKINKP_ANY_STREAM, s), format, path, SKINKP_OPTS(__VA_ARGS__))

#define SKINKP_PRINT(s, ...) \
    skink_raw_print(SKINKP_NODE(SKINKP_ANY_STREAM, s), SKINKP_OPTS(__VA_ARGS__))

#define SKINKP_HAS_FIELD(s, field) (void)sizeof((s)->record_.field),
#define SKINKP_KEY_BY(s, ...)                                 \
    (SKINKP_EACH(SKINKP_HAS_FIELD, s, __VA_ARGS__) SKINKP_AS( \
        keyed_, s,                                            \
        skink_raw_key_by(SKINKP_NODE(SKINKP_ANY_STREAM, s), #__VA_ARGS__, SKINKP_OPTS())))

/* Multiplying by one compiles for numbers only. */
#define SKINKP_FOLD(how, s, field, ...)    \
    ((void)sizeof((s)->record_.field * 1), \
     SKINKP_AS(                            \
         stream_, s,                       \
         skink_raw_fold(SKINKP_NODE(SKINKP_KEYED, s), how, #field, SKINKP_OPTS(__VA_ARGS__))))

#define SKINKP_UNION(a, b)                                                                     \
    (SKINKP_REQUIRE(SKINKP_IS(b, __typeof__((a)->stream_)), "the two streams differ in type"), \
     SKINKP_AS(stream_, a,                                                                     \
               skink_raw_union(SKINKP_NODE(SKINKP_STREAM, a), (skink_node *)(b), SKINKP_OPTS())))

#endif
