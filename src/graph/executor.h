/* What runs the jobs of an entry function, behind the job client (job_client.c). For its thread. */
#ifndef SKINK_GRAPH_EXECUTOR_H
#define SKINK_GRAPH_EXECUTOR_H

#include "graph/inbox.h"
#include "graph/job_graph.h"
#include "state/metric.h"

/* An implementation's own structs begin with these two. */
struct executor {
    const struct executor_ops *ops;
    bool is_detached; /* skink_execute does not wait */
};

struct executor_job {
    const char *id;
};

struct job_end {
    skink_job_state state; /* SKINK_JOB_UNKNOWN if the client has lost it */
    struct error error;    /* unless it has finished */
    int64_t runtime_ms;
    metric_list *totals; /* may be NULL */
};

struct executor_ops {
    /* The inbox must outlast the job. With `reports_end`, the user is told of its result. */
    struct executor_job *(*submit)(struct executor *executor, const job_graph *graph,
                                   struct inbox *inbox, bool reports_end, struct error *error);
    skink_job_state (*status)(struct executor_job *job, struct error *error);
    int (*cancel)(struct executor_job *job, struct error *error);
    /* Returns its location, for free(). */
    char *(*savepoint)(struct executor_job *job, const char *folder, struct error *error);
    /* The result is borrowed until the job is released. */
    const struct job_end *(*wait)(struct executor_job *job);
    /* Whether the job can go on after this process. */
    bool (*can_be_left)(struct executor_job *job);
    void (*release)(struct executor_job *job);
};

#endif
