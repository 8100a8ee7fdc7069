#include "state/rows.h"

#include <sys/param.h>

enum {
    OPEN_BLOCKS_BYTES_MOST = 8 << 20,
    BLOCK_BYTES_LEAST = 1 << 10,
    BLOCK_BYTES_MOST = 64 << 10,
};

/* ---- A row of the store: the bits of its states, and for each its size and its msgpack ---- */

void row_encode(const struct backend *backend, struct key_entry *entry, struct buffer *out)
{
    buffer_append(out, &entry->present, sizeof entry->present);
    for (unsigned left = entry->present; left != 0; left &= left - 1) {
        const struct state *state = &backend->states[__builtin_ctz(left)];
        bool is_last = (left & (left - 1)) == 0;
        size_t at = out->size;

        if (!is_last)
            BUFFER_PUSH(out, uint32_t, 0);
        record_encode(state->type, state_value(state, entry), out);
        if (!is_last)
            memcpy(out->data + at, &(uint32_t){(uint32_t)(out->size - at - sizeof(uint32_t))},
                   sizeof(uint32_t));
    }
}

static skink_bytes cut_bytes(skink_bytes *rest, size_t size)
{
    const skink_bytes front = {rest->ptr, size};

    CHECK(size <= rest->len);
    *rest = bytes_of(rest->ptr + size, rest->len - size);
    return front;
}

static uint16_t cut_present(skink_bytes *row)
{
    uint16_t present;

    memcpy(&present, cut_bytes(row, sizeof present).ptr, sizeof present);
    return present;
}

/* `left` has the bits of this state and of those after it. The last needs no size. */
static skink_bytes cut_value(skink_bytes *row, unsigned left)
{
    uint32_t size = (uint32_t)row->len;

    if ((left & (left - 1)) != 0)
        memcpy(&size, cut_bytes(row, sizeof size).ptr, sizeof size);
    return cut_bytes(row, size);
}

int row_decode(struct backend *backend, skink_bytes row, struct key_entry *entry,
               struct arena *scratch, struct error *error)
{
    for (unsigned left = cut_present(&row); left != 0; left &= left - 1) {
        const struct state *state = &backend->states[__builtin_ctz(left)];
        void *value = state_value(state, entry);

        if (record_decode(state->type, cut_value(&row, left), scratch, value, error) != 0) {
            memset(value, 0, state->type->value_size);
            return -1;
        }
        if (!state->type->flat) {
            owned_adopt_slices(&backend->pool, state->type, value);
            arena_reset(scratch);
        }
        entry->present |= state->bit;
    }
    return 0;
}

/* ---- Columns ---- */

static void append(struct rows *rows, struct buffer *column, const skink_type *type,
                   const void *value)
{
    size_t before = column->size;

    record_encode(type, value, column);
    rows->size += column->size - before;
}

/* Of a word, only the first half of the key is read. */
static inline void begin_row(struct rows *rows, enum key_form form, const struct key *key,
                             uint32_t present)
{
    if (form == KEY_WORD) {
        int64_t word;

        memcpy(&word, key, sizeof word);
        append(rows, &rows->keys, skink_type_of(int64_t),
               &(int64_t){(int64_t)le64toh((uint64_t)word)});
    } else {
        skink_bytes bytes = key_bytes(key);

        append(rows, &rows->keys, skink_type_of(skink_bytes), &bytes);
    }
    append(rows, &rows->present, skink_type_of(uint32_t), &present);
    rows->count++;
}

size_t rows_add(struct rows *rows, const struct backend *backend, struct key_entry *entry)
{
    size_t before = rows->size;

    begin_row(rows, backend->table.form, key_entry_key(entry), entry->present);
    for (unsigned left = entry->present; left != 0; left &= left - 1) {
        const struct state *state = &backend->states[__builtin_ctz(left)];

        append(rows, &rows->values[state - backend->states], state->type,
               state_value(state, entry));
    }
    return rows->size - before;
}

void rows_add_encoded(struct rows *rows, const struct backend *backend, const struct key *key,
                      skink_bytes row)
{
    unsigned left = cut_present(&row);

    begin_row(rows, backend->table.form, key, left);
    for (; left != 0; left &= left - 1) {
        skink_bytes value = cut_value(&row, left);

        buffer_append(&rows->values[__builtin_ctz(left)], value.ptr, value.len);
        rows->size += value.len;
    }
}

snapshot_block rows_take(struct rows *rows, const struct backend *backend, uint32_t key_group,
                         skink_bytes columns[BACKEND_STATES_MAX])
{
    const snapshot_block block = {key_group,
                                  rows->count,
                                  buffer_bytes(&rows->keys),
                                  buffer_bytes(&rows->present),
                                  {columns, backend->state_count}};

    for (size_t i = 0; i < backend->state_count; i++) {
        columns[i] = buffer_bytes(&rows->values[i]);
        rows->values[i].size = 0;
    }
    rows->count = rows->size = rows->keys.size = rows->present.size = 0;
    return block;
}

void rows_trim(struct rows *rows, const struct backend *backend)
{
    for (size_t i = 0; i < backend->state_count; i++)
        if (rows->values[i].capacity > 4 * backend->block_size)
            buffer_free(&rows->values[i]);
}

void rows_seal(struct rows *rows, const struct backend *backend, uint32_t key_group,
               struct sealed_blocks *out)
{
    skink_bytes columns[BACKEND_STATES_MAX];
    const snapshot_block block = rows_take(rows, backend, key_group, columns);

    if (block.count > 0)
        sealed_blocks_add(out, &block);
}

size_t rows_block_size(key_group_range groups, size_t bytes_in_all)
{
    size_t share = MIN(bytes_in_all, OPEN_BLOCKS_BYTES_MOST) / (groups.end - groups.first);

    return MIN(MAX(share, BLOCK_BYTES_LEAST), BLOCK_BYTES_MOST);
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
