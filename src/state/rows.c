#include "state/rows.h"

/* Returns by how much the column has grown. */
static size_t append(struct buffer *column, const skink_type *type, const void *value)
{
    size_t before = column->size;

    record_encode(type, value, column);
    return column->size - before;
}

size_t rows_add(struct rows *rows, const struct backend *backend, struct key_entry *entry)
{
    size_t before = rows->size;

    if (backend->table.form == KEY_WORD) {
        rows->size += append(&rows->keys, skink_type_of(int64_t),
                             &(int64_t){(int64_t)le64toh(entry->key[0])});
    } else {
        skink_bytes bytes = key_bytes(key_entry_key(entry));

        rows->size += append(&rows->keys, skink_type_of(skink_bytes), &bytes);
    }
    rows->size += append(&rows->present, skink_type_of(uint32_t), &(uint32_t){entry->present});
    for (unsigned left = entry->present; left != 0; left &= left - 1) {
        const struct state *state = &backend->states[__builtin_ctz(left)];

        rows->size +=
            append(&rows->values[state - backend->states], state->type, state_value(state, entry));
    }
    rows->count++;
    return rows->size - before;
}

void rows_seal(struct rows *rows, const struct backend *backend, uint32_t key_group,
               struct sealed_blocks *out)
{
    skink_bytes columns[BACKEND_STATES_MAX];

    if (rows->count == 0)
        return;
    for (size_t i = 0; i < backend->state_count; i++) {
        columns[i] = buffer_bytes(&rows->values[i]);
        rows->values[i].size = 0;
    }
    sealed_blocks_add(out, &(snapshot_block){key_group,
                                             rows->count,
                                             buffer_bytes(&rows->keys),
                                             buffer_bytes(&rows->present),
                                             {columns, backend->state_count}});
    rows->count = rows->size = rows->keys.size = rows->present.size = 0;
}

void rows_free(struct rows *rows)
{
    if (rows->keys.data == NULL)
        return;
    buffer_free(&rows->keys);
    buffer_free(&rows->present);
    for (size_t i = 0; i < BACKEND_STATES_MAX; i++)
        buffer_free(&rows->values[i]);
    rows->count = rows->size = 0;
}

void rows_free_all(struct rows *all, size_t count)
{
    for (size_t i = 0; all != NULL && i < count; i++)
        rows_free(&all[i]);
    free(all);
}
