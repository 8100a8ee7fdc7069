#include "state/metric.h"

#include "record/text.h"

metric metric_of(const skink_metric_def *def)
{
    return (metric){.name = str_of(def->name != NULL ? def->name : def->identifier),
                    .kind = (uint32_t)def->kind,
                    .is_real = def->is_real != 0};
}

bool metric_is_same(const metric *a, const metric *b)
{
    return a->kind == b->kind && a->is_real == b->is_real && str_equal(a->name, b->name) &&
           str_equal(a->owner, b->owner);
}

static void merge(struct buffer *totals, const metric *value)
{
    for (size_t i = 0; i < BUFFER_COUNT(totals, metric); i++) {
        metric *known = &BUFFER_ITEMS(totals, metric)[i];

        if (metric_is_same(known, value)) {
            metric_add(known, value->integer, value->real, value->count);
            return;
        }
    }
    buffer_append(totals, value, sizeof *value);
}

void metrics_total(struct buffer *totals, metric_list more)
{
    for (size_t i = 0; i < more.len; i++) {
        const metric *value = &more.items[i];

        if (metric_is_accumulator(value) ||
            (value->integer > 0 && str_is(value->name, METRIC_LATE_RECORDS)))
            merge(totals, value);
    }
}

double metric_real(const metric *value)
{
    if (value->kind == SKINK_AVERAGE && value->count > 0)
        return value->real / (double)value->count;
    return value->is_real ? value->real : (double)value->integer;
}

skink_str metric_text(const metric *value, struct arena *arena)
{
    struct buffer text = {0};
    skink_str kept;

    if (value->is_real)
        record_format(skink_type_of(double), &(double){metric_real(value)}, &text);
    else
        record_format(skink_type_of(int64_t), &value->integer, &text);
    kept = arena_str(arena, str_of(buffer_text(&text)));
    buffer_free(&text);
    return kept;
}
