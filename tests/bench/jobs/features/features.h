/*
 * The job of tests/bench/features. A case builds a graph on generated events, whose results are
 * numbers. Their sum has to equal that of the case's model, which a plain loop runs over the
 * events.
 */
#ifndef SKINK_BENCH_FEATURES_H
#define SKINK_BENCH_FEATURES_H

#include <skink.h>

#define MILLION INT64_C(1000000)
#define NEVER   SKINK_HOURS(1000000)

SKINK_RECORD(event, (int64_t, time), (int64_t, key), (int64_t, value));

enum { VALUES = 1024, RECENT_TIMES = 12 };

enum spread {
    UNIFORM,
    SKEWED, /* a quarter go to one key, and each power of two has an equal share of the rest */
    FRESH,  /* four in a row have a key that never comes again */
};

enum order {
    RISING,     /* a thousand a millisecond */
    DISORDERED, /* the same, but up to 199 ms behind */

    /* One for each millisecond, and no watermark before the end. */
    ONE_BY_ONE,
    SCATTERED,
    BACKWARDS, /* and each two change places */
};

/* What a model remembers of one key. It starts zeroed. */
struct model {
    int64_t count, sum, time;
    int32_t recent[RECENT_TIMES];
};

typedef skink_stream(event) events;
typedef skink_stream(int64_t) results;

struct feature {
    const char *name;
    results (*build)(events in, int64_t size);
    int64_t (*model)(struct model *key, const event *in,
                     int64_t size); /* what it adds to the sum */
    int64_t events;                 /* at the larger size */
    int64_t size;                   /* for those two */
    int64_t keys;                   /* by default 100,000 */
    enum spread spread;
    enum order order;
    int64_t state_bytes;  /* that it may need for each event; by default its state does not grow */
    bool parallel_source; /* otherwise each key's events keep their order */
    bool remote;          /* it runs on two TaskManagers */
    bool by_wall_clock;   /* each event adds 1, and the input stays open until all have */
    const char *option, *setting;
};

/* Each ends with one that has no name. */
extern const struct feature flow_features[], shape_features[], state_features[], time_features[],
    window_features[];

results values_of(events in);

/* Models. */
int64_t its_value(struct model *key, const event *in, int64_t size);
int64_t just_one(struct model *key, const event *in, int64_t size);
int64_t its_rank(struct model *key, const event *in, int64_t size);    /* among its key's, from 1 */
int64_t full_groups(struct model *key, const event *in, int64_t size); /* of `size` events */

static inline int64_t size_of(skink_ctx *ctx)
{
    return *skink_params(ctx, int64_t);
}

#define TAKES_SIZE .params = skink_type_of(int64_t)
#define WITH(size) .params = skink_value(int64_t, size)

/* These end in a declaration, so that a semicolon can follow them. */

/* A case that gives the keyed events to one process function, which takes the size. */
#define KEYED_CASE(f, on_timer, ...)                                     \
    SKINK_PROCESS(f, event, int64_t, on_timer, TAKES_SIZE, __VA_ARGS__); \
    static results f##_case(events in, int64_t size)                     \
    {                                                                    \
        return skink_process(skink_key_by(in, key), f, WITH(size));      \
    }                                                                    \
    struct feature

/* A case that is one expression of `in` and `size`. */
#define CASE(name, ...)                          \
    static results name(events in, int64_t size) \
    {                                            \
        (void)size;                              \
        return __VA_ARGS__;                      \
    }                                            \
    struct feature

/* A model that is one expression of `key`, `in` and `size`. */
#define MODEL(name, ...)                                           \
    int64_t name(struct model *key, const event *in, int64_t size) \
    {                                                              \
        (void)key, (void)in, (void)size;                           \
        return __VA_ARGS__;                                        \
    }                                                              \
    struct feature

#endif
