#include "state/cache.h"

#include <sys/param.h>

#include "base/limits.h"
#include "state/journal.h"

enum {
    INDEX_BYTES_PER_ENTRY = 32, /* at its sparsest */
    EVICTIONS_AT_ONCE = 64,
    EVICTED_BYTES_MOST = 256 << 10, /* beyond what is needed; it is what a release may cost */
};

void cache_attach_taking(struct backend *backend, struct cache *cache)
{
    CHECK(backend->pool.taken == 0);
    backend->cache = cache;
    backend->pool.returns_all = true;
    backend->block_size = rows_block_size(backend->groups, cache->open_rows);
    backend->journal.is_lost = true;
    cache->threshold = cache->limit;
}

void cache_free(struct cache *cache)
{
    if (cache == NULL)
        return;
    disk_close(&cache->disk);
    buffer_free(&cache->keys);
    buffer_free(&cache->key_list);
    buffer_free(&cache->row);
    arena_free(&cache->decoded);
    free(cache);
}

static skink_bytes key_in_store(struct backend *backend, const struct key_entry *entry)
{
    backend->cache->keys.size = 0;
    disk_key_append(&backend->cache->keys, backend->table.form, entry);
    return buffer_bytes(&backend->cache->keys);
}

/* ---- Fetching ---- */

struct fetch {
    struct backend *backend;
    struct key_entry *const *entries;
};

static int fill_entry(void *arg, size_t index, skink_bytes row, struct error *error)
{
    const struct fetch *fetch = arg;
    struct backend *backend = fetch->backend;
    struct key_entry *entry = fetch->entries[index];

    backend->cache->uncached--;
    entry->marks |= ENTRY_ON_DISK | ENTRY_STORED;
    return row_decode(backend, row, entry, &backend->cache->decoded, error);
}

static void fetch_entries(struct backend *backend, struct key_entry *const *entries, size_t count)
{
    struct cache *cache = backend->cache;
    skink_bytes *keys = (void *)buffer_reserve(&cache->key_list, count * sizeof *keys);
    size_t at = 0;

    cache->keys.size = 0;
    for (size_t i = 0; i < count; i++) {
        size_t before = cache->keys.size;

        disk_key_append(&cache->keys, backend->table.form, entries[i]);
        keys[i].len = cache->keys.size - before;
    }
    for (size_t i = 0; i < count; at += keys[i++].len)
        keys[i].ptr = cache->keys.data + at;
    disk_get(&cache->disk, keys, count, fill_entry, &(struct fetch){backend, entries});
}

void cache_fetch(struct backend *backend, size_t count, size_t made)
{
    struct key_entry *const *entries = backend->entries, *const * new_ones;
    const uint32_t used = ENTRY_USED | backend->cache->batch;

    for (size_t i = 0; i < count; i++)
        entries[i]->marks = (entries[i]->marks & (ENTRY_BATCH_ONE - 1)) | used;
    if (made == 0)
        return;
    new_ones = BUFFER_ITEMS(&backend->maybe_empty, struct key_entry *) +
               BUFFER_COUNT(&backend->maybe_empty, struct key_entry *) - made;
    for (size_t i = 0; backend->key_group_of != NULL && i < made; i++)
        new_ones[i]->key_group = backend->key_group_of(new_ones[i]);
    if (backend->cache->uncached > 0)
        fetch_entries(backend, new_ones, made);
}

/* ---- Writing back ---- */

void cache_forget(struct backend *backend, struct key_entry *entry)
{
    if (entry->marks & ENTRY_ON_DISK)
        disk_remove(&backend->cache->disk, key_in_store(backend, entry));
    entry->marks &= ~(uint32_t)ENTRY_ON_DISK;
}

/* With large rows a whole batch's would not fit. The estimate rises at once, and sinks slowly. */
static void fit_batches(struct backend *backend, size_t row_size)
{
    struct cache *cache = backend->cache;
    size_t room = MAX(cache->limit / 8, MIB);

    cache->row_size = MAX(row_size, cache->row_size - cache->row_size / 16);
    backend->batch_most = MIN(room / cache->row_size + 1, backend->capacity);
}

