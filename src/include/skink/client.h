/*
 * Between an entry function and its jobs: the job client, listeners, collected streams, and the
 * numbers that functions report. Only the entry function's thread may use the job client. The env
 * owns every handle and string here, until the entry function returns.
 */
#ifndef SKINK_CLIENT_H
#define SKINK_CLIENT_H

#include <skink/build.h>

SKINKP_BEGIN_DECLS

/* ---- The job client ---- */

typedef struct skink_job skink_job;

typedef enum {
    SKINK_JOB_CREATED,
    SKINK_JOB_RUNNING,
    SKINK_JOB_RESTARTING,
    SKINK_JOB_RECONCILING,
    SKINK_JOB_SUSPENDED,
    SKINK_JOB_FAILING,
    SKINK_JOB_CANCELLING,
    SKINK_JOB_FAILED, /* also one that was refused */
    SKINK_JOB_CANCELED,
    SKINK_JOB_FINISHED,
    SKINK_JOB_UNKNOWN, /* the cluster does not answer */
} skink_job_state;

/*
 * As skink_execute, but returns once the job is accepted, and the env is free for the next one.
 * Never NULL: after a refusal the job has skink_job_error, and every call on it fails.
 */
SKINK_API skink_job *skink_execute_async(skink_env *env, const char *job_name);
/* That of the latest skink_execute or skink_execute_async; NULL before the first. */
SKINK_API skink_job *skink_last_job(const skink_env *env);

SKINK_API const char *skink_job_id(const skink_job *job); /* empty if it was refused */
SKINK_API skink_job_state skink_job_status(skink_job *job);
/* Both return when the job has ended: 0 if it was cancelled, or if it finished. */
SKINK_API int skink_job_cancel(skink_job *job);
SKINK_API int skink_job_wait(skink_job *job);
/* Returns the savepoint's location once it is complete, or NULL. A NULL folder is the default. */
SKINK_API const char *skink_job_savepoint(skink_job *job, const char *folder);
/* The latest trouble: why a call failed, or why the job did not finish. NULL if there was none. */
SKINK_API const char *skink_job_error(const skink_job *job);

