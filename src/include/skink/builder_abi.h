/* The untyped layer under the builder macros. The rules of skink/abi.h hold here too. */
#ifndef SKINK_BUILDER_ABI_H
#define SKINK_BUILDER_ABI_H

#include <skink/abi.h>

SKINKP_BEGIN_DECLS

typedef struct skink_env skink_env;   /* a graph under construction */
typedef struct skink_node skink_node; /* one stream of it; the env owns it */

typedef struct {
    const skink_type *type;
    const void *value;
} skink_any;

/* What every builder call carries; the macros fill it in. */
#define SKINKP_SITE            \
    size_t size SKINKP_0;      \
    const char *file SKINKP_0; \
    int64_t line SKINKP_0

/* The options of every operator. Those of a particular one follow. */
#define SKINKP_OPERATOR                                                                   \
    SKINKP_SITE;                                                                          \
    const char *name SKINKP_0;                                                            \
    const char *uid SKINKP_0; /* names the operator's state in checkpoints */             \
    int64_t parallelism SKINKP_0;                                                         \
    const char *slot_group SKINKP_0;                                                      \
    const skink_any *params SKINKP_0;                                                     \
    int64_t new_chain SKINKP_0;    /* it starts a chain */                                \
    int64_t no_chaining SKINKP_0;  /* it is a chain by itself */                          \
    int64_t ttl_ms SKINKP_0;       /* replaces that of each of its states that has one */ \
    const char *resource SKINKP_0; /* each subtask needs a device of it (devices.h) */    \
    int64_t skinkp_spare[3] SKINKP_0

typedef struct skink_opts {
    SKINKP_OPERATOR;
} skink_opts;

typedef struct skink_time_opts {
    SKINKP_OPERATOR;
    int64_t out_of_order_ms SKINKP_0;
    int64_t idle_after_ms SKINKP_0;
    const skink_fn *watermarks SKINKP_0;
} skink_time_opts;

/* A trigger or an evictor. */
enum { SKINK_BY_TIME = 1, SKINK_BY_COUNT, SKINK_BY_DELTA, SKINK_BY_INTERVAL, SKINK_BY_FUNCTION };

typedef struct skink_policy {
    int64_t kind;
    int64_t number;
    int64_t clock;
    double threshold;
    const skink_fn *fn;
} skink_policy;

typedef struct {
    skink_policy policy;
} skink_trigger;

typedef struct {
    skink_policy policy;
} skink_evictor;

enum {
    SKINK_WINDOW_ALIGNED = 1, /* tumbling or sliding */
    SKINK_WINDOW_SESSION,
    SKINK_WINDOW_GLOBAL,
    SKINK_WINDOW_COUNT,
};

typedef struct skink_window_opts {
    SKINKP_SITE;
    int64_t clock SKINKP_0; /* a skink_clock */
    int64_t offset_ms SKINKP_0;
    int64_t lateness_ms SKINKP_0;
    const skink_trigger *trigger SKINKP_0;
    const skink_any *trigger_params SKINKP_0;
    int64_t purge SKINKP_0; /* each firing empties the window */
    const skink_evictor *evictor SKINKP_0;
    int64_t evict_after SKINKP_0; /* the function has run, rather than before */
} skink_window_opts;

enum {
    SKINK_FORWARD,
    SKINK_REBALANCE,
    SKINK_HASH,
    SKINK_RESCALE,
    SKINK_SHUFFLE,
    SKINK_BROADCAST,
    SKINK_GLOBAL,
    SKINK_CUSTOM,
};

SKINK_API skink_node *skink_raw_source(skink_env *, const skink_fn *, const skink_opts *);
SKINK_API skink_node *skink_raw_elements(skink_env *, const skink_type *, const void *items,
                                         size_t count, const skink_opts *);
SKINK_API void skink_raw_print(skink_node *, const skink_opts *);

/* `second` is NULL for a function with one input. */
SKINK_API skink_node *skink_raw_apply(skink_node *, skink_node *second, const skink_fn *,
                                      const skink_opts *);
SKINK_API skink_node *skink_raw_fold(skink_node *, const char *how, const char *field,
                                     const skink_opts *);
SKINK_API skink_node *skink_raw_interval_join(skink_node *, skink_node *, int64_t lower_ms,
                                              int64_t upper_ms, const skink_fn *,
                                              const skink_opts *);

/* With no field, the time is that of ingestion. */
SKINK_API skink_node *skink_raw_time(skink_node *, const char *field, const skink_time_opts *);

/* A step of 0 means the size. A session has a size or a gap function. */
SKINK_API skink_node *skink_raw_window(skink_node *, int kind, int64_t size, int64_t step,
                                       const skink_fn *gap, const skink_window_opts *);

/* A key is fields, with commas between, or a function. */
SKINK_API skink_node *skink_raw_key_by(skink_node *, const char *fields, const skink_fn *,
                                       const skink_opts *);
SKINK_API skink_node *skink_raw_partition(skink_node *, int how, const skink_fn *,
                                          const skink_opts *);
SKINK_API skink_node *skink_raw_union(skink_node *, skink_node *, const skink_opts *);
SKINK_API skink_node *skink_raw_side_output(skink_node *, const skink_side_def *,
                                            const skink_opts *);
SKINK_API skink_node *skink_raw_late(skink_node *, const skink_opts *);
SKINK_API skink_node *skink_raw_iterate(skink_node *, const skink_opts *);
SKINK_API void skink_raw_close_with(skink_node *loop, skink_node *feedback, const skink_opts *);

SKINKP_END_DECLS

#endif
