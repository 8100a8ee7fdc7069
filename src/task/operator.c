#include "task/operator.h"

#include "record/schema.h"
#include "task/task.h"

static void take(struct receiver *receiver, const struct batch *batch)
{
    struct op *op = CONTAINER_OF(receiver, struct op, input);

    OPERATOR_CALL(op, process, op, batch);
}

void operator_advance(struct op *op, int64_t watermark)
{
    if (watermark > op->watermark) {
        op->watermark = watermark;
        link_send_watermark(&op->output, watermark);
    }
}

static void take_watermark(struct receiver *receiver, int64_t ms)
{
    operator_advance(CONTAINER_OF(receiver, struct op, input), ms);
}

static int read_type(skink_bytes schema, const skink_type **type, struct arena *arena,
                     struct error *error)
{
    if (schema.len == 0)
        return 0;
    *type = schema_type(schema, arena, error);
    return *type != NULL ? 0 : -1;
}

struct op *operator_new(struct task *task, const graph_operator *spec, struct error *error)
{
    const struct op_kind *kind = task->host->find_kind(spec->kind);
    struct arena *arena = &task->arena;
    struct op *op;

    if (kind == NULL) {
        error_set(error, ERROR_INVALID, "this Skink has no operator of the kind \"%s\"",
                  spec->kind.ptr);
        return NULL;
    }
    op = arena_zeroed(arena, kind->size);
    op->input = (struct receiver){take, take_watermark};
    op->kind = kind;
    op->spec = spec;
    op->task = task;
    op->label = arena_printf(arena, "operator \"%s\" (subtask %u of %u)", spec->name.ptr,
                             task->subtask + 1, task->vertex->parallelism)
                    .ptr;
    op->watermark = INT64_MIN;
    if (read_type(spec->input, &op->input_type, arena, error) != 0 ||
        read_type(spec->output, &op->output_type, arena, error) != 0 ||
        (spec->key.len > 0 &&
         key_selector_init(&op->key, op->input_type, spec->key, arena, error) != 0))
        return NULL;
    return op;
}

void operator_free(struct op *op)
{
    op->task->place = op->label;
    if (op->kind->close != NULL)
        op->kind->close(op);
    op->task->place = NULL;
    backend_free(&op->backend);
    link_free(&op->output);
}

void operator_fail(struct op *op, const struct error *error)
{
    struct error named = *error;

    error_prefix(&named, "%s", op->label);
    task_fail(op->task, &named);
}
