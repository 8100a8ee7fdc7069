#include "task/metrics.h"

#include <utlist.h>

#include "base/limits.h"

static struct live_metric *find_or_add(struct op *op, metric wanted)
{
    struct arena *arena = &op->task->arena;
    struct live_metric *live;
    size_t count = 0;

    wanted.owner = metric_is_accumulator(&wanted) ? (skink_str){0} : op->spec->name;
    LL_FOREACH (op->metrics, live) {
        if (metric_is_same(&live->value, &wanted))
            return live;
        count++;
    }
    live = ARENA_NEW(arena, struct live_metric, 1);
    live->value = wanted;
    live->value.name = arena_str(arena, wanted.name);
    if (count == LIMIT_METRICS || wanted.name.len > LIMIT_METRIC_NAME_BYTES)
        operator_refuse(op, "an operator has at most %d metrics, with names of at most %d bytes",
                        LIMIT_METRICS, LIMIT_METRIC_NAME_BYTES);
    else
        LL_APPEND(op->metrics, live);
    return live;
}

struct live_metric *operator_metric(struct op *op, const skink_metric_def *def)
{
    struct live_metric *live = find_or_add(op, metric_of(def));

    live->def = def;
    return live;
}

metric_list operator_sample_metrics(const struct op *op, struct arena *arena)
{
    const struct live_metric *live;
    double progress = op->kind->progress != NULL ? op->kind->progress(op) : -1;
    size_t count;
    metric *all;

    LL_COUNT(op->metrics, live, count);
    all = ARENA_NEW(arena, metric, count + 2);
    count = 0;
    LL_FOREACH (op->metrics, live)
        all[count++] = live->value;
    if (op->late_records > 0 || strstr(op->kind->name, "window") != NULL)
        all[count++] = (metric){op->spec->name, str_of(METRIC_LATE_RECORDS), SKINKP_COUNTER,
                                .integer = (int64_t)op->late_records, .count = 1};
    if (progress >= 0)
        all[count++] = (metric){op->spec->name,   str_of(METRIC_INPUT_PROGRESS),
                                SKINKP_GAUGE,     true,
                                .real = progress, .count = 1};
    return (metric_list){all, count};
}

void operator_restore_metrics(struct op *op, metric_list stored)
{
    for (size_t i = 0; i < stored.len; i++) {
        const metric *value = &stored.items[i];

        if (value->kind == SKINKP_COUNTER && str_is(value->name, METRIC_LATE_RECORDS))
            op->late_records += (uint64_t)value->integer;
        else if (!str_is(value->name, METRIC_INPUT_PROGRESS))
            metric_add(&find_or_add(op, (metric){value->owner, value->name, value->kind,
                                                 .is_real = value->is_real})
                            ->value,
                       value->integer, value->real, value->count);
    }
}
