/*
 * One subtask of one operator, and the shape that every kind of operator has. All hooks run on the
 * task's thread, and any may be NULL. A hook reports trouble with operator_fail; the task then
 * stops handing on records, and closes its operators.
 */
#ifndef SKINK_TASK_OPERATOR_H
#define SKINK_TASK_OPERATOR_H

#include "graph/job_graph.h"
#include "state/backend.h"
#include "task/link.h"

/* A kind's own struct begins with this one. */
struct op {
    struct receiver input;
    const struct op_kind *kind;
    const graph_operator *spec;
    struct task *task;
    const char *label; /* operator "Tokenize" (subtask 1 of 2) */

    const skink_type *input_type;  /* NULL for a source */
    const skink_type *output_type; /* NULL for a sink */
    struct link output;
    struct key_selector key; /* has no type unless the input is keyed */
    struct backend backend;

    int64_t watermark;
    bool ended;
};

struct op_kind {
    const char *name;
    size_t size; /* of its own struct, which starts out zeroed */

    /* Declares state. It is then restored, and the operator opened. */
    void (*prepare)(struct op *op);
    void (*open)(struct op *op);

    /* A source does a little work. It may set its task's resume_ns. */
    skink_status (*poll)(struct op *op);

    /* Any other takes a batch. Both leave their output link empty. */
    void (*process)(struct op *op, const struct batch *batch);

    /* The task has run out of input, or a millisecond has passed: let go of what is held back. */
    void (*flush)(struct op *op);

    void (*finish)(struct op *op);
    void (*snapshot)(struct op *op, uint64_t checkpoint);
    void (*commit)(struct op *op, uint64_t checkpoint);

    /* Frees whatever the other hooks left, however far they got. */
    void (*close)(struct op *op);
};

/* Lives in the task's arena. The types are known, and nothing else has happened yet. */
struct op *operator_new(struct task *task, const graph_operator *spec, struct error *error);
void operator_free(struct op *op);

/* Fails the task, naming the operator. */
void operator_fail(struct op *op, const struct error *error);

/* Passes a watermark on, if it is higher than the last. */
void operator_advance(struct op *op, int64_t watermark);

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
