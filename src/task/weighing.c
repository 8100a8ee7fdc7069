#include "task/weighing.h"

#include "task/checkpointing.h"
#include "task/input_gate.h"

/* Parcels may take one part in this many of a slot's memory. */
enum { PARTS_FOR_PARCELS = 8 };

static void settle(struct task *task, struct account *account, struct charge charge)
{
    struct error error;

    if (account_is_off(account, charge.bytes) &&
        budget_settle(task->host->budget, account, charge, &error) != 0)
        task_fail(task, &error);
}

void operator_weigh(struct op *op)
{
    size_t bytes;

    if (op->task->host->budget == NULL)
        return;
    bytes = backend_memory(&op->backend) + op->buffered;
    for (size_t i = 0; i < CLOCK_COUNT; i++)
        bytes += timers_memory(&op->timers[i]);
    settle(
        op->task, &op->account,
        (struct charge){op->label, op->buffered > bytes / 2 ? "waiting records" : "state", bytes});
}

void task_weigh(struct task *task)
{
    size_t bytes;

    for (size_t i = 0; i < task->operator_count; i++)
        operator_weigh(task->operators[i]);
    if (task->host->budget == NULL || task->operator_count == 0)
        return;
    bytes = task_snapshot_memory(task) + (task->gate != NULL ? input_gate_memory(task->gate) : 0);
    settle(task, &task->account, (struct charge){task->operators[0]->label, "buffers", bytes});
}

size_t task_buffer_allowance(const struct task *task)
{
    const struct task_host *host = task->host;

    if (host->budget == NULL)
        return SIZE_MAX;
    return host->budget->slot_bytes / PARTS_FOR_PARCELS / host->graph->vertices.len;
}
