#include "operators/rolling.h"

void rolling_prepare(struct rolling *rolling, struct op *op)
{
    rolling->state =
        backend_declare(&op->backend, "accumulator", SKINK_STATE_VALUE, op->input_type);
    rolling->accumulators = ARENA_NEW(&op->task->arena, void *, op->task->capacity);
}

void rolling_select(struct rolling *rolling, struct op *op, const struct batch *batch)
{
    const struct state state = *rolling->state;
    struct key_entry *const *entries = op->backend.entries;
    void **accumulators = rolling->accumulators;
    size_t size = state.type->value_size;

    backend_select(&op->backend, batch->records, size, batch->count);
    for (size_t i = 0; i < batch->count; i++) {
        accumulators[i] = state_value(&state, entries[i]);
        if (UNLIKELY(!state_is_present(&state, entries[i]))) {
            backend_put(&op->backend, rolling->state, entries[i], batch->records + i * size);
            accumulators[i] = NULL;
        }
    }
}