static void write_back(struct backend *backend, struct key_entry *entry)
{
    struct cache *cache = backend->cache;

    backend_touch(backend, entry);
    if (!(entry->marks & ENTRY_DIRTY))
        return;
    if (backend->gather != NULL)
        backend->gather(backend, entry);
    cache->row.size = 0;
    row_encode(backend, entry, &cache->row);
    disk_put(&cache->disk, key_in_store(backend, entry), buffer_bytes(&cache->row));
    fit_batches(backend, cache->row.size);
    entry->marks = (entry->marks & ~(uint32_t)ENTRY_DIRTY) | ENTRY_ON_DISK;
    if (cache->row.capacity > MIB)
        buffer_free(&cache->row);
}

void cache_write_back(struct backend *backend)
{
    FOR_EACH_ENTRY (&backend->table, entry)
        if (entry->present != 0)
            write_back(backend, entry);
}

/* ---- Evicting ---- */

static size_t weight_of_entries(const struct key_table *table)
{
    return table->count * (table->entry_size + INDEX_BYTES_PER_ENTRY) + table->long_key_bytes;
}

static size_t weight(const struct backend *backend)
{
    return weight_of_entries(&backend->table) + backend->pool.taken;
}

/* Leaves it empty, for the caller to take out of the table. */
static void evict(struct backend *backend, struct key_entry *entry)
{
    write_back(backend, entry);
    if (entry->marks & ENTRY_CHANGED)
        journal_add(backend, entry);
    backend->cache->has_stray_key |= !key_groups_hold(backend->groups, entry->key_group);
    backend->cache->uncached++;
    while (entry->present != 0)
        backend_drop(backend, &backend->states[__builtin_ctz(entry->present)], entry);
    pool_collect(&backend->pool);
}

/* The clock algorithm. It spares the latest batch, so one large key is not read again and again. */
static void evict_down_to(struct backend *backend, size_t target)
{
    struct cache *cache = backend->cache;
    struct key_table *table = &backend->table;
    struct key_entry *evicted[EVICTIONS_AT_ONCE];
    size_t count = 0;

    for (size_t left = 2 * (size_t)table->numbered; left > 0 && weight(backend) > target; left--) {
        struct key_entry *entry;

        cache->hand = cache->hand < table->numbered ? cache->hand + 1 : 1;
        entry = key_table_entry(table, cache->hand);
        if (entry->marks & ENTRY_USED) {
            entry->marks &= ~(uint32_t)ENTRY_USED;
        } else if (entry->present != 0 &&
                   (entry->marks & -(uint32_t)ENTRY_BATCH_ONE) != cache->batch) {
            evict(backend, entry);
            evicted[count++] = entry;
        }
        if (count == EVICTIONS_AT_ONCE) {
            key_table_remove(table, evicted, count);
            count = 0;
        }
    }
    key_table_remove(table, evicted, count);
}

/* A table keeps the room of the most entries that it ever had. When they grow, that is wasted. */
static void renew_table_if_sparse(struct backend *backend)
{
    struct key_table *table = &backend->table;
    const struct key_table old = *table;

    if (backend->capture != NULL ||
        key_table_memory(table) < weight_of_entries(table) + backend->cache->limit / 4 + MIB / 4)
        return;
    FOR_EACH_ENTRY (table, entry)
        if (entry->present != 0)
            evict(backend, entry);
    key_table_free(table);
    key_table_init(table, old.form, old.entry_size, old.key_groups);
    table->new_marks = old.new_marks;
}

void cache_trim(struct backend *backend)
{
    struct cache *cache = backend->cache;
    size_t now = weight(backend);

    if (now > cache->threshold && !cache->is_pinned) {
        evict_down_to(backend, cache->limit - MIN(cache->limit / 16, EVICTED_BYTES_MOST));
        renew_table_if_sparse(backend);
        now = weight(backend);

        /* What cannot be evicted, such as state that is not keyed, must leave some room. */
        cache->threshold = now > cache->limit ? now + cache->limit / 4 : cache->limit;
    } else if (now <= cache->limit) {
        cache->threshold = cache->limit;
    }
    cache->batch += ENTRY_BATCH_ONE;
}
