#include "task/holding.h"

#include "record/schema.h"
#include "task/weighing.h"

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

/* Held records of one input, on their way out. */
struct delivery {
    struct task *task;
    holding_deliver_fn *deliver;
    const struct op_input *input;
    size_t count;
    int64_t timestamps[BATCH_RECORDS_MAX];
    struct buffer records;
};

static void send_off(struct delivery *delivery)
{
    struct task *task = delivery->task;

    if (delivery->count > 0 && !task_is_over(task)) {
        delivery->deliver(delivery->input,
                          &(struct batch){(const char *)delivery->records.data,
                                          delivery->timestamps, delivery->count, &task->constants});
        task_weigh(task);
    }
    delivery->count = delivery->records.size = 0;
}

/* A held item is its timestamp, and then the record. */
static void load(struct delivery *delivery, const struct op_input *input, const int64_t *item)
{
    size_t size = input->type->value_size;

    if (input != delivery->input || delivery->count == delivery->task->capacity)
        send_off(delivery);
    delivery->input = input;
    delivery->timestamps[delivery->count++] = *item;
    value_copy(buffer_reserve(&delivery->records, size), item + 1, size);
    delivery->records.size += size;
}

/* A timer queue does the sorting. Equal times keep their order: by input, and then by arrival. */
static void deliver_all(struct op *op, holding_deliver_fn *deliver)
{
    struct delivery delivery = {.task = op->task, .deliver = deliver};
    struct timer_queue queue = {0};
    struct due_timers due;
    size_t weight;

    for (size_t index = 0; index < OPERATOR_INPUTS_MAX; index++) {
        const struct op_input *input = &op->inputs[index];
        struct slice list = input->held != NULL ? state_list(input->held) : (struct slice){0};

        for (size_t i = 0; i < list.count; i++) {
            int64_t *item = list_item(&list, input->held->type->item->value_size, i);

            timer_queue_add(&queue, input->key.type != NULL ? *item : 0,
                            (struct timer_item){(void *)item, (int64_t)index});
        }
    }
    weight = timer_queue_memory(&queue);
    op->buffered += weight;
    while (!task_is_over(op->task) && timer_queue_take(&queue, INT64_MAX, TIMERS_AT_ONCE, &due))
        for (size_t i = 0; i < due.count; i++)
            load(&delivery, &op->inputs[due.items[i].detail], (const void *)due.items[i].entry);
    send_off(&delivery);
    op->buffered -= weight;
    timer_queue_free(&queue);
    buffer_free(&delivery.records);
}

void holding_release(struct op *op, holding_deliver_fn *deliver)
{
    if (op->inputs[0].held == NULL && op->inputs[1].held == NULL)
        return;
    deliver_all(op, deliver);
    for (size_t i = 0; i < OPERATOR_INPUTS_MAX; i++)
        if (op->inputs[i].held != NULL && state_list(op->inputs[i].held).count > 0)
            backend_list_set(&op->backend, op->inputs[i].held, NULL, 0);
}
