/* How builder calls are checked at compile time, and note where they stand in the source. */
#ifndef SKINK_BUILD_H
#define SKINK_BUILD_H

#include <skink/bind.h>
#include <skink/builder_abi.h>

#define SKINKP_UNWINDOWED (SKINKP_STREAM | SKINKP_KEYED)
#define SKINKP_GROUPED    (SKINKP_KEYED | SKINKP_WINDOWED)

#define SKINKP_NODE(shapes, h) \
    SKINKP_SHAPED(skink_node, shapes, h, "wrong kind of stream: check for skink_key_by or a window")
#define SKINKP_AS(member, h, node) ((__typeof__((h)->member))(node))

#define SKINKP_OPTS_OF(Opts, ...) \
    SKINKP_TEMP(Opts, .size = sizeof(Opts), .file = __FILE__, .line = __LINE__, __VA_ARGS__)
#define SKINKP_OPTS(...) SKINKP_OPTS_OF(skink_opts, __VA_ARGS__)

/* A function's descriptor, if it is bound as that kind. */
#define SKINKP_FN(kind, f)                                       \
    (SKINKP_REQUIRE((int)skinkp_kind_##f == (int)(kind),         \
                    #f " is bound as another kind of function"), \
     &skink_fn_##f)

/* A stream's node, if the function takes its records. */
#define SKINKP_INPUT(input, shapes, s, f)                                \
    (SKINKP_REQUIRE(SKINKP_IS(&(s)->record_, input##f *),                \
                    #f " does not take the record type of this stream"), \
     SKINKP_NODE(shapes, s))
#define SKINKP_FIRST(shapes, s, f)  SKINKP_INPUT(skinkp_input_, shapes, s, f)
#define SKINKP_SECOND(shapes, s, f) SKINKP_INPUT(skinkp_second_input_, shapes, s, f)

#define SKINKP_SAME_RECORDS(a, shapes, b)                            \
    (SKINKP_REQUIRE(SKINKP_IS(&(b)->record_, SKINKP_RECORD_OF(a) *), \
                    "the two streams differ in type"),               \
     SKINKP_NODE(shapes, b))

#define SKINKP_APPLY(kind, shapes, s, f, ...) \
    SKINKP_LET(SKINKP_APPLY_, s, kind, shapes, f, __VA_ARGS__)
#define SKINKP_APPLY_(s, kind, shapes, f, ...)                                                \
    ((skinkp_result_##f)skink_raw_apply(SKINKP_FIRST(shapes, s, f), NULL, SKINKP_FN(kind, f), \
                                        SKINKP_OPTS(__VA_ARGS__)))

#define SKINKP_APPLY_2(kind, a_shapes, a, b, f, ...) \
    SKINKP_LET_2(SKINKP_APPLY_2_, a, b, kind, a_shapes, f, __VA_ARGS__)
#define SKINKP_APPLY_2_(a, b, kind, a_shapes, f, ...)                           \
    ((skinkp_result_##f)skink_raw_apply(SKINKP_FIRST(a_shapes, a, f),           \
                                        SKINKP_SECOND(SKINKP_UNWINDOWED, b, f), \
                                        SKINKP_FN(kind, f), SKINKP_OPTS(__VA_ARGS__)))

#define SKINKP_INTERVAL_JOIN(a, b, lower_ms, upper_ms, f, ...) \
    SKINKP_LET_2(SKINKP_INTERVAL_JOIN_, a, b, lower_ms, upper_ms, f, __VA_ARGS__)
#define SKINKP_INTERVAL_JOIN_(a, b, lower_ms, upper_ms, f, ...)                                  \
    ((skinkp_result_##f)skink_raw_interval_join(                                                 \
        SKINKP_FIRST(SKINKP_KEYED, a, f), SKINKP_SECOND(SKINKP_KEYED, b, f), lower_ms, upper_ms, \
        SKINKP_FN(SKINK_FN_JOIN, f), SKINKP_OPTS(__VA_ARGS__)))

#define SKINKP_ADD_SOURCE(env, f, ...)                                       \
    ((skinkp_result_##f)skink_raw_source(env, SKINKP_FN(SKINK_FN_SOURCE, f), \
                                         SKINKP_OPTS(__VA_ARGS__)))

#define SKINKP_ELEMENTS(env, T, items, count, ...)                                                 \
    ((skink_stream(T))skink_raw_elements(env, skink_type_of(T), SKINKP_POINTER_TO(T, &(items)[0]), \
                                         count, SKINKP_OPTS(__VA_ARGS__)))

#define SKINKP_PRINT(s, ...) \
    skink_raw_print(SKINKP_NODE(SKINKP_UNWINDOWED, s), SKINKP_OPTS(__VA_ARGS__))

#define SKINKP_HAS_FIELD(s, field) (void)sizeof((s)->record_.field),
#define SKINKP_KEY_BY(s, ...)      SKINKP_LET(SKINKP_KEY_BY_, s, __VA_ARGS__)
#define SKINKP_KEY_BY_(s, ...)                                \
    (SKINKP_EACH(SKINKP_HAS_FIELD, s, __VA_ARGS__) SKINKP_AS( \
        keyed_, s,                                            \
        skink_raw_key_by(SKINKP_NODE(SKINKP_UNWINDOWED, s), #__VA_ARGS__, NULL, SKINKP_OPTS())))

#define SKINKP_KEY_WITH(s, f) SKINKP_LET(SKINKP_KEY_WITH_, s, f)
#define SKINKP_KEY_WITH_(s, f)                                              \
    SKINKP_AS(keyed_, s,                                                    \
              skink_raw_key_by(SKINKP_FIRST(SKINKP_UNWINDOWED, s, f), NULL, \
                               SKINKP_FN(SKINK_FN_KEY, f), SKINKP_OPTS()))

#define SKINKP_PARTITION(how, s) SKINKP_LET(SKINKP_PARTITION_, s, how)
#define SKINKP_PARTITION_(s, how) \
    SKINKP_AS(stream_, s,         \
              skink_raw_partition(SKINKP_NODE(SKINKP_STREAM, s), how, NULL, SKINKP_OPTS()))

#define SKINKP_PARTITION_WITH(s, f) SKINKP_LET(SKINKP_PARTITION_WITH_, s, f)
#define SKINKP_PARTITION_WITH_(s, f)                                               \
    SKINKP_AS(stream_, s,                                                          \
              skink_raw_partition(SKINKP_FIRST(SKINKP_STREAM, s, f), SKINK_CUSTOM, \
                                  SKINKP_FN(SKINK_FN_PARTITIONER, f), SKINKP_OPTS()))

#define SKINKP_IS_NUMBER(p)                                                           \
    (SKINKP_IS(p, int32_t *) || SKINKP_IS(p, int64_t *) || SKINKP_IS(p, uint8_t *) || \
     SKINKP_IS(p, uint32_t *) || SKINKP_IS(p, uint64_t *) || SKINKP_IS(p, float *) || \
     SKINKP_IS(p, double *))

#define SKINKP_FOLD(how, s, field, ...) SKINKP_LET(SKINKP_FOLD_, s, how, field, __VA_ARGS__)
#define SKINKP_FOLD_(s, how, field, ...)                          \
    typedef __typeof__(&(s)->record_.field) skinkp_field;         \
    SKINKP_REQUIRE(SKINKP_IS_NUMBER((skinkp_field)0),             \
                   #field " is not a number, so it has no " how); \
    SKINKP_AS(                                                    \
        stream_, s,                                               \
        skink_raw_fold(SKINKP_NODE(SKINKP_GROUPED, s), how, #field, SKINKP_OPTS(__VA_ARGS__)))

#define SKINKP_UNION(a, b) SKINKP_LET_2(SKINKP_UNION_, a, b, )
#define SKINKP_UNION_(a, b, ...)                             \
    SKINKP_AS(stream_, a,                                    \
              skink_raw_union(SKINKP_NODE(SKINKP_STREAM, a), \
                              SKINKP_SAME_RECORDS(a, SKINKP_STREAM, b), SKINKP_OPTS()))

#define SKINKP_TIME(s, field_name, ...)                                 \
    SKINKP_AS(stream_, s,                                               \
              skink_raw_time(SKINKP_NODE(SKINKP_STREAM, s), field_name, \
                             SKINKP_OPTS_OF(skink_time_opts, __VA_ARGS__)))

#define SKINKP_EVENT_TIME(s, field, ...) SKINKP_LET(SKINKP_EVENT_TIME_, s, field, __VA_ARGS__)
#define SKINKP_EVENT_TIME_(s, field, ...)                                                    \
    (SKINKP_REQUIRE(SKINKP_IS(&(s)->record_.field, int64_t *), #field " is not an int64_t"), \
     SKINKP_TIME(s, #field, __VA_ARGS__))

#define SKINKP_INGESTION_TIME(s, ...)  SKINKP_LET(SKINKP_INGESTION_TIME_, s, __VA_ARGS__)
#define SKINKP_INGESTION_TIME_(s, ...) SKINKP_TIME(s, NULL, __VA_ARGS__)

#define SKINKP_WINDOW_OF(kind, s, node, size, step, gap, ...) \
    SKINKP_AS(windowed_, s,                                   \
              skink_raw_window(node, kind, size, step, gap,   \
                               SKINKP_OPTS_OF(skink_window_opts, __VA_ARGS__)))
#define SKINKP_WINDOW_2(kind, s, size, step, ...) \
    SKINKP_LET(SKINKP_WINDOW_2_, s, kind, size, step, __VA_ARGS__)
#define SKINKP_WINDOW_2_(s, kind, size, step, ...) \
    SKINKP_WINDOW_OF(kind, s, SKINKP_NODE(SKINKP_UNWINDOWED, s), size, step, NULL, __VA_ARGS__)
#define SKINKP_WINDOW_1(kind, s, size, ...) SKINKP_WINDOW_2(kind, s, size, 0, __VA_ARGS__)
#define SKINKP_WINDOW_0(kind, s, ...)       SKINKP_WINDOW_2(kind, s, 0, 0, __VA_ARGS__)
#define SKINKP_SESSION_WITH(s, f, ...)      SKINKP_LET(SKINKP_SESSION_WITH_, s, f, __VA_ARGS__)
#define SKINKP_SESSION_WITH_(s, f, ...)                                                    \
    SKINKP_WINDOW_OF(SKINK_WINDOW_SESSION, s, SKINKP_FIRST(SKINKP_UNWINDOWED, s, f), 0, 0, \
                     SKINKP_FN(SKINK_FN_GAP, f), __VA_ARGS__)

#define SKINKP_POLICY(T, kind, number, clock, threshold, fn) \
    SKINKP_TEMP(T, {kind, (int64_t)(number), clock, (double)(threshold), fn})

#define SKINKP_ITERATE(s, ...) SKINKP_LET(SKINKP_ITERATE_, s, __VA_ARGS__)
#define SKINKP_ITERATE_(s, ...) \
    SKINKP_AS(stream_, s,       \
              skink_raw_iterate(SKINKP_NODE(SKINKP_STREAM, s), SKINKP_OPTS(__VA_ARGS__)))

#endif
