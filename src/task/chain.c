#include "task/chain.h"

#include "base/clock.h"
#include "task/input_gate.h"
#include "task/output.h"
#include "task/poison.h"

/* Large records make shorter batches. */
enum { BATCH_BYTES_MOST = 256 << 10 };

/* A call to a device may take a millisecond even for one record, and batches would never grow. */
enum { STEP_NS = NS_PER_MS, DEVICE_STEP_NS = 50 * NS_PER_MS };

static void fit_capacity(struct task *task, const skink_type *type)
{
    while (type != NULL && task->capacity > 1 &&
           task->capacity * type->value_size > BATCH_BYTES_MOST)
        task->capacity /= 2;
}

static int make_operators(struct task *task, struct error *error)
{
    const graph_operators specs = task->vertex->operators;

    task->capacity = BATCH_RECORDS_MAX;
    task->stride = 1;
    task->step_ns = STEP_NS;
    task->operators = ARENA_NEW(&task->arena, struct op *, specs.len);
    for (size_t i = 0; i < specs.len; i++) {
        struct op *op = operator_new(task, &specs.items[i], error);

        if (op == NULL)
            return error_prefix(error, "operator \"%s\"", specs.items[i].name.ptr);
        if (op->spec->resource.len > 0)
            task->step_ns = DEVICE_STEP_NS;
        task->operators[task->operator_count++] = op;
        for (size_t j = 0; j < OPERATOR_INPUTS_MAX; j++)
            fit_capacity(task, op->inputs[j].type);
        for (size_t j = 0; j < op->output_count; j++)
            fit_capacity(task, op->outputs[j].type);
    }
    return 0;
}

static struct link *link_of(struct task *task, size_t op, size_t output, struct error *error)
{
    if (output < task->operators[op]->output_count)
        return &task->operators[op]->outputs[output];
    error_set(error, ERROR_INVALID, "the JobGraph reads an output that \"%s\" lacks",
              task->operators[op]->spec->name.ptr);
    return NULL;
}

static int wire_operators(struct task *task, struct error *error)
{
    for (size_t i = 0; i < task->operator_count; i++) {
        struct op *op = task->operators[i];
        struct link *from =
            i > 0 ? link_of(task, (size_t)op->spec->parent, op->spec->parent_output, error) : NULL;

        if (i > 0 && from == NULL)
            return -1;
        if (i > 0)
            link_add_receiver(from, &op->inputs[0].receiver);
        for (size_t j = 0; j < op->output_count; j++)
            link_init(&op->outputs[j], task, op->outputs[j].type);
    }
    for (struct task_edge *out = task->edges; out < task->edges + task->edge_count; out++) {
        struct link *link = link_of(task, out->edge->from_operator, out->edge->from_output, error);

        if (link != NULL)
            out->output =
                output_new(task, out->edge, link->type, out->channels, out->channel_count, error);
        if (out->output == NULL)
            return -1;
        link_add_receiver(link, output_receiver(out->output));
    }
    if (task->input_count > 0)
        task->gate = input_gate_new(task);
    return 0;
}

void chain_build(struct task *task)
{
    skink_bytes constants = program_constants(task->host->program);
    int64_t *no_timestamps = ARENA_NEW(&task->arena, int64_t, BATCH_RECORDS_MAX);
    struct error error;

    for (size_t i = 0; i < BATCH_RECORDS_MAX; i++)
        no_timestamps[i] = SKINK_NO_TIMESTAMP;
    task->no_timestamps = no_timestamps;
    task->constants = (struct lasting){constants.ptr, constants.len, NULL};
    task->wake_ns = NO_DEADLINE;
    if (make_operators(task, &error) != 0 || wire_operators(task, &error) != 0)
        task_fail(task, &error);
    for (size_t i = 0; i < task->operator_count && !task->failed; i++)
        operator_prepare(task->operators[i]);
}

void chain_open(struct task *task)
{
    /* Downstream first, so that each has somewhere to emit to. */
    for (size_t i = task->operator_count; i-- > 0;)
        OPERATOR_CALL(task->operators[i], open, task->operators[i]);

    /* Channels begin without a watermark, so restored ones are sent again. */
    for (struct task_edge *out = task->edges; out < task->edges + task->edge_count && !task->failed;
         out++) {
        struct receiver *receiver = output_receiver(out->output);

        receiver->watermark(receiver, task->operators[out->edge->from_operator]->watermark, false);
    }
}

void chain_free(struct task *task)
{
    for (size_t i = 0; i < task->operator_count; i++) {
        operator_free(task->operators[i]);
        budget_close(task->host->budget, &task->operators[i]->account);
    }
    budget_close(task->host->budget, &task->account);
    for (size_t i = 0; i < task->edge_count; i++)
        if (task->edges[i].output != NULL)
            output_free(task->edges[i].output);
    input_gate_free(task->gate);
    quarantine_free(task->quarantine);
    buffer_free(&task->splits.slots);
    arena_free(&task->arena);
}
