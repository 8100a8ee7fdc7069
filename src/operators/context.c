/* What a job's function can ask of, and tell, its context. */
#include <skink.h>

#include "base/clock.h"
#include "operators/udf.h"
#include "task/task_loop.h"

void skink_fail(skink_ctx *ctx, const char *format, ...)
{
    struct error error;
    va_list arguments;

    va_start(arguments, format);
    error_set_list(&error, ERROR_JOB, format, arguments);
    va_end(arguments);
    operator_fail(udf_of(ctx)->op, &error);
}

bool skink_failed(const skink_ctx *ctx)
{
    return task_is_over(udf_of(ctx)->op->task);
}

const void *skink_raw_params(skink_ctx *ctx, const skink_type *type)
{
    struct udf *udf = udf_of(ctx);

    if (!type_is_theirs(udf->function.opts.params, type))
        return udf_misused(udf, type->value_size,
                           "skink_params asks for a %s, which is not the binding's .params",
                           type->name);
    ctx->params_as = type;
    return ctx->params;
}

const void *skink_raw_key(skink_ctx *ctx, const skink_type *type)
{
    struct udf *udf = udf_of(ctx);
    void *value;

    if (udf->key_as != type && !type_is_theirs(udf->function.opts.key, type))
        return udf_misused(udf, type->value_size,
                           "skink_key asks for a %s, which is not the binding's .key", type->name);
    udf->key_as = type;
    if (udf_entry(udf) == NULL)
        return udf_misused(udf, type->value_size, "skink_key is called where there is no key");
    value = arena_take(&udf->scratch, type->value_size, type->value_align);
    key_to_value(udf->op->inputs[0].key.form, key_entry_key(udf_entry(udf)), udf->function.opts.key,
                 value, &udf->scratch);
    return value;
}

/* What is written to a side output that nothing reads, or of the wrong type, goes nowhere. */
static struct udf_side find_side(struct udf *udf, const skink_side_def *handle)
{
    struct udf_side side = {handle, operator_side(udf->op, handle->name), false};
    struct task *task = udf->op->task;
    const skink_type *type;
    struct error error;

    if (side.link != NULL && type_is_theirs(side.link->type, handle->type))
        return side;
    if (side.link != NULL)
        udf_misused(udf, 0, "the side output \"%s\" is read as another type than %s", handle->name,
                    handle->type->name);
    type = type_import(handle->type, &task->arena, &error);
    side = (struct udf_side){handle, ARENA_NEW(&task->arena, struct link, 1), true};
    link_init(side.link, task, type != NULL ? type : handle->type);
    return side;
}

skink_link *skink_raw_side(skink_ctx *ctx, const skink_side_def *handle)
{
    struct udf *udf = udf_of(ctx);
    size_t count = BUFFER_COUNT(&udf->sides, struct udf_side), i = 0;
    skink_link *out;

    while (i < count && BUFFER_ITEMS(&udf->sides, struct udf_side)[i].handle != handle)
        i++;
    if (i == count) {
        struct udf_side side = find_side(udf, handle);

        buffer_append(&udf->sides, &side, sizeof side);
    }
    out = &BUFFER_ITEMS(&udf->sides, struct udf_side)[i].link->out;
    out->timestamp = skink_timestamp(ctx);
    return out;
}

/* ---- Time ---- */

static void set_timer(skink_ctx *ctx, skink_timer timer, bool wanted)
{
    struct udf *udf = udf_of(ctx);

    if (udf->set_timer == NULL || udf_entry(udf) == NULL || timer.clock > SKINK_PROCESSING_TIME)
        udf_misused(
            udf, 0,
            "timers are for a trigger, or a process function that has a key and an on_timer");
    else
        udf->set_timer(udf, timer, wanted);
}

void skink_timer_set(skink_ctx *ctx, skink_clock clock, int64_t at_ms)
{
    set_timer(ctx, (skink_timer){at_ms, clock}, true);
}

void skink_timer_cancel(skink_ctx *ctx, skink_clock clock, int64_t at_ms)
{
    set_timer(ctx, (skink_timer){at_ms, clock}, false);
}

skink_window skink_current_window(const skink_ctx *ctx)
{
    struct udf *udf = udf_of(ctx);

    if (udf->window != NULL)
        return *udf->window;
    udf_misused(udf, 0, "skink_current_window is called outside a window");
    return (skink_window){0};
}

int64_t skink_watermark(const skink_ctx *ctx)
{
    return udf_of(ctx)->op->watermark;
}

int64_t skink_processing_time(const skink_ctx *ctx)
{
    return task_wall_ms(udf_of(ctx)->op->task);
}

int64_t skink_now_ns(void)
{
    return clock_monotonic_ns();
}

/* ---- Sources ---- */

static struct op *source_of(skink_ctx *ctx, const char *call)
{
    struct udf *udf = udf_of(ctx);

    if (udf->function.fn.poll != NULL)
        return udf->op;
    udf_misused(udf, 0, "%s is for sources only", call);
    return NULL;
}

void skink_emit_watermark(skink_ctx *ctx, int64_t ms)
{
    struct op *source = source_of(ctx, __func__);

    if (source != NULL)
        operator_advance(source, ms, false);
}

void skink_mark_idle(skink_ctx *ctx)
{
    struct op *source = source_of(ctx, __func__);

    if (source != NULL)
        operator_advance(source, source->watermark, true);
}

void skink_sleep_until(skink_ctx *ctx, int64_t ns)
{
    struct op *source = source_of(ctx, __func__);

    if (source != NULL)
        source->task->resume_ns = ns > 0 ? ns : 0;
}

void skink_sleep_until_readable(skink_ctx *ctx, int fd)
{
    struct op *source = source_of(ctx, __func__);

    if (fd < 0)
        udf_misused(udf_of(ctx), 0, "%s is given %d, which is no descriptor", __func__, fd);
    else if (source != NULL)
        task_loop_watch(source->task, fd);
}

void skink_sleep_until_woken(skink_ctx *ctx)
{
    struct op *source = source_of(ctx, __func__);

    if (source != NULL && source->task->resume_ns == 0)
        source->task->resume_ns = NO_DEADLINE;
}

void skink_wake(skink_ctx *ctx)
{
    task_resume(udf_of(ctx)->op->task);
}

void skink_split_select(skink_ctx *ctx, int64_t split)
{
    struct op *source = source_of(ctx, __func__);

    if (source != NULL) {
        operator_flush_links(source);
        splits_select(&source->task->splits, split);
    }
}

void skink_split_close(skink_ctx *ctx, int64_t split)
{
    struct op *source = source_of(ctx, __func__);

    if (source != NULL) {
        operator_flush_links(source);
        splits_close(&source->task->splits, split);
    }
}

/* ---- The subtask ---- */

int64_t skink_subtask(const skink_ctx *ctx)
{
    return udf_of(ctx)->op->task->subtask;
}

int64_t skink_parallelism(const skink_ctx *ctx)
{
    return udf_of(ctx)->op->task->vertex->parallelism;
}

bool skink_restored(const skink_ctx *ctx)
{
    return udf_of(ctx)->op->restored;
}
