#include "state/store.h"

#include "record/slices.h"

struct state *store_declare(struct store *store, const char *name, int64_t kind,
                            const skink_type *type)
{
    struct state *state = &store->states[store->state_count];

    CHECK(store->state_count < STORE_STATES_MAX);
    *state = (struct state){.name = name, .kind = kind, .type = type};
    if (kind != SKINK_STATE_OPERATOR_LIST)
        state->bit = (uint16_t)(1U << store->state_count);
    store->state_count++;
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

void store_open(struct store *store, const struct key_selector *key, uint32_t key_groups,
                size_t capacity)
{
    size_t size;

    if (key == NULL)
        return;
    size = key_table_payload_offset(key->form);
    for (struct state *state = store->states; state < store->states + store->state_count; state++) {
        if (state->bit == 0)
            continue;
        state->offset = size;
        size = block_offset(state) + (state->type->flat ? 0 : sizeof(void *));
    }
    key_table_init(&store->table, key->form, size, key_groups);
    store->key = key;
    store->capacity = capacity;
    store->entries = NEW_ARRAY(struct key_entry *, capacity);
    store->keys = NEW_ARRAY(struct key, capacity);
    store->hashes = NEW_ARRAY(uint64_t, capacity);
}

void store_free(struct store *store)
{
    store_release(store);
    for (struct state *state = store->states; state < store->states + store->state_count; state++) {
        for (uint32_t i = state->bit != 0 && !state->type->flat ? store->table.numbered : 0; i > 0;
             i--)
            free(*block_of(state, key_table_entry(&store->table, i)));
        for (size_t i = 0; state->bit == 0 && i < BUFFER_COUNT(&state->blocks, void *); i++)
            free(BUFFER_ITEMS(&state->blocks, void *)[i]);
        buffer_free(&state->items);
        buffer_free(&state->blocks);
    }
    key_table_free(&store->table);
    free(store->entries);
    free(store->keys);
    free(store->hashes);
    buffer_free(&store->key_scratch);
    buffer_free(&store->maybe_empty);
    buffer_free(&store->garbage);
}

void store_select_keys(struct store *store, size_t count)
{
    CHECK(count <= store->capacity);
    key_table_find(&store->table, store->keys, count, store->hashes, store->entries,
                   &store->maybe_empty);
}

void store_select(struct store *store, const void *records, size_t record_size, size_t count)
{
    keys_extract(store->key, records, record_size, count, store->keys, &store->key_scratch);
    store_select_keys(store, count);
}

void store_release(struct store *store)
{
    for (size_t i = 0; i < BUFFER_COUNT(&store->maybe_empty, struct key_entry *); i++) {
        struct key_entry *entry = BUFFER_ITEMS(&store->maybe_empty, struct key_entry *)[i];

        if (entry->present == 0 && entry->key_group != KEY_ENTRY_FREE)
            key_table_remove(&store->table, entry);
    }
    for (size_t i = 0; i < BUFFER_COUNT(&store->garbage, void *); i++)
        free(BUFFER_ITEMS(&store->garbage, void *)[i]);
    store->maybe_empty.size = store->garbage.size = 0;
}

static void discard(struct store *store, void *block)
{
    if (block != NULL)
        BUFFER_PUSH(&store->garbage, void *, block);
}

/* Gives the value slices of its own, in one block. */
static void *own_slices(const skink_type *type, void *value)
{
    char *block = xmalloc(slices_size(type, value));

    slices_move(type, value, block);
    return block;
}

void store_put(struct store *store, const struct state *state, struct key_entry *entry,
               const void *value)
{
    void *slot = state_value(state, entry);

    entry->present |= state->bit;
    memmove(slot, value, state->type->value_size);
    if (!state->type->flat) {
        discard(store, *block_of(state, entry));
        *block_of(state, entry) = own_slices(state->type, slot);
    }
}

void store_clear(struct store *store, const struct state *state, struct key_entry *entry)
{
    if (!state_is_present(state, entry))
        return;
    memset(state_value(state, entry), 0, state->type->value_size);
    if (!state->type->flat) {
        discard(store, *block_of(state, entry));
        *block_of(state, entry) = NULL;
    }
    entry->present &= (uint16_t)~state->bit;
    if (entry->present == 0)
        BUFFER_PUSH(&store->maybe_empty, struct key_entry *, entry);
}

void store_list_add(struct store *store, struct state *state, const void *value)
{
    size_t size = state->type->value_size;
    struct buffer *items = &state->items;

    if (items->capacity - items->size <= size) {
        struct buffer larger = {0};

        buffer_reserve(&larger, 2 * (items->size + size));
        buffer_append(&larger, items->data, items->size);
        discard(store, items->data);
        *items = larger;
    }
    buffer_append(items, value, size);
    if (!state->type->flat)
        BUFFER_PUSH(&state->blocks, void *,
                    own_slices(state->type, items->data + items->size - size));
}

void store_list_clear(struct store *store, struct state *state)
{
    buffer_append(&store->garbage, state->blocks.data, state->blocks.size);
    state->blocks.size = 0;
    discard(store, state->items.data);
    state->items = (struct buffer){0};
}
