#include "operators/function.h"

#include "operators/operators.h"

/* The scratch memory that one call should stay within. */
enum { SCRATCH_TARGET = 2 << 20 };

static struct function_op *self_of(struct op *op)
{
    return CONTAINER_OF(op, struct function_op, op);
}

static bool same_type(const skink_type *graph_has, const skink_type *code_has)
{
    return graph_has == NULL || type_matches(graph_has, code_has, TYPE_SAME_LAYOUT);
}

static int find_function(struct function_op *self, struct error *error)
{
    struct op *op = &self->op;
    const skink_fn *fn = program_find_function(op->task->host->program, op->spec->subject);

    if (fn == NULL)
        return error_set(error, ERROR_INVALID, "the job's file exports no function \"%s\"",
                         op->spec->subject.ptr);
    if (function_import(&self->function, fn, &op->task->arena, error) != 0)
        return -1;
    if (!same_type(op->input_type, self->function.fn.in) ||
        !same_type(op->output_type, self->function.fn.out))
        return error_set(error, ERROR_INVALID, "the function has other types than the JobGraph");
    return 0;
}

static int decode_params(struct function_op *self, struct error *error)
{
    const skink_type *type = self->function.opts.params;
    struct arena *arena = &self->op.task->arena;
    void *value;

    if (type == NULL)
        return 0;
    value = arena_zeroed(arena, type->value_size);
    if (record_decode(type, self->op.spec->params, arena, value, error) != 0)
        return -1;

    /* The move puts a NUL after each string, so that it can serve as a path or a name. */
    slices_move(type, value, arena_zeroed(arena, slices_size(type, value)));
    self->ctx.params = value;
    return 0;
}

static void prepare(struct op *op)
{
    struct function_op *self = self_of(op);
    struct error error;

    self->piece = 1;
    self->ctx.timestamps = op->task->no_timestamps;
    if (find_function(self, &error) != 0 || decode_params(self, &error) != 0) {
        operator_fail(op, &error);
        return;
    }
    for (size_t i = 0; i < self->function.state_count; i++) {
        const skink_state_def *def = &self->function.states[i].def;

        backend_declare(&op->backend, def->name, def->kind, def->type);
        self->selects_keys |= state_kind_is_keyed(def->kind);
    }
    if (self->function.fn.kind == SKINK_FN_REDUCE)
        rolling_prepare(&self->rolling, op);
}

/* Every call into the job stands between these two. */
static void enter(struct function_op *self, const struct lasting *lasting)
{
    self->lasting_strings = (struct lasting){.next = lasting};
    link_rely_on(&self->op.output, &self->lasting_strings);
}

static size_t leave(struct function_op *self)
{
    size_t used =
        self->scratch.retired + self->scratch.used + self->strings.retired + self->strings.used;

    if (self->op.output.out.count > 0)
        link_flush(&self->op.output);
    backend_release(&self->op.backend);
    if (used > 0) {
        arena_reset(&self->scratch);
        arena_reset(&self->strings);
    }
    self->records = NULL;
    self->ctx.at = 0;
    self->ctx.timestamps = self->op.task->no_timestamps;
    return used;
}

#define CALL_HOOK(self, hook, ...)                    \
    do {                                              \
        if ((self)->function.opts.hook != NULL) {     \
            enter(self, &(self)->op.task->constants); \
            (self)->function.opts.hook(__VA_ARGS__);  \
            leave(self);                              \
        }                                             \
    } while (0)

static void open_function(struct op *op)
{
    struct function_op *self = self_of(op);

    enter(self, &op->task->constants);
    if (self->function.opts.open != NULL)
        self->ctx.local = self->function.opts.open(&self->ctx);
    leave(self);
    self->opened = !op->task->failed;
}

static skink_status poll_source(struct op *op)
{
    struct function_op *self = self_of(op);
    skink_status status;

    enter(self, &op->task->constants);
    status = self->function.fn.poll(&self->ctx, &op->output.out);
    leave(self);
    return status;
}

/* Returns the memory that the records needed. */
static size_t process_piece(struct function_op *self, const struct batch *batch)
{
    const skink_batch theirs = {batch->records, batch->timestamps, batch->count};
    const skink_fn *fn = &self->function.fn;
    struct op *op = &self->op;
    size_t copied = 0;

    enter(self, batch->lasting);
    self->ctx.timestamps = batch->timestamps;
    self->records = batch->records;
    if (fn->kind == SKINK_FN_REDUCE) {
        rolling_select(&self->rolling, op, batch);
        fn->reduce(&self->ctx, &theirs, self->rolling.accumulators, &op->output.out);
    } else {
        if (self->selects_keys)
            backend_select(&op->backend, batch->records, op->input_type->value_size, batch->count);
        fn->process(&self->ctx, &theirs, &op->output.out);
    }
    if (fn->kind == SKINK_FN_MAP || fn->kind == SKINK_FN_REDUCE) {
        copied = op->output.copies.retired + op->output.copies.used;
        link_send_in_place(&op->output, batch->timestamps, batch->count);
    }
    return copied + leave(self);
}

static void process(struct op *op, const struct batch *batch)
{
    struct function_op *self = self_of(op);
    struct batch piece = *batch;

    for (size_t left = batch->count; left > 0 && !task_is_over(op->task); left -= piece.count) {
        size_t used;

        piece.count = left < self->piece ? left : self->piece;
        used = process_piece(self, &piece);
        if (used > SCRATCH_TARGET)
            self->piece = piece.count * SCRATCH_TARGET / used + 1;
        else if (used < SCRATCH_TARGET / 2 && piece.count == self->piece)
            self->piece *= 2;
        piece.records += piece.count * op->input_type->value_size;
        piece.timestamps += piece.count;
    }
}

static void finish(struct op *op)
{
    CALL_HOOK(self_of(op), finish, &self_of(op)->ctx);
}

static void snapshot(struct op *op, uint64_t checkpoint)
{
    CALL_HOOK(self_of(op), snapshot, &self_of(op)->ctx, checkpoint);
}

static void commit(struct op *op, uint64_t checkpoint)
{
    CALL_HOOK(self_of(op), commit, &self_of(op)->ctx, checkpoint);
}

static void close_function(struct op *op)
{
    struct function_op *self = self_of(op);

    if (self->opened && self->function.opts.close != NULL)
        self->function.opts.close(self->ctx.local);
    arena_free(&self->scratch);
    arena_free(&self->strings);
}

const struct op_kind function_kind = {.name = "function",
                                      .size = sizeof(struct function_op),
                                      .prepare = prepare,
                                      .open = open_function,
                                      .poll = poll_source,
                                      .process = process,
                                      .finish = finish,
                                      .snapshot = snapshot,
                                      .commit = commit,
                                      .close = close_function};
