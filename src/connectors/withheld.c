#include "connectors/withheld.h"

#include "base/clock.h"
#include "task/task.h"

enum { PORTIONS_HELD_MOST = 3 };

/* A drain begins no checkpoint before all input is through, so nothing may wait for one then. */
void withheld_regulate(struct withheld *self, struct op *op, size_t committing_bytes)
{
    struct task *task = op->task;
    bool is_brimming = self->unsealed_bytes + self->sealed_bytes + committing_bytes >=
                       PORTIONS_HELD_MOST * self->portion_bytes;

    op->full = is_brimming && !task->aligning && !task->draining;
    if (!is_brimming && self->unsealed_bytes < self->portion_bytes)
        return;
    if (task->now_ns >= self->ask_ns) {
        if (self->unsealed_bytes >= self->portion_bytes || committing_bytes == 0)
            task_want_checkpoint(task);
        self->ask_ns = task->now_ns + NS_PER_SECOND;
    }
    operator_wake_at(op, self->ask_ns);
}

void withheld_seal(struct withheld *self, const struct op *op)
{
    self->sealed_bytes += self->unsealed_bytes;
    self->unsealed_bytes = 0;

    /* If this checkpoint makes no room, another at once would not either. */
    self->ask_ns = self->sealed_bytes >= PORTIONS_HELD_MOST * self->portion_bytes
                       ? op->task->now_ns + NS_PER_SECOND
                       : 0;
}
