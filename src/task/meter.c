#include "task/meter.h"

#include "base/clock.h"
#include "task/input_gate.h"
#include "task/metrics.h"

void meter_note_barrier(struct task_meter *meter)
{
    meter->barrier_ns = clock_monotonic_ns();
    meter->bytes_before_barrier = meter->bytes_in;
}

void meter_note_aligned(struct task_meter *meter)
{
    meter->aligned_ns = clock_monotonic_ns();
    meter->aligned_bytes = meter->bytes_in - meter->bytes_before_barrier;
}

void meter_note_resumed(struct task_meter *meter)
{
    meter->resumed_ns = clock_monotonic_ns();
}

void task_wait_for_credit(struct task *task)
{
    int64_t began_ns = clock_monotonic_ns();

    task_wait(task);
    task->meter.back_pressured_ns += clock_monotonic_ns() - began_ns;
    if (mailbox_take_sample(&task->mailbox))
        task_tell_metrics(task);
}

static bool leaves_task(const struct task *task, size_t op, size_t output)
{
    for (const struct task_edge *out = task->edges; out < task->edges + task->edge_count; out++)
        if (out->edge->from_operator == op && out->edge->from_output == output)
            return true;
    return false;
}

static operator_figures measure_operator(const struct task *task, size_t index, task_figures *whole)
{
    const struct op *op = task->operators[index];
    operator_figures figures = {.records_in.total = task->meter.records_in,
                                .input_watermark = INT64_MIN,
                                .output_watermark = op->watermark};

    if (index > 0) {
        const struct op *parent = task->operators[op->spec->parent];

        figures.records_in.total = parent->outputs[op->spec->parent_output].sent;
        figures.input_watermark = parent->watermark;
    } else if (task->gate != NULL) {
        figures.input_watermark = input_gate_watermark(task->gate);
    }
    for (size_t i = 0; i < op->output_count; i++) {
        figures.records_out.total += op->outputs[i].sent;
        if (leaves_task(task, index, i))
            whole->records_out.total += op->outputs[i].sent;
    }
    return figures;
}

static task_figures measure_task(struct task_meter *meter)
{
    int64_t now_ns = clock_monotonic_ns(), time = clock_wall_ms();

    if (meter->start_time == 0) {
        meter->start_ns = now_ns;
        meter->start_time = time;
        meter->idle_ns = 0; /* it has been waiting for its start */
    }
    return (task_figures){
        .time = time,
        .start_time = meter->start_time,
        .records_in.total = meter->records_in,
        .bytes_in.total = meter->bytes_in,
        .remote_bytes_in.total = meter->remote_bytes_in,
        .bytes_out.total = meter->bytes_out,
        .parcels_out.total = meter->parcels_out,
        .busy_ms.total =
            (uint64_t)(now_ns - meter->start_ns - meter->idle_ns - meter->back_pressured_ns) /
            NS_PER_MS,
        .idle_ms.total = (uint64_t)meter->idle_ns / NS_PER_MS,
        .back_pressured_ms.total = (uint64_t)meter->back_pressured_ns / NS_PER_MS,
    };
}

void task_tell_metrics(struct task *task)
{
    struct arena arena = {0};
    struct buffer own = {0};
    operator_figures *operators = ARENA_NEW(&arena, operator_figures, task->operator_count);
    subtask_metrics sample = {
        .vertex = (uint32_t)(task->vertex - task->host->graph->vertices.items),
        .subtask = task->subtask,
        .figures = measure_task(&task->meter),
        .operators = {operators, task->operator_count},
    };

    for (size_t i = 0; i < task->operator_count; i++) {
        metric_list some = operator_sample_metrics(task->operators[i], &arena);

        buffer_append(&own, some.items, some.len * sizeof(metric));
        operators[i] = measure_operator(task, i, &sample.figures);
    }
    sample.metrics = (metric_list){BUFFER_ITEMS(&own, metric), BUFFER_COUNT(&own, metric)};
    if (task->gate != NULL)
        sample.inputs = input_gate_measure(task->gate, &arena);
    task_tell(task, (struct task_news){.kind = TASK_METRICS,
                                       .metrics = RECORD_CLONE(subtask_metrics, &sample)});
    buffer_free(&own);
    arena_free(&arena);
}
