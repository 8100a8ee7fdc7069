#include "operators/udf.h"

#include <utlist.h>

#include "module/module.h"
#include "state/walk.h"
#include "task/poison.h"
#include "task/weighing.h"

/* The scratch memory that one call should stay within. */
enum { SCRATCH_TARGET = 2 << 20 };

static bool same_type(const skink_type *graph_has, const skink_type *code_has)
{
    return graph_has == NULL || code_has == NULL ||
           type_matches(graph_has, code_has, TYPE_SAME_LAYOUT);
}

static int find_function(struct udf *udf, skink_str name, struct error *error)
{
    struct op *op = udf->op;
    const skink_fn *theirs = module_of(name).len > 0
                                 ? module_find(name, error)
                                 : program_find_function(op->task->host->program, name, error);
    const skink_fn *fn = &udf->function.fn;

    if (theirs == NULL || function_import(&udf->function, theirs, &op->task->arena, error) != 0)
        return -1;
    if (!same_type(op->inputs[0].type, fn->in) || !same_type(op->inputs[1].type, fn->second) ||
        (fn->kind != SKINK_FN_TRIGGER && !same_type(op->outputs->type, fn->out)))
        return error_set(error, ERROR_INVALID, "\"%s\" has other types than the JobGraph",
                         fn->name);
    return 0;
}

static int decode_params(struct udf *udf, skink_bytes params, struct error *error)
{
    const skink_type *type = udf->function.opts.params;
    struct arena *arena = &udf->op->task->arena;
    void *value, *slices;

    if (type == NULL)
        return 0;
    value = arena_zeroed(arena, type->value_size);
    if (record_decode(type, params, arena, value, error) != 0)
        return -1;

    /* The move puts a NUL after each string, so that it can serve as a path or a name. */
    udf->lasting_params.size = slices_size(type, value);
    udf->lasting_params.base = slices = arena_zeroed(arena, udf->lasting_params.size);
    slices_move(type, value, slices);
    udf->ctx.params = value;
    return 0;
}

bool udf_prepare(struct udf *udf, struct op *op, const graph_function *spec)
{
    struct error error;

    *udf = (struct udf){.ctx.timestamps = op->task->no_timestamps, .op = op, .piece = 1};
    LL_APPEND(op->udfs, udf);
    if (find_function(udf, spec->name, &error) != 0 ||
        decode_params(udf, spec->params, &error) != 0) {
        operator_fail(op, &error);
        return false;
    }
    udf->needs_keys = udf->function.opts.key != NULL || udf->function.fn.on_timer != NULL;
    for (size_t i = 0; i < udf->function.state_count; i++) {
        user_state_declare(&udf->states[i], udf, &udf->function.states[i]);
        udf->needs_keys |= udf->states[i].state->scope == SCOPE_KEY;
    }
    return true;
}

void udfs_enter(struct op *op, const struct lasting *lasting)
{
    struct udf *udf = op->udfs;

    if (lasting == NULL)
        lasting = &op->task->constants;
    if (udf != NULL && udf->lasting_params.size > 0) {
        udf->lasting_params.next = lasting;
        lasting = &udf->lasting_params;
    }
    if (udf != NULL)
        udf->lasting_strings = (struct lasting){.next = lasting};
    link_rely_on(op->outputs, udf != NULL ? &udf->lasting_strings : lasting);
}

static size_t reset(struct task *task, struct arena *arena)
{
    size_t used = arena->retired + arena->used;

    if (used > 0 && task->host->graph->poison)
        poison_arena(task, arena);
    else if (used > 0)
        arena_reset(arena);
    return used;
}

size_t udfs_leave(struct op *op)
{
    size_t used = 0;
    struct udf *udf;

    operator_flush_links(op);
    link_rely_on(op->outputs, NULL);
    backend_release(&op->backend);
    LL_FOREACH (op->udfs, udf) {
        used += reset(op->task, &udf->scratch) + reset(op->task, &udf->strings);
        udf->ctx.entries = NULL;
        udf->window = NULL;
        udf->on_broadcast = false;
        udf->now_ms = 0;
        udf->ctx.at = 0;
        udf->ctx.timestamps = op->task->no_timestamps;
    }
    return used;
}

void udf_select(struct udf *udf, const struct op_input *input, const struct batch *batch)
{
    struct op *op = udf->op;

    udf->ctx.timestamps = batch->timestamps;
    udf->on_broadcast = op->spec->inputs.items[input->index].broadcast;
    if (udf->needs_keys && input->key.type != NULL) {
        backend_select_to_read(&op->backend, &input->key, batch->records, input->type->value_size,
                               batch->count);
        backend_prefetch_slices(&op->backend, batch->count);
        udf->ctx.entries = (void *const *)op->backend.entries;
    }
}

