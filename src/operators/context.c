/* What a job's function can ask of, and tell, its context. */
#include <skink.h>

#include "base/clock.h"
#include "operators/function.h"

void *function_misused(struct function_op *self, size_t size, const char *format, ...)
{
    struct error error;
    va_list arguments;

    va_start(arguments, format);
    error_set_list(&error, ERROR_INVALID, format, arguments);
    va_end(arguments);
    operator_fail(&self->op, &error);
    return arena_zeroed(&self->scratch, size);
}

void skink_fail(skink_ctx *ctx, const char *format, ...)
{
    struct error error;
    va_list arguments;

    va_start(arguments, format);
    error_set_list(&error, ERROR_JOB, format, arguments);
    va_end(arguments);
    operator_fail(&function_op_of(ctx)->op, &error);
}

bool skink_failed(const skink_ctx *ctx)
{
    return task_is_over(function_op_of(ctx)->op.task);
}

static bool is_declared_as(const skink_type *declared, const skink_type *theirs)
{
    struct arena arena = {0};
    struct error error;
    const skink_type *asked = type_import(theirs, &arena, &error);
    bool same =
        declared != NULL && asked != NULL && type_matches(declared, asked, TYPE_SAME_LAYOUT);

    arena_free(&arena);
    return same;
}

const void *skink_raw_params(skink_ctx *ctx, const skink_type *type)
{
    struct function_op *self = function_op_of(ctx);

    if (!is_declared_as(self->function.opts.params, type))
        return function_misused(self, type->value_size,
                                "skink_params asks for a %s, which is not the binding's .params",
                                type->name);
    ctx->params_as = type;
    return ctx->params;
}

const void *skink_raw_key(skink_ctx *ctx, const skink_type *type)
{
    struct function_op *self = function_op_of(ctx);
    const struct key_selector *key = &self->op.key;
    const char *at;
    char *value;

    if (self->key_as != type && !is_declared_as(self->function.opts.key, type))
        return function_misused(self, type->value_size,
                                "skink_key asks for a %s, which is not the binding's .key",
                                type->name);
    self->key_as = type;
    if (self->records == NULL)
        return function_misused(self, type->value_size, "skink_key is called with no record");
    at = self->records + ctx->at * self->op.input_type->value_size + key->offset;
    if (key->type->kind != SKINK_TYPE_RECORD)
        return at;

    /* The key's fields lie scattered in the record. */
    type = self->function.opts.key;
    value = arena_zeroed(&self->scratch, type->value_size);
    for (size_t i = 0; i < type->count; i++)
        memcpy(value + type->fields[i].offset, at + key->type->fields[i].offset,
               type->fields[i].type->value_size);
    return value;
}

static struct op *source_of(skink_ctx *ctx, const char *call)
{
    struct function_op *self = function_op_of(ctx);

    if (self->op.input_type == NULL)
        return &self->op;
    function_misused(self, 0, "%s is for sources only", call);
    return NULL;
}

void skink_emit_watermark(skink_ctx *ctx, int64_t ms)
{
    struct op *source = source_of(ctx, "skink_emit_watermark");

    if (source != NULL)
        operator_advance(source, ms);
}

void skink_sleep_until(skink_ctx *ctx, int64_t ns)
{
    struct op *source = source_of(ctx, "skink_sleep_until");

    if (source != NULL)
        source->task->resume_ns = ns > 0 ? ns : 0;
}

int64_t skink_now_ns(void)
{
    return clock_monotonic_ns();
}

int64_t skink_watermark(const skink_ctx *ctx)
{
    return function_op_of(ctx)->op.watermark;
}

int64_t skink_subtask(const skink_ctx *ctx)
{
    return function_op_of(ctx)->op.task->subtask;
}

int64_t skink_parallelism(const skink_ctx *ctx)
{
    return function_op_of(ctx)->op.task->vertex->parallelism;
}

bool skink_restored(const skink_ctx *ctx)
{
    return task_is_restored(function_op_of(ctx)->op.task);
}
