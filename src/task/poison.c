#include "task/poison.h"

#include "task/task.h"

/* Takes a block that came from malloc. */
static void quarantine(struct task *task, void *block)
{
    struct quarantine *held = task->quarantine;

    if (held == NULL)
        held = task->quarantine = ARENA_NEW(&task->arena, struct quarantine, 1);
    free(held->blocks[held->next]);
    held->blocks[held->next] = block;
    held->next = (held->next + 1) % POISON_QUARANTINE;
}

void poison_deliver(const struct op_input *input, const struct batch *batch,
                    void (*process)(const struct op_input *, const struct batch *))
{
    const skink_type *type = input->type;

    for (size_t i = 0; i < batch->count; i++) {
        const char *record = batch->records + i * type->value_size;
        char *copy = record_clone(type, record);

        process(input, &(struct batch){copy, batch->timestamps + i, 1, NULL});
        memset(copy, POISON_BYTE, type->value_size + slices_size(type, record));
        quarantine(input->op->task, copy);
    }
}

void poison_arena(struct task *task, struct arena *arena)
{
    if (arena->used > 0) {
        memset(arena->base, POISON_BYTE, arena->used);
        quarantine(task, arena_take_newest_chunk(arena));
    }
}

void quarantine_free(struct quarantine *quarantine)
{
    for (size_t i = 0; quarantine != NULL && i < POISON_QUARANTINE; i++)
        free(quarantine->blocks[i]);
}