void udfs_process(struct op *op, const struct op_input *input, const struct batch *batch,
                  udf_piece_fn *process)
{
    size_t whole = batch->count, *most = op->udfs != NULL ? &op->udfs->piece : &whole;
    struct batch piece = *batch;

    for (size_t left = batch->count; left > 0 && !task_is_over(op->task); left -= piece.count) {
        size_t used = op->outputs->copied;

        piece.count = left < *most ? left : *most;
        if (UNLIKELY(piece.count > op->backend.batch_most))
            piece.count = op->backend.batch_most;
        udfs_enter(op, batch->lasting);
        process(op, input, &piece);
        used = udfs_leave(op) + (op->outputs->copied - used);
        if (used > SCRATCH_TARGET)
            *most = piece.count * SCRATCH_TARGET / used + 1;
        else if (used < SCRATCH_TARGET / 2 && piece.count == *most)
            *most *= 2;
        piece.records += piece.count * input->type->value_size;
        piece.timestamps += piece.count;
    }
}

void udfs_visit_keys(struct op *op, void (*visit)(struct op *op, struct key_entry *entry))
{
    struct walk walk = walk_exactly(&op->backend);
    size_t count;

    while (!task_is_over(op->task) && (count = walk_step(&walk, &op->backend)) > 0) {
        for (size_t i = 0; i < count && !op->task->failed; i++)
            visit(op, op->backend.entries[i]);
        udfs_leave(op);
        operator_weigh(op);
    }
    walk_end(&walk, &op->backend);
}

#define CALL_HOOKS(op, hook, ...)                                      \
    for (struct udf *udf = (op)->udfs; udf != NULL; udf = udf->next) { \
        if (udf->function.opts.hook != NULL && !(op)->task->failed) {  \
            udf->function.opts.hook(__VA_ARGS__);                      \
            udfs_leave(op);                                            \
        }                                                              \
    }

static uint64_t flags_of(const struct key_entry *entry)
{
    uint64_t flags;

    memcpy(&flags, entry, sizeof flags);
    return flags;
}

/* Once the backend has laid its entries out. */
static void list_direct_states(struct udf *udf)
{
    skink_direct_state *direct = udf->ctx.direct;

    for (const struct user_state *own = udf->states; own < udf->states + udf->function.state_count;
         own++) {
        struct key_entry present = {.present = own->state->bit}, edited = present;

        entry_change(&edited);
        if (own->def->direct && own->state->scope == SCOPE_KEY && own->shape != SHAPE_MAP &&
            own->def->ttl_ms == 0)
            *direct++ = (skink_direct_state){own->handle, own->state->offset, flags_of(&present),
                                             flags_of(&edited)};
    }
}

void udfs_open(struct op *op)
{
    for (struct udf *udf = op->udfs; udf != NULL && !op->task->failed; udf = udf->next) {
        list_direct_states(udf);
        if (udf->function.opts.open != NULL)
            udf->ctx.local = udf->function.opts.open(&udf->ctx);
        udfs_leave(op);
        udf->opened = !op->task->failed;
    }
    udfs_wake(op);
}

void udfs_wake(struct op *op)
{
    if (op->udfs != NULL)
        user_states_clean_up(op->udfs);
}

void udfs_finish(struct op *op)
{
    CALL_HOOKS(op, finish, &udf->ctx)
}

void udfs_snapshot(struct op *op, uint64_t checkpoint)
{
    CALL_HOOKS(op, snapshot, &udf->ctx, checkpoint)
}

void udfs_commit(struct op *op, uint64_t checkpoint)
{
    CALL_HOOKS(op, commit, &udf->ctx, checkpoint)
}

void udfs_close(struct op *op)
{
    for (struct udf *udf = op->udfs; udf != NULL; udf = udf->next) {
        const struct udf_side *sides = BUFFER_ITEMS(&udf->sides, struct udf_side);

        if (udf->opened && udf->function.opts.close != NULL)
            udf->function.opts.close(udf->ctx.local);
        for (size_t i = 0; i < BUFFER_COUNT(&udf->sides, struct udf_side); i++)
            if (sides[i].unread)
                link_free(sides[i].link);
        for (size_t i = 0; i < udf->function.state_count; i++)
            walk_end(&udf->states[i].sweep, &op->backend);
        buffer_free(&udf->sides);
        arena_free(&udf->scratch);
        arena_free(&udf->strings);
    }
}

void *udf_misused(struct udf *udf, size_t size, const char *format, ...)
{
    struct error error;
    va_list arguments;

    va_start(arguments, format);
    error_set_list(&error, ERROR_INVALID, format, arguments);
    va_end(arguments);
    operator_fail(udf->op, &error);
    return arena_zeroed(&udf->scratch, size);
}
