/*
 * A task is one subtask of a chain of operators, on a thread of its own.
 *
 *     channels -> gate -> operator -> link -> operator -> link -> outputs -> channels
 *
 * Its loop takes a step of input, and between two steps looks at its mailbox: for parcels,
 * checkpoints and the order to stop. Without input or without credit it sleeps there. What may
 * wait on a disk goes to its background thread. An execution (execution.h) starts the tasks of a
 * deployment, wires their channels and speaks for them; peers.h carries channels between workers.
 */
#ifndef SKINK_TASK_TASK_H
#define SKINK_TASK_TASK_H

#include "base/limits.h"
#include "task/background.h"
#include "task/channel.h"
#include "task/host.h"
#include "task/operator.h"

/* What a task tells its execution. */
struct task_news {
    enum { TASK_OPENED, TASK_ENDED, TASK_SNAPSHOT, TASK_COMMITTED, TASK_FAILED, TASK_EXITED } kind;
    struct task *task;
    uint64_t checkpoint;
    operator_snapshots *snapshots; /* one block; NULL if the checkpoint is declined */
    struct error error;            /* why it is, or why the task failed */
};

/* One outgoing edge. */
struct task_edge {
    const graph_edge *edge;
    struct channel **channels;
    size_t channel_count;
    struct output *output;
};

struct task {
    /* Set by the execution before the start. */
    struct task_host *host;
    const deployment_plan *plan;
    const graph_vertex *vertex;
    uint32_t subtask;
    struct channel **inputs;
    size_t input_count;
    struct task_edge *edges;
    size_t edge_count;
    loop_fn *hear; /* is posted each struct task_news, and frees it */
    void *owner;

    struct mailbox mailbox;
    pthread_t thread;

    /* The rest belongs to the task's thread. */
    struct arena arena;
    struct op **operators; /* as in the vertex */
    size_t operator_count;
    struct input_gate *gate; /* NULL for a source */
    struct background background;
    size_t capacity; /* of each batch */
    const int64_t *no_timestamps;
    struct lasting constants;
    const char *place; /* the label of the operator that is running */

    int64_t now_ns;              /* at the start of this step */
    int64_t resume_ns;           /* a source has nothing to do before then */
    int64_t flush_ns;            /* when output that is held back has to leave */
    checkpoint_trigger *trigger; /* the latest */
    bool held_back;              /* there may be some */
    bool started;
    bool ended;
    bool failed;
};

/* On the loop. It runs, once told to by mail, until mailbox_stop; TASK_EXITED is its last news. */
int task_start(struct task *task, struct error *error);

/* On the task's thread or its background thread. */
void task_tell(struct task *task, struct task_news news);

/* The rest is for the task's own thread. */

/* The first failure counts. */
void task_fail(struct task *task, const struct error *error);

static inline bool task_is_over(struct task *task)
{
    return task->failed || atomic_load_explicit(&task->mailbox.stopping, memory_order_relaxed);
}

static inline bool task_is_restored(const struct task *task)
{
    return task->plan->restore_from.len > 0;
}

/* Waits in the middle of a step until something changes. Mail stays for later. */
void task_wait(struct task *task);

void task_fail_on_size(struct task *task, size_t size);

/* Fails the task if a record of that size is past the limit. */
static inline bool task_refuses_record(struct task *task, size_t size)
{
    if (LIKELY(size <= LIMIT_RECORD_BYTES))
        return false;
    task_fail_on_size(task, size);
    return true;
}

#endif
