/* What a function calls to update an accumulator, a counter or a gauge. */
#include "operators/udf.h"
#include "task/metrics.h"

static inline metric *find(skink_ctx *ctx, const skink_metric_def *def)
{
    struct op *op = udf_of(ctx)->op;

    for (struct live_metric *live = op->metrics; live != NULL; live = live->next)
        if (live->def == def)
            return &live->value;
    return &operator_metric(op, def)->value;
}

void skink_raw_report(skink_ctx *ctx, const skink_metric_def *def, int64_t value)
{
    metric_add(find(ctx, def), value, 0, 1);
}

void skink_raw_report_real(skink_ctx *ctx, const skink_metric_def *def, double value)
{
    metric_add(find(ctx, def), 0, value, 1);
}
