#include "operators/partial.h"

#include "record/schema.h"

enum { ACCUMULATOR_BYTES_MOST = 256 };

/* Nothing but the end of a window may depend on when a record comes. Between two, its time counts.
 */
static bool only_waits_for_its_end(const struct assigner *assigner)
{
    const window_spec *spec = &assigner->spec;

    return spec->kind != SKINK_WINDOW_GLOBAL && spec->gap_function.len == 0 &&
           spec->clock == SKINK_EVENT_TIME && spec->trigger.kind == SKINK_BY_TIME &&
           spec->trigger.clock == SKINK_EVENT_TIME && spec->evictor.kind == 0 &&
           spec->lateness_ms == 0 && assigner->late == NULL &&
           (spec->kind != SKINK_WINDOW_ALIGNED || spec->step_ms <= spec->size_ms);
}

/*
 * An aggregate's merge promises this, and a reduce does not. A built-in keeps fields of the first
 * record, and which that is when sessions join depends on the steps in which they grew. A function
 * that is opened may rely on that, and a producer does not open it.
 */
static bool merges_exactly(const struct assigner *assigner, const struct aggregator *aggregator,
                           const skink_fn_opts *opts)
{
    if (aggregator->fn == NULL)
        return assigner->spec.kind == SKINK_WINDOW_ALIGNED &&
               (aggregator->how != FOLD_SUM || !type_has_float(aggregator->field.type));
    return aggregator->fn->kind == SKINK_FN_AGGREGATE && aggregator->fn->merge != NULL &&
           !type_has_float(aggregator->type) && opts->open == NULL;
}

void partials_describe(struct op *op, const skink_type *accumulator)
{
    bool word = op->inputs[0].key.form == KEY_WORD;
    skink_field fields[] = {
        {.name = "count", .type = skink_type_of(int64_t)},
        {.name = "last", .type = skink_type_of(int64_t)},
        {.name = "accumulator", .type = accumulator},
        {.name = "key", .type = word ? skink_type_of(uint64_t) : skink_type_of(skink_bytes)}};

    op->partials = op->inputs[0];
    op->partials.type = type_record_of("partial", fields, COUNT_OF(fields), 0, &op->task->arena);
    op->partials.key =
        (struct key_selector){word ? KEY_WORD : KEY_TEXT, fields[3].type, fields[3].offset, NULL};
}

void partials_invite(const struct assigner *assigner, const struct aggregator *aggregator,
                     const skink_fn_opts *opts)
{
    struct op *op = assigner->op;

    if (aggregator->type != NULL && aggregator->type->flat &&
        aggregator->type->value_size <= ACCUMULATOR_BYTES_MOST &&
        !op->task->host->graph->batch_mode && op->task->vertex->loop == 0 &&
        only_waits_for_its_end(assigner) && merges_exactly(assigner, aggregator, opts))
        partials_describe(op, aggregator->type);
}

bool partials_arrive(const struct op_input *input, const struct batch *batch)
{
    if (LIKELY(input != &input->op->partials))
        return false;
    for (size_t i = 0; i < batch->count; i++) {
        const struct partial *partial =
            (const void *)(batch->records + i * input->type->value_size);

        input->op->task->meter.records_in += (uint64_t)partial->count - 1;
    }
    return true;
}
