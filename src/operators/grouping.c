/* A counting sort. */
#include "operators/grouping.h"

#include "task/task.h"

void grouping_init(struct grouping *self, struct op *op)
{
    const enum key_form form = op->inputs[0].key.form;

    self->op = op;
    self->batch_keys = ARENA_NEW(&op->task->arena, struct key, op->task->capacity);
    self->hashes = ARENA_NEW(&op->task->arena, uint64_t, op->task->capacity);
    key_table_init(&self->keys, form, key_table_payload_offset(form) + sizeof(struct tally), 1);
}

void grouping_free(struct grouping *self)
{
    key_table_free(&self->keys);
    key_scratch_free(&self->key_scratch);
    buffer_free(&self->made);
    for (size_t i = 0; i < OPERATOR_INPUTS_MAX; i++) {
        buffer_free(&self->entries[i]);
        buffer_free(&self->sorted[i]);
    }
}

static void count_keys(struct grouping *self, const struct op_input *input, struct slice records)
{
    const size_t size = input->type->value_size, most = self->op->task->capacity;
    const size_t index = input->index;
    struct buffer *all = &self->entries[index];

    for (size_t done = 0; done < records.count; done += most) {
        const size_t count = records.count - done < most ? records.count - done : most;
        struct key_entry **entries =
            (void *)buffer_reserve(all, count * sizeof(struct key_entry *));
        const size_t tally_at = key_table_payload_offset(self->keys.form);

        all->size += count * sizeof(struct key_entry *);
        keys_extract(&input->key, records.items + done * size, size, count, self->batch_keys,
                     &self->key_scratch);
        key_table_find(&self->keys, self->batch_keys, count, self->hashes, entries, &self->made);
        self->made.size = 0;
        for (size_t i = 0; i < count; i++)
            ((struct tally *)((char *)entries[i] + tally_at))->count[index]++;
    }
}

/* Each tally's end starts at its beginning. */
static void share_out_room(struct grouping *self)
{
    uint32_t placed[OPERATOR_INPUTS_MAX] = {0};

    FOR_EACH_ENTRY (&self->keys, entry) {
        struct tally *tally = grouping_tally(self, entry);

        for (size_t i = 0; i < OPERATOR_INPUTS_MAX; i++) {
            tally->end[i] = placed[i];
            placed[i] += tally->count[i];
        }
    }
}

static void place_records(struct grouping *self, size_t input, const struct stretch *stretches,
                          size_t count)
{
    struct key_entry **entries = BUFFER_ITEMS(&self->entries[input], struct key_entry *);
    const size_t size = self->op->inputs[input].type->value_size;
    const size_t tally_at = key_table_payload_offset(self->keys.form);
    uint8_t *sorted = buffer_reserve(
        &self->sorted[input], BUFFER_COUNT(&self->entries[input], struct key_entry *) * size);

    for (size_t s = 0; s < count; s++) {
        const struct slice records = stretches[s].records[input];

        for (size_t i = 0; i < records.count; i++) {
            struct tally *tally = (struct tally *)((char *)*entries++ + tally_at);

            value_copy(sorted + tally->end[input]++ * size, records.items + i * size, size);
        }
    }
    self->entries[input].size = 0;
}

void grouping_sort(struct grouping *self, const struct stretch *stretches, size_t count)
{
    const struct op *op = self->op;

    for (size_t s = 0; s < count; s++) {
        for (size_t i = 0; i < op->spec->inputs.len; i++) {
            const struct slice next =
                s + 1 < count ? stretches[s + 1].records[i] : (struct slice){0};

            prefetch_all(next.items, next.count * op->inputs[i].type->value_size, false);
            count_keys(self, &op->inputs[i], stretches[s].records[i]);
        }
    }
    share_out_room(self);
    for (size_t i = 0; i < op->spec->inputs.len; i++)
        place_records(self, i, stretches, count);
}

size_t grouping_memory(const struct grouping *self)
{
    size_t bytes = key_table_memory(&self->keys);

    for (size_t i = 0; i < OPERATOR_INPUTS_MAX; i++)
        bytes += self->entries[i].capacity + self->sorted[i].capacity;
    return bytes;
}
