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
#include "task/feedback.h"
#include "task/host.h"
#include "task/meter.h"
#include "task/operator.h"
#include "task/rhythm.h"
#include "task/splits.h"

/* What a task tells its execution. */
struct task_news {
    enum {
        TASK_OPENED,
        TASK_ENDED,
        TASK_SNAPSHOT,
        TASK_COMMITTED,
        TASK_WANTS_CHECKPOINT,
        TASK_METRICS,
        TASK_FAILED,
        TASK_EXITED
    } kind;
    struct task *task;
    uint64_t checkpoint;
    operator_snapshots *snapshots; /* one block; NULL if the checkpoint is declined */
    subtask_metrics *metrics;      /* one block */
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
    skink_str device; /* as in its placement */
    struct channel **inputs;
    size_t input_count;
    struct task_edge *edges;
    size_t edge_count;
    struct feedback *feedback; /* of the iteration that it is part of */
    loop_fn *hear;             /* is posted each struct task_news, and frees it */
    void *owner;

    struct mailbox mailbox;
    pthread_t thread;
    _Atomic int64_t asleep_since_ns; /* 0 unless it has only slept since its last sample */

    /* The rest belongs to the task's thread. */
    struct arena arena;
    struct op **operators; /* as in the vertex */
    size_t operator_count;
    struct input_gate *gate; /* NULL for a source */
    struct background background;
    size_t capacity; /* of each batch */
    size_t stride;   /* the records to take in one step: fewer when they take long */
    int64_t step_ns; /* how long a step should take */
    size_t polled;   /* those of this step, if the source goes by the stride; otherwise 0 */
    const int64_t *no_timestamps;
    struct lasting constants;
    const char *place; /* the label of the operator that is running */

    struct account account; /* of its input and its snapshot */
    struct task_meter meter;
    struct rhythm rhythm;
    struct splits splits;
    struct quarantine *quarantine;
    struct task_loop *loop; /* or NULL */

    int64_t now_ns;               /* at the start of this step */
    int64_t resume_ns;            /* a source has nothing to do before then */
    int64_t wake_ns;              /* the earliest of its operators' */
    int64_t flush_ns;             /* when output that is held back has to leave */
    bool wakes_after_poll;        /* the source's next poll is to wake all operators */
    bool was_asked;               /* for its metrics, since it last waited for input */
    bool held_back;               /* there may be some */
    const int64_t *test_clock_ms; /* stands in for the wall clock, if set */

    /*
     * How long it has been looking or waiting for input, which is the clock of idleness. Time spent
     * on records, on credit or on an alignment says nothing about a silent input.
     */
    int64_t looking_ns;
    int64_t downstream_ns; /* within a source's poll, if an operator has asked its link to count */

    struct task_snapshot *snapshot; /* while it is being captured */
    int64_t worked_ns;              /* its last step that found something to do */
    int64_t snapshot_ns;            /* its next step; it has half the time of a busy task */

    checkpoint_trigger *trigger; /* the latest */
    bool aligning;               /* for that one */
    struct probe probe;          /* to be passed on */
    struct jam jam;              /* in its iteration */
    uint64_t halted_at;          /* the last checkpoint, if its trigger halts */
    uint64_t unhalted;           /* no checkpoint up to this one does any more */
    uint64_t abandoned_from; /* if not 0: no checkpoint from this one on has completed, or will */
    bool draining;
    bool started;
    bool input_ended;
    bool ended;
    bool failed;
};

/* On the loop. It runs, once told to by mail, until mailbox_stop; TASK_EXITED is its last news. */
int task_start(struct task *task, struct error *error);

/* On the task's thread or its background thread. */
void task_tell(struct task *task, struct task_news news);

/* Has its operators' wake hooks called soon. For any thread, until the operators have closed. */
static inline void task_poke(struct task *task)
{
    mailbox_put(&task->mailbox, (struct mail){.poke = true});
}

/* Ends its source's sleep, or the next one. For any thread, as above. */
static inline void task_resume(struct task *task)
{
    mailbox_put(&task->mailbox, (struct mail){.resume = true});
}

/* The rest is for the task's own thread. */

/*
 * In place of a thread, for the test harness: does all that can be done at task->now_ns, and sends
 * what it has emitted. Returns whether there was anything.
 */
bool task_step_all(struct task *task);

/* Processing time. */
int64_t task_wall_ms(const struct task *task);

/* Asks for a checkpoint ahead of the interval. The request may be lost, so repeat it. */
void task_want_checkpoint(struct task *task);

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

/* After a step that took in `count` records. Short steps keep barriers and commits prompt. */
void task_adjust_stride(struct task *task, size_t count);

/* Whether the source would have made this step's batch larger, but for the stride. */
static inline bool task_is_cut_short(const struct task *task)
{
    return task->polled == task->stride && task->stride < task->capacity;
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
