#include "state/backend.h"

#include "record/schema.h"
#include "state/cache.h"
#include "state/capture.h"
#include "state/journal.h"
#include "state/owned_map.h"

struct state *backend_declare(struct backend *backend, const char *name, enum state_scope scope,
                              const skink_type *type)
{
    struct state *state = &backend->states[backend->state_count];

    CHECK(backend->state_count < BACKEND_STATES_MAX);
    *state = (struct state){name, scope, type, .bit = (uint16_t)(1U << backend->state_count++)};
    if (scope != SCOPE_KEY) {
        state->offset = sizeof(struct key_entry);
        state->own = arena_zeroed(&backend->types, state->offset + type->value_size);
    }
    return state;
}

void backend_open(struct backend *backend, const struct key_selector *key, uint32_t key_groups,
                  key_group_range groups, size_t capacity)
{
    size_t size;

    backend->batch_most = capacity;
    if (key == NULL)
        return;
    size = key_table_payload_offset(key->form);
    for (size_t i = 0; i < backend->state_count; i++) {
        if (backend->states[i].scope == SCOPE_KEY) {
            backend->states[i].offset = size;
            size += align_up(backend->states[i].type->value_size, sizeof(int64_t));
        }
    }
    key_table_init(&backend->table, key->form, size, key_groups);
    backend->key = key;
    backend->groups = groups;
    backend->block_size = rows_block_size(groups, SIZE_MAX);
    backend->capacity = capacity;
    backend->entries = ARENA_NEW(&backend->types, struct key_entry *, capacity);
    backend->keys = ARENA_NEW(&backend->types, struct key, capacity);
    backend->hashes = ARENA_NEW(&backend->types, uint64_t, capacity);
}

void backend_free(struct backend *backend)
{
    journal_free(&backend->journal, backend->table.key_groups);
    cache_free(backend->cache);
    key_table_free(&backend->table);
    pool_free(&backend->pool);
    arena_free(&backend->types);
    key_scratch_free(&backend->key_scratch);
    buffer_free(&backend->maybe_empty);
}

void backend_touch(struct backend *backend, struct key_entry *entry)
{
    if (backend->capture != NULL)
        capture_entries(backend->capture, &entry, 1);
}

void backend_select_keys_to_read(struct backend *backend, size_t count)
{
    size_t before = backend->table.count;

    key_table_find(&backend->table, backend->keys, count, backend->hashes, backend->entries,
                   &backend->maybe_empty);
    if (backend->cache != NULL)
        cache_fetch(backend, count, backend->table.count - before);
    if (backend->capture != NULL)
        capture_entries(backend->capture, backend->entries, count);
}

static void change_all(struct key_entry *const *entries, size_t count)
{
    for (size_t i = 0; i < count; i++)
        entry_change(entries[i]);
}

void backend_select_to_read(struct backend *backend, const struct key_selector *key,
                            const void *records, size_t record_size, size_t count)
{
    CHECK(count <= backend->capacity);
    keys_extract(key, records, record_size, count, backend->keys, &backend->key_scratch);
    backend_select_keys_to_read(backend, count);
}

void backend_select(struct backend *backend, const struct key_selector *key, const void *records,
                    size_t record_size, size_t count)
{
    backend_select_to_read(backend, key, records, record_size, count);
    change_all(backend->entries, count);
}

void backend_select_keys(struct backend *backend, size_t count)
{
    backend_select_keys_to_read(backend, count);
    change_all(backend->entries, count);
}

/* The list or text that a value begins with, or NULL. */
static const skink_type *leading_slice(const skink_type *type)
{
    while (type->kind == SKINK_TYPE_RECORD && type->count > 0)
        type = type->fields[0].type;
    return type->kind == SKINK_TYPE_LIST || type_is_text(type) ? type : NULL;
}

void backend_prefetch_slices(const struct backend *backend, size_t count)
{
    /* Fewer entries and their slices stay in the cache. */
    enum { ENTRIES_LEAST = 2048 };

    if (backend->table.count < ENTRIES_LEAST)
        return;
    for (const struct state *state = backend->states;
         state < backend->states + backend->state_count; state++) {
        const skink_type *type =
            state->scope == SCOPE_KEY && !state->seldom_used ? leading_slice(state->type) : NULL;
        size_t item_size = type != NULL && type->item != NULL ? type->item->value_size : 1;

        for (size_t i = 0; type != NULL && i < count; i++) {
            if (state->is_map)
                owned_map_prefetch(state_value(state, backend->entries[i]), item_size);
            else
                owned_prefetch(state_value(state, backend->entries[i]), item_size);
        }
    }
}

/* It may be listed again. */
static void note_removal(struct backend *backend, struct key_entry *entry)
{
    if (entry->marks & ENTRY_STORED)
        journal_add(backend, entry);
    entry->marks &= ~(uint32_t)ENTRY_STORED;
    if (backend->cache != NULL)
        cache_forget(backend, entry);
}

void backend_release(struct backend *backend)
{
    struct key_entry **entries = BUFFER_ITEMS(&backend->maybe_empty, struct key_entry *);
    size_t count = BUFFER_COUNT(&backend->maybe_empty, struct key_entry *), empty = 0;

    for (size_t i = 0; i < count; i++) {
        if (entries[i]->present != 0)
            continue;
        note_removal(backend, entries[i]);
        entries[empty++] = entries[i];
    }
    key_table_remove(&backend->table, entries, empty);
    backend->maybe_empty.size = 0;
    pool_collect(&backend->pool);
    if (backend->cache != NULL)
        cache_trim(backend);
}

void backend_drop(struct backend *backend, const struct state *state, struct key_entry *entry)
{
    if (state->is_map)
        owned_map_drop_index(&backend->pool, state_value(state, entry));
    owned_clear(&backend->pool, state->type, state_value(state, entry));
    entry->present &= (uint16_t)~state->bit;
}

void backend_clear(struct backend *backend, const struct state *state, struct key_entry *entry)
{
    if (!state_is_present(state, entry))
        return;
    backend_drop(backend, state, entry);
    entry_change(entry);
    if (entry->present == 0 && state->scope == SCOPE_KEY)
        BUFFER_PUSH(&backend->maybe_empty, struct key_entry *, entry);
}

struct state *backend_declare_list(struct backend *backend, const char *name,
                                   const skink_type *item)
{
    return backend_declare(backend, name, SCOPE_SUBTASK, type_list_of(item, &backend->types));
}

void backend_list_set(struct backend *backend, const struct state *state, const void *items,
                      size_t count)
{
    owned_assign(&backend->pool, state->type, state_edit(state, state->own),
                 &(struct slice){items, count});
    pool_collect(&backend->pool);
}

size_t backend_memory(const struct backend *backend)
{
    size_t bytes =
        pool_memory(&backend->pool) + key_table_memory(&backend->table) + backend->journal.bytes;

    if (backend->cache != NULL && backend->cache->disk.store != NULL)
        bytes += backend->cache->disk.memory;
    return bytes + (backend->capture != NULL ? capture_memory(backend->capture) : 0);
}

size_t backend_key_count(const struct backend *backend)
{
    return backend->table.count + (backend->cache != NULL ? backend->cache->uncached : 0);
}