/* The job's result. Both wait for its end. An accumulator that nothing added to is 0. */
SKINK_API int64_t skink_job_runtime_ms(skink_job *job);
#define skink_job_accumulator(job, name) \
    (*(const skinkp_result_of_##name *)skink_raw_result(job, SKINKP_ACCUMULATOR(name)))

/* ---- Listeners ---- */

/* Both are called on the entry function's thread, also after a failure: see skink_job_error. */
typedef struct skink_listener {
    SKINKP_SITE;
    void (*submitted)(skink_job *job, void *arg) SKINKP_0;
    void (*executed)(skink_job *job, void *arg) SKINKP_0; /* once, when a call has seen its end */
    void *arg SKINKP_0;
} skink_listener;

/* For all later jobs of the env: skink_add_listener(env, .executed = report). */
#define skink_add_listener(env, ...) \
    skink_raw_listen(env, SKINKP_OPTS_OF(skink_listener, __VA_ARGS__))

/* ---- Collecting a stream ---- */

#define skink_iterator(T) struct SKINKP_CAT(skink_iterator_of_, T) *

/* A sink that brings each record to the entry function exactly once. */
#define skink_collect(/* stream */...) SKINKP_COLLECT(__VA_ARGS__, )
/*
 * Waits for the next record, which is good until the next call. NULL at the end of the job:
 * skink_job_wait then tells whether all have come. The job waits for a slow reader.
 */
#define skink_next(iterator) \
    ((const SKINKP_RECORD_OF(iterator) *)skink_raw_next(SKINKP_COLLECTOR(iterator)))

/* ---- Accumulators, counters and gauges ---- */

enum { SKINK_SUM = 1, SKINK_MINIMUM, SKINK_MAXIMUM, SKINK_AVERAGE, SKINKP_COUNTER, SKINKP_GAUGE };

/*
 * Declare them beside the functions; no binding has to list them. Each may end in .name = "text",
 * to be shown under another name. Checkpoints keep them, so a restart counts nothing twice.
 *
 *     SKINK_ACCUMULATOR(name, how, T)   merged over all subtasks and operators into the job's
 *                                       result; T is int64_t or double, and an average is a double
 *     SKINK_COUNTER(name)               a metric of each subtask, an int64_t
 *     SKINK_GAUGE(name)                 a metric of each subtask, a double
 */
#define SKINK_ACCUMULATOR(/* name, how, T */...) SKINKP_METRIC(__VA_ARGS__, )
#define SKINK_COUNTER(/* name */...)             SKINKP_COUNTER_OF(__VA_ARGS__, )
#define SKINK_GAUGE(/* name */...)               SKINKP_GAUGE_OF(__VA_ARGS__, )

#define skink_accumulate(ctx, name, value) SKINKP_REPORT(ctx, SKINKP_ACCUMULATOR(name), name, value)
#define skink_counter_add(ctx, name, value) \
    skink_raw_report(                       \
        ctx, SKINKP_METRIC_IF((int)skinkp_kind_of_##name == (int)SKINKP_COUNTER, name), value)
#define skink_gauge_set(ctx, name, value) \
    skink_raw_report_real(                \
        ctx, SKINKP_METRIC_IF((int)skinkp_kind_of_##name == (int)SKINKP_GAUGE, name), value)

/* ---- How it is done ---- */

typedef struct skink_metric_def {
    size_t size SKINKP_0;
    const char *identifier SKINKP_0;
    int64_t kind SKINKP_0;
    int64_t is_real SKINKP_0;
    const char *name SKINKP_0;
} skink_metric_def;

typedef struct skink_collector skink_collector;

SKINK_API void skink_raw_report(skink_ctx *, const skink_metric_def *, int64_t value);
SKINK_API void skink_raw_report_real(skink_ctx *, const skink_metric_def *, double value);
SKINK_API const void *skink_raw_result(skink_job *, const skink_metric_def *);
SKINK_API void skink_raw_listen(skink_env *, const skink_listener *);
SKINK_API skink_collector *skink_raw_collect(skink_node *, const skink_opts *);
SKINK_API const void *skink_raw_next(skink_collector *);

#define SKINKP_METRIC(id, how, T, ...)                                                       \
    SKINKP_ASSERT(SKINKP_IS((T *)0, double *) ||                                             \
                      (SKINKP_IS((T *)0, int64_t *) && (int)(how) != (int)SKINK_AVERAGE),    \
                  #id " must be an int64_t or a double, and a double if it is an average");  \
    typedef T skinkp_result_of_##id;                                                         \
    enum { skinkp_kind_of_##id = (how), skinkp_is_real_##id = SKINKP_IS((T *)0, double *) }; \
    static const skink_metric_def id = {.size = sizeof(skink_metric_def),                    \
                                        .identifier = #id,                                   \
                                        .kind = (how),                                       \
                                        .is_real = skinkp_is_real_##id,                      \
                                        __VA_ARGS__}
#define SKINKP_COUNTER_OF(id, ...) SKINKP_METRIC(id, SKINKP_COUNTER, int64_t, __VA_ARGS__)
#define SKINKP_GAUGE_OF(id, ...)   SKINKP_METRIC(id, SKINKP_GAUGE, double, __VA_ARGS__)

#define SKINKP_METRIC_IF(fits, id) \
    (SKINKP_REQUIRE(fits, #id " is another kind of metric than this call is for"), &(id))
#define SKINKP_ACCUMULATOR(id) SKINKP_METRIC_IF((int)skinkp_kind_of_##id <= (int)SKINK_AVERAGE, id)
#define SKINKP_REPORT(ctx, def, id, value)                                       \
    ((int)skinkp_is_real_##id ? skink_raw_report_real(ctx, def, (double)(value)) \
                              : skink_raw_report(ctx, def, (int64_t)(value)))

#define SKINKP_COLLECT(s, ...) \
    SKINKP_AS(iterator_, s,    \
              skink_raw_collect(SKINKP_NODE(SKINKP_UNWINDOWED, s), SKINKP_OPTS(__VA_ARGS__)))
#define SKINKP_COLLECTOR(h) \
    SKINKP_SHAPED(skink_collector, SKINKP_ITERATOR, h, "expected what skink_collect returned")

SKINKP_END_DECLS

#endif
