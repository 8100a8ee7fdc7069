/* A job's function reading and writing its state. */
#include "operators/function.h"

/* NULL, with the task failed, if the state cannot be used here. */
static inline struct state *find(struct function_op *self, const skink_state_def *handle)
{
    for (size_t i = 0; i < self->function.state_count; i++) {
        struct state *state = &self->op.backend.states[i];

        if (self->function.states[i].handle != handle)
            continue;
        if (LIKELY(self->records != NULL || state->bit == 0))
            return state;
        function_misused(self, 0, "the keyed state \"%s\" is used with no record", handle->name);
        return NULL;
    }
    function_misused(self, 0, "the state \"%s\" is not listed in the binding's .state",
                     handle->name);
    return NULL;
}

static inline struct key_entry *current_entry(const struct function_op *self)
{
    return self->op.backend.entries[self->ctx.at];
}

const void *skink_raw_state_get(skink_ctx *ctx, const skink_state_def *handle)
{
    struct function_op *self = function_op_of(ctx);
    const struct state *state = find(self, handle);

    if (state == NULL || !state_is_present(state, current_entry(self)))
        return NULL;
    return state_value(state, current_entry(self));
}

void *skink_raw_state_edit(skink_ctx *ctx, const skink_state_def *handle)
{
    struct function_op *self = function_op_of(ctx);
    const struct state *state = find(self, handle);

    if (UNLIKELY(state == NULL))
        return arena_zeroed(&self->scratch, handle->type->value_size);
    current_entry(self)->present |= state->bit;
    return state_value(state, current_entry(self));
}

void skink_raw_state_put(skink_ctx *ctx, const skink_state_def *handle, const void *value)
{
    struct function_op *self = function_op_of(ctx);
    const struct state *state = find(self, handle);

    if (state != NULL)
        backend_put(&self->op.backend, state, current_entry(self), value);
}

void skink_raw_accumulate(skink_ctx *ctx, const void *value)
{
    struct function_op *self = function_op_of(ctx);

    backend_put(&self->op.backend, self->rolling.state, current_entry(self), value);
}

void skink_raw_state_clear(skink_ctx *ctx, const skink_state_def *handle)
{
    struct function_op *self = function_op_of(ctx);
    struct state *state = find(self, handle);

    if (state != NULL && state->bit != 0)
        backend_clear(&self->op.backend, state, current_entry(self));
    else if (state != NULL)
        backend_list_clear(&self->op.backend, state);
}

size_t skink_raw_state_count(skink_ctx *ctx, const skink_state_def *handle)
{
    const struct state *state = find(function_op_of(ctx), handle);

    return state != NULL ? state_list_count(state) : 0;
}

const void *skink_raw_state_at(skink_ctx *ctx, const skink_state_def *handle, size_t index)
{
    const struct state *state = find(function_op_of(ctx), handle);

    return state != NULL && index < state_list_count(state) ? state_list_at(state, index) : NULL;
}

void skink_raw_state_add(skink_ctx *ctx, const skink_state_def *handle, const void *value)
{
    struct function_op *self = function_op_of(ctx);
    struct state *state = find(self, handle);

    if (state != NULL)
        backend_list_add(&self->op.backend, state, value);
}
