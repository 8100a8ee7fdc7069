#include "task/checkpointing.h"

#include "task/metrics.h"

struct commit_chore {
    struct chore chore;
    struct task *task;
    uint64_t checkpoint;
};

static int report_commit(struct chore *chore, struct error *error)
{
    struct commit_chore *self = CONTAINER_OF(chore, struct commit_chore, chore);

    (void)error;
    task_tell(self->task,
              (struct task_news){.kind = TASK_COMMITTED, .checkpoint = self->checkpoint});
    return 0;
}

static void release_commit(struct chore *chore)
{
    free(chore);
}

void task_commit(struct task *task, uint64_t checkpoint)
{
    struct commit_chore chore = {
        {.run = report_commit, .release = release_commit}, task, checkpoint};

    for (size_t i = 0; i < task->operator_count; i++)
        OPERATOR_CALL(task->operators[i], commit, task->operators[i], checkpoint);
    if (task->failed)
        return;
    if (task->ended)
        task_tell_metrics(task);
    background_add(&task->background, xmemdup(&chore, sizeof chore));
}
