#include "state/backend.h"

#include "record/slices.h"

struct state *backend_declare(struct backend *backend, const char *name, int64_t kind,
                              const skink_type *type)
{
    struct state *state = &backend->states[backend->state_count];

    CHECK(backend->state_count < BACKEND_STATES_MAX);
    *state = (struct state){.name = name, .kind = kind, .type = type};
    if (kind != SKINK_STATE_OPERATOR_LIST)
        state->bit = (uint16_t)(1U << backend->state_count);
    backend->state_count++;
    return state;
}

static size_t block_offset(const struct state *state)
{
    return state->offset + align_up(state->type->value_size, sizeof(void *));
}

static void **block_of(const struct state *state, struct key_entry *entry)
{
    return (void **)((char *)entry + block_offset(state));
}

void backend_open(struct backend *backend, const struct key_selector *key, uint32_t key_groups,
                  size_t capacity)
{
    size_t size;

    if (key == NULL)
        return;
    size = key_table_payload_offset(key->form);
    for (struct state *state = backend->states; state < backend->states + backend->state_count;
         state++) {
        if (state->bit == 0)
            continue;
        state->offset = size;
        size = block_offset(state) + (state->type->flat ? 0 : sizeof(void *));
    }
    key_table_init(&backend->table, key->form, size, key_groups);
    backend->key = key;
    backend->capacity = capacity;
    backend->entries = NEW_ARRAY(struct key_entry *, capacity);
    backend->keys = NEW_ARRAY(struct key, capacity);
    backend->hashes = NEW_ARRAY(uint64_t, capacity);
}

void backend_free(struct backend *backend)
{
    backend_release(backend);
    for (struct state *state = backend->states; state < backend->states + backend->state_count;
         state++) {
        for (uint32_t i = state->bit != 0 && !state->type->flat ? backend->table.numbered : 0;
             i > 0; i--)
            free(*block_of(state, key_table_entry(&backend->table, i)));
        for (size_t i = 0; state->bit == 0 && i < BUFFER_COUNT(&state->blocks, void *); i++)
            free(BUFFER_ITEMS(&state->blocks, void *)[i]);
        buffer_free(&state->items);
        buffer_free(&state->blocks);
    }
    key_table_free(&backend->table);
    free(backend->entries);
    free(backend->keys);
    free(backend->hashes);
    buffer_free(&backend->key_scratch);
    buffer_free(&backend->maybe_empty);
    buffer_free(&backend->garbage);
}

void backend_select_keys(struct backend *backend, size_t count)
{
    CHECK(count <= backend->capacity);
    key_table_find(&backend->table, backend->keys, count, backend->hashes, backend->entries,
                   &backend->maybe_empty);
}

void backend_select(struct backend *backend, const void *records, size_t record_size, size_t count)
{
    keys_extract(backend->key, records, record_size, count, backend->keys, &backend->key_scratch);
    backend_select_keys(backend, count);
}

void backend_release(struct backend *backend)
{
    for (size_t i = 0; i < BUFFER_COUNT(&backend->maybe_empty, struct key_entry *); i++) {
        struct key_entry *entry = BUFFER_ITEMS(&backend->maybe_empty, struct key_entry *)[i];

        if (entry->present == 0 && entry->key_group != KEY_ENTRY_FREE)
            key_table_remove(&backend->table, entry);
    }
    for (size_t i = 0; i < BUFFER_COUNT(&backend->garbage, void *); i++)
        free(BUFFER_ITEMS(&backend->garbage, void *)[i]);
    backend->maybe_empty.size = backend->garbage.size = 0;
}

static void discard(struct backend *backend, void *block)
{
    if (block != NULL)
        BUFFER_PUSH(&backend->garbage, void *, block);
}

/* Gives the value slices of its own, in one block. */
static void *own_slices(const skink_type *type, void *value)
{
    char *block = xmalloc(slices_size(type, value));

    slices_move(type, value, block);
    return block;
}

void backend_put(struct backend *backend, const struct state *state, struct key_entry *entry,
                 const void *value)
{
    void *slot = state_value(state, entry);

    entry->present |= state->bit;
    memmove(slot, value, state->type->value_size);
    if (!state->type->flat) {
        discard(backend, *block_of(state, entry));
        *block_of(state, entry) = own_slices(state->type, slot);
    }
}

void backend_clear(struct backend *backend, const struct state *state, struct key_entry *entry)
{
    if (!state_is_present(state, entry))
        return;
    memset(state_value(state, entry), 0, state->type->value_size);
    if (!state->type->flat) {
        discard(backend, *block_of(state, entry));
        *block_of(state, entry) = NULL;
    }
    entry->present &= (uint16_t)~state->bit;
    if (entry->present == 0)
        BUFFER_PUSH(&backend->maybe_empty, struct key_entry *, entry);
}

void backend_list_add(struct backend *backend, struct state *state, const void *value)
{
    size_t size = state->type->value_size;
    struct buffer *items = &state->items;

    if (items->capacity - items->size <= size) {
        struct buffer larger = {0};

        buffer_reserve(&larger, 2 * (items->size + size));
        buffer_append(&larger, items->data, items->size);
        discard(backend, items->data);
        *items = larger;
    }
    buffer_append(items, value, size);
    if (!state->type->flat)
        BUFFER_PUSH(&state->blocks, void *,
                    own_slices(state->type, items->data + items->size - size));
}

void backend_list_clear(struct backend *backend, struct state *state)
{
    buffer_append(&backend->garbage, state->blocks.data, state->blocks.size);
    state->blocks.size = 0;
    discard(backend, state->items.data);
    state->items = (struct buffer){0};
}
