#include "task/holding.h"

#include "record/schema.h"
#include "task/weighing.h"

/* A held item is its timestamp, and then the record. */
struct held {
    const int64_t *item;
    const struct op_input *input;
};

static bool waits_for_broadcast(const struct op_input *input)
{
    const graph_inputs inputs = input->op->spec->inputs;

    return inputs.len == 2 && inputs.items[1 - input->index].broadcast &&
           !inputs.items[input->index].broadcast;
}

void holding_prepare(struct op *op)
{
    struct arena *types = &op->backend.types;

    for (size_t i = 0; op->task->host->graph->batch_mode && i < op->spec->inputs.len; i++) {
        struct op_input *input = &op->inputs[i];

        if (input->key.type != NULL || waits_for_broadcast(input))
            input->held = backend_declare(&op->backend, i == 0 ? "held input" : "held second input",
                                          input->key.type != NULL ? SCOPE_POOLED : SCOPE_WHOLE,
                                          type_list_of(type_stamped(input->type, types), types));
    }
}

static void keep_own_keys(const struct op_input *input)
{
    const struct task *task = input->op->task;
    const struct slice all = state_list(input->held);
    size_t size = input->held->type->item->value_size;
    struct key_scratch scratch = {0};
    struct buffer kept = {0};

    for (size_t i = 0; i < all.count; i++) {
        const int64_t *item = list_item(&all, size, i);
        struct key key;
        uint64_t hash;

        keys_extract(&input->key, item + 1, input->type->value_size, 1, &key, &scratch);
        keys_hash(input->key.form, &key, 1, &hash);
        if (key_groups_hold(input->op->backend.groups,
                            key_group_of(hash, task->host->graph->key_groups)))
            buffer_append(&kept, item, size);
    }
    backend_list_set(&input->op->backend, input->held, kept.data, kept.size / size);
    key_scratch_free(&scratch);
    buffer_free(&kept);
}

void holding_restore(struct op *op)
{
    for (size_t i = 0; op->rescaled && i < OPERATOR_INPUTS_MAX; i++)
        if (op->inputs[i].held != NULL && op->inputs[i].key.type != NULL)
            keep_own_keys(&op->inputs[i]);
}

bool holding_takes(const struct op_input *input, const struct batch *batch)
{
    struct pool *pool = &input->op->backend.pool;
    struct slice *list = state_edit(input->held, input->held->own);

    if (list->count == 0 && batch->timestamps[0] == SKINK_NO_TIMESTAMP &&
        !waits_for_broadcast(input))
        return false;
    for (size_t i = 0; i < batch->count; i++) {
        int64_t *item = owned_insert(pool, list, input->held->type->item->value_size, list->count);

        *item = batch->timestamps[i];
        owned_copy(pool, input->type, item + 1, batch->records + i * input->type->value_size);
    }
    pool_collect(pool);
    return true;
}

/* Equal times keep their order: by input, and within one by address. */
static int compare_held(const void *a, const void *b)
{
    const struct held *x = a, *y = b;

    if (x->input->key.type != NULL && *x->item != *y->item)
        return *x->item < *y->item ? -1 : 1;
    if (x->input != y->input)
        return x->input < y->input ? -1 : 1;
    return (x->item > y->item) - (x->item < y->item);
}

static void deliver_all(const struct held *all, size_t count, holding_deliver_fn *deliver)
{
    struct task *task = all->input->op->task;
    int64_t timestamps[BATCH_RECORDS_MAX];
    struct buffer records = {0};

    for (size_t done = 0, taken; done < count && !task_is_over(task); done += taken) {
        const struct op_input *input = all[done].input;

        records.size = 0;
        for (taken = 0;
             taken < task->capacity && done + taken < count && all[done + taken].input == input;
             taken++) {
            timestamps[taken] = *all[done + taken].item;
            buffer_append(&records, all[done + taken].item + 1, input->type->value_size);
        }
        deliver(input,
                &(struct batch){(const char *)records.data, timestamps, taken, &task->constants});
        task_weigh(task);
    }
    buffer_free(&records);
}

void holding_release(struct op *op, holding_deliver_fn *deliver)
{
    struct buffer all = {0};

    for (const struct op_input *input = op->inputs; input < op->inputs + OPERATOR_INPUTS_MAX;
         input++) {
        struct slice list = input->held != NULL ? state_list(input->held) : (struct slice){0};

        for (size_t i = 0; i < list.count; i++)
            BUFFER_PUSH(&all, struct held, list_item(&list, input->held->type->item->value_size, i),
                        input);
    }
    if (all.size == 0)
        return;
    op->buffered += all.size;
    qsort(all.data, BUFFER_COUNT(&all, struct held), sizeof(struct held), compare_held);
    deliver_all(BUFFER_ITEMS(&all, struct held), BUFFER_COUNT(&all, struct held), deliver);
    op->buffered -= all.size;
    buffer_free(&all);
    for (size_t i = 0; i < OPERATOR_INPUTS_MAX; i++)
        if (op->inputs[i].held != NULL)
            backend_list_set(&op->backend, op->inputs[i].held, NULL, 0);
}
