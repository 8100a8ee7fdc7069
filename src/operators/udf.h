/* A user-defined function inside an operator: its context, its state and its scratch memory. */
#ifndef SKINK_OPERATORS_UDF_H
#define SKINK_OPERATORS_UDF_H

#include "graph/function.h"
#include "operators/user_state.h"
#include "task/task.h"

struct udf {
    skink_ctx ctx;
    struct op *op;
    struct udf *next; /* in the same operator */
    struct function function;
    struct user_state states[SKINK_STATES_MAX];
    bool needs_keys; /* it has keyed state or timers, or asks for its key */
    bool opened;

    /* What the operator tells it about the current call. */
    const skink_window *window; /* or NULL */
    bool on_broadcast;          /* the record came by the broadcast input */
    void (*set_timer)(struct udf *udf, skink_timer timer, bool wanted); /* NULL if it has none */

    void *entry; /* of udf_focus */
    int64_t timestamp;
    int64_t now_ms; /* for TTL; 0 until it is needed in this call */

    const skink_type *key_as; /* the descriptor that the key was last checked against */
    struct buffer sides;      /* those that it has asked for */
    struct arena scratch; /* the job may write to this, so a slice of it is copied when emitted */
    struct arena strings; /* and not to this */
    struct lasting lasting_strings, lasting_params;
    size_t piece; /* records per call: fewer when they need much scratch */
};

static inline struct udf *udf_of(const skink_ctx *ctx)
{
    return CONTAINER_OF(ctx, struct udf, ctx);
}

/* That of the current key, or NULL where there is none. */
static inline struct key_entry *udf_entry(const struct udf *udf)
{
    return udf->ctx.entries != NULL ? udf->ctx.entries[udf->ctx.at] : NULL;
}

/* For the prepare hook. The first of an operator's is the one that emits. False if it has failed.
 */
bool udf_prepare(struct udf *udf, struct op *op, const graph_function *spec);

/*
 * Calls into the job stand between these two. `lasting` is where the input's slices lie, or NULL.
 * Leaving flushes the links, releases the backend, and returns the scratch memory that was used.
 */
void udfs_enter(struct op *op, const struct lasting *lasting);
size_t udfs_leave(struct op *op);

/* The next calls are about one key and one time, which is also that of what they emit. */
static inline void udf_focus(struct udf *udf, struct key_entry *entry, int64_t timestamp)
{
    udf->entry = entry;
    udf->ctx.entries = entry != NULL ? &udf->entry : NULL;
    udf->op->outputs->out.timestamp = udf->timestamp = timestamp;
    udf->ctx.timestamps = &udf->timestamp;
    udf->ctx.at = 0;
}

/* The next call is about a batch of that input. */
void udf_select(struct udf *udf, const struct op_input *input, const struct batch *batch);

/* Takes a batch between enter and leave, in pieces that stay within a modest scratch memory. */
typedef void udf_piece_fn(struct op *op, const struct op_input *input, const struct batch *piece);
void udfs_process(struct op *op, const struct op_input *input, const struct batch *batch,
                  udf_piece_fn *process);

/* Comes to each of the operator's keys once, and leaves after each few. */
void udfs_visit_keys(struct op *op, void (*visit)(struct op *op, struct key_entry *entry));

/* An operator's hooks that call those of its functions. */
void udfs_open(struct op *op);
void udfs_wake(struct op *op);
void udfs_finish(struct op *op);
void udfs_snapshot(struct op *op, uint64_t checkpoint);
void udfs_commit(struct op *op, uint64_t checkpoint);
void udfs_close(struct op *op);

#define UDF_HOOKS                                                                               \
    .wake = udfs_wake, .finish = udfs_finish, .snapshot = udfs_snapshot, .commit = udfs_commit, \
    .close = udfs_close

/* Fails the task for a mistake that will recur. Returns zeroes for the job to go on with. */
void *udf_misused(struct udf *udf, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);

/* A side output that a function has asked for. Without a reader, its link is the function's own. */
struct udf_side {
    const skink_side_def *handle;
    struct link *link;
    bool unread;
};

#endif
