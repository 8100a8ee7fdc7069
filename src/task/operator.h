/*
 * One subtask of one operator, and the shape that every kind of operator has. All hooks run on the
 * task's thread, and any may be NULL. A hook reports trouble with operator_fail; the task then
 * stops handing on records, and closes its operators. Each hook leaves the links empty.
 */
#ifndef SKINK_TASK_OPERATOR_H
#define SKINK_TASK_OPERATOR_H

#include "graph/job_graph.h"
#include "state/backend.h"
#include "state/snapshot_chain.h"
#include "state/timers.h"
#include "task/budget.h"
#include "task/feedback.h"
#include "task/link.h"

enum { OPERATOR_INPUTS_MAX = 2, CLOCK_COUNT = 2 };

struct op_input {
    struct receiver receiver;
    struct op *op;
    size_t index;
    const skink_type *type;   /* NULL if there is no such input */
    struct key_selector key;  /* has no type unless it is keyed */
    const struct state *held; /* in batch mode (holding.h) */
};

/* A kind's own struct begins with this one. */
struct op {
    const struct op_kind *kind;
    const graph_operator *spec;
    struct task *task;
    const char *label; /* operator "Tokenize" (subtask 1 of 2) */

    struct op_input inputs[OPERATOR_INPUTS_MAX];
    struct op_input partials; /* has a type if its producers may combine its records */
    struct link *outputs;     /* as in the spec: the main one, then side outputs */
    size_t output_count;
    struct backend backend;
    struct snapshot_chain chain;
    const struct key_selector *state_key; /* of the backend: the input's, unless prepare sets it */
    struct timers timers[CLOCK_COUNT];    /* by skink_clock */
    struct udf *udfs;                     /* the job's functions in it (operators/udf.h) */

    int64_t watermark;
    bool idle;             /* it promises nothing for now, and should hold no watermark back */
    bool ended;            /* it has finished, in this attempt or before the checkpoint */
    bool restored;         /* it had a snapshot of its own; one that is new to the job has none */
    bool rescaled;         /* it, or something that feeds it, had another parallelism then */
    uint64_t late_records; /* dropped */
    struct live_metric *metrics; /* metrics.h */
    struct account account;      /* weighing.h */

    /* A kind sets these, and its task heeds them between two steps. */
    int64_t wake_ns; /* see operator_wake_at */
    bool full;       /* the task is to take no more input for now */
    bool owes;       /* it has taken records and has yet to emit for them */
    bool stays;      /* it is not to be finished yet, though the input has ended */
    size_t buffered; /* bytes that it holds outside its backend, for the budget */
};

struct op_kind {
    const char *name;
    size_t size; /* of its own struct, which starts out zeroed */

    /*
     * Declares state. It is then restored, and the operator opened. A client also prepares and
     * closes operators, to learn their states, so this must touch nothing outside.
     */
    void (*prepare)(struct op *op);
    void (*open)(struct op *op);

    /* A source does a little work. It may set its task's resume_ns. */
    skink_status (*poll)(struct op *op);

    /* Any other takes a batch. */
    void (*process)(struct op *op, const struct op_input *input, const struct batch *batch);

    /* Items of op->timers have come due. */
    void (*on_timers)(struct op *op, skink_clock clock, const struct due_timers *due);

    /* Takes the input's watermark instead of operator_advance, which it calls when it sees fit. */
    void (*watermark)(struct op *op, int64_t ms, bool idle);

    /* At op->wake_ns, after task_poke, and perhaps for no reason. It may emit. */
    void (*wake)(struct op *op);

    /* The task has run out of input, or a millisecond has passed: let go of what is held back. */
    void (*flush)(struct op *op);

    /* An iteration's probe passes, or word of a jam (feedback.h). */
    void (*probe)(struct op *op, struct probe probe);
    void (*jam)(struct op *op, bool is_on);

    void (*finish)(struct op *op);
    void (*snapshot)(struct op *op, uint64_t checkpoint);
    void (*commit)(struct op *op, uint64_t checkpoint);

    /* Frees whatever the other hooks left, however far they got. */
    void (*close)(struct op *op);

    /* A source's share of its input that it has read, from 0 to 1; negative if that has no end. */
    double (*progress)(const struct op *op);

    /* What its producers run ahead of the exchange (output.h). */
    const struct op_kind *combiner;
};

/* Lives in the task's arena. Its types are known; its links are yet to be initialised. */
struct op *operator_new(struct task *task, const graph_operator *spec, struct error *error);

/* The combiner for a consumer, whose inputs it has. It is NULL if there is none. */
int operator_new_combiner(struct task *task, const graph_operator *consumer, struct op **combiner,
                          struct error *error);

/* Preparing declares its states, and then opens the backend. */
void operator_declare(struct op *op);
void operator_prepare(struct op *op);
void operator_free(struct op *op);

/* The selector of a keyed input, which its producers need as well. */
int operator_key(struct task *task, const graph_key *key, const skink_type *type,
                 struct key_selector *selector, struct error *error);

/* Decodes the spec's settings into the task's arena. Returns false, with the task failed. */
bool operator_settings(struct op *op, const skink_type *type, void *value);
#define OPERATOR_SETTINGS(op, T, value) operator_settings(op, skink_type_of(T), (T *){value})

/* Both fail the task, naming the operator. */
void operator_fail(struct op *op, const struct error *error);
void operator_refuse(struct op *op, const char *format, ...) PRINTF_LIKE(2, 3);

/* Fires the event-time timers up to a watermark, and passes it on. A lower one counts as the last.
 */
void operator_advance(struct op *op, int64_t watermark, bool idle);
void operator_fire_event_timers(struct op *op);

void operator_add_timer(struct op *op, skink_clock clock, int64_t at_ms, struct timer_item item);

/* Asks for the wake hook at that time of the monotonic clock, unless it is due earlier. */
void operator_wake_at(struct op *op, int64_t ns);

/* For the task: fires processing-time timers, and calls the wake hook. */
void operator_wake(struct op *op);

/* The link of the side output with that name, or NULL if nothing reads it. */
struct link *operator_side(struct op *op, const char *name);

/* Hands on what has collected in its links. */
void operator_flush_links(struct op *op);

/* Calls a hook, if there is one and the task is alive, so that a crash in it names the operator. */
#define OPERATOR_CALL(op, hook, ...)                           \
    do {                                                       \
        if ((op)->kind->hook != NULL && !(op)->task->failed) { \
            const char *outer = (op)->task->place;             \
                                                               \
            (op)->task->place = (op)->label;                   \
            (op)->kind->hook(__VA_ARGS__);                     \
            (op)->task->place = outer;                         \
        }                                                      \
    } while (0)

#endif
