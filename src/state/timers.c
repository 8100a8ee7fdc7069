#include "state/timers.h"

#include <sys/param.h>

#include "state/cache.h"

enum { READ_AHEAD_BYTES_MOST = 64 << 10 };

/*
 * With a cache, the `entry` of an item in the queue leads to one of these, which the entry's key in
 * the store follows. A row of the store is a run of them.
 */
struct kept_item {
    int64_t detail;
    uint32_t key_size;
} __attribute__((packed));

/* Up to TIMERS_AT_ONCE items of one time. */
struct timer_row {
    int64_t time;
    uint64_t number;
    skink_bytes items;
};

/* In the store's order. */
struct row_key {
    uint8_t space;
    uint64_t time, number;
} __attribute__((packed));

#define SIGN_BIT (UINT64_C(1) << 63)

static struct row_key key_of_row(const struct timers *timers, int64_t time, uint64_t number)
{
    return (struct row_key){(uint8_t)(SPACE_TIMERS + timers->clock),
                            htobe64((uint64_t)time ^ SIGN_BIT), htobe64(number)};
}

static size_t size_of_item(const void *item)
{
    return sizeof(struct kept_item) + ((const struct kept_item *)item)->key_size;
}

/* NULL if none is spilled. */
static struct timer_row *first_row(const struct timers *timers)
{
    if (timers->rows_taken == BUFFER_COUNT(&timers->rows, struct timer_row))
        return NULL;
    return &BUFFER_ITEMS(&timers->rows, struct timer_row)[timers->rows_taken];
}

/* ---- To the store and back ---- */

/* The store has no row before `time`. Starting there skips what earlier removals have left. */
static void read_ahead(struct timers *timers, int64_t time, uint64_t number)
{
    struct cache *cache = timers->backend->cache;
    const struct row_key first = key_of_row(timers, time, number);
    const uint8_t end = first.space + 1;
    struct store_cursor *cursor = NULL;
    size_t room = MIN(cache->timer_limit / 8, READ_AHEAD_BYTES_MOST), read = 0;
    skink_bytes key, items;

    timers->rows.size = timers->rows_taken = 0;
    arena_reset(&timers->row_bytes);
    if (timers->spilled > 0)
        cursor = disk_scan(&cache->disk,
                           (struct store_range){bytes_of(&first, sizeof first), bytes_of(&end, 1)});
    while (read <= room && disk_next(&cache->disk, cursor, &key, &items)) {
        const struct row_key *found = (const void *)key.ptr;

        BUFFER_PUSH(&timers->rows, struct timer_row, (int64_t)(be64toh(found->time) ^ SIGN_BIT),
                    be64toh(found->number),
                    bytes_of(arena_copy(&timers->row_bytes, items.ptr, items.len), items.len));
        read += sizeof(struct timer_row) + items.len;
        disk_remove(&cache->disk, key);
    }
    disk_end_scan(&cache->disk, cursor);
}

static void put_row(struct timers *timers, const struct timer_row *row)
{
    const struct row_key key = key_of_row(timers, row->time, row->number);

    disk_put(&timers->backend->cache->disk, bytes_of(&key, sizeof key), row->items);
}

static void spill(struct timers *timers)
{
    struct buffer items = {0};
    struct due_timers due;
    int64_t earliest = 0;

    timers_peek(timers, &earliest);
    for (; first_row(timers) != NULL; timers->rows_taken++)
        put_row(timers, first_row(timers));
    while (timer_queue_take(&timers->queue, INT64_MAX, TIMERS_AT_ONCE, &due)) {
        items.size = 0;
        for (size_t i = 0; i < due.count; i++)
            buffer_append(&items, due.items[i].entry, size_of_item(due.items[i].entry));
        put_row(timers, &(struct timer_row){due.time, timers->rows_made++, buffer_bytes(&items)});
        timers->spilled += due.count;
    }
    buffer_free(&items);
    timer_queue_free(&timers->queue);
    pool_free(&timers->keys);
    read_ahead(timers, earliest, 0);
}

void timers_add_by_key(struct timers *timers, int64_t time, struct timer_item item)
{
    struct cache *cache = timers->backend->cache;
    void *kept;

    cache->keys.size = 0;
    disk_key_append(&cache->keys, timers->backend->table.form, item.entry);
    kept = pool_take(&timers->keys, sizeof(struct kept_item) + cache->keys.size);
    *(struct kept_item *)kept = (struct kept_item){item.detail, (uint32_t)cache->keys.size};
    memcpy((struct kept_item *)kept + 1, cache->keys.data, cache->keys.size);
    timer_queue_add(&timers->queue, time, (struct timer_item){kept, 0});
    if (timer_queue_memory(&timers->queue) + timers->keys.taken > cache->timer_limit)
        spill(timers);
}

/* ---- Taking ---- */

static bool spilled_come_first(const struct timers *timers)
{
    int64_t queued;

    return first_row(timers) != NULL &&
           (!timer_queue_peek(&timers->queue, &queued) || first_row(timers)->time <= queued);
}

bool timers_peek(const struct timers *timers, int64_t *time)
{
    if (!spilled_come_first(timers))
        return timer_queue_peek(&timers->queue, time);
    *time = first_row(timers)->time;
    return true;
}

/* Turns kept items into the operator's. */
static void select_entries(struct backend *backend, const void *const *items,
                           struct due_timers *due)
{
    for (size_t i = 0; i < due->count; i++) {
        const struct kept_item *kept = items[i];

        due->items[i].detail = kept->detail;
        backend->keys[i] = disk_key_read(bytes_of(kept + 1, kept->key_size), backend->table.form);
    }
    backend_select_keys(backend, due->count);
    for (size_t i = 0; i < due->count; i++)
        due->items[i].entry = backend->entries[i];
}

static bool take_spilled(struct timers *timers, int64_t limit, size_t most, struct due_timers *due)
{
    struct timer_row *row = first_row(timers);
    const void *items[TIMERS_AT_ONCE];

    if (row->time > limit)
        return false;
    due->time = row->time;
    for (due->count = 0; due->count < most && row->items.len > 0; due->count++) {
        size_t size = size_of_item(row->items.ptr);

        items[due->count] = row->items.ptr;
        row->items = bytes_of(row->items.ptr + size, row->items.len - size);
    }
    timers->spilled -= due->count;
    select_entries(timers->backend, items, due);
    timers->rows_taken += row->items.len == 0;
    if (first_row(timers) == NULL)
        read_ahead(timers, row->time, row->number);
    return true;
}

static bool take_by_key(struct timers *timers, int64_t limit, struct due_timers *due)
{
    size_t most = MIN(timers->backend->batch_most, TIMERS_AT_ONCE);
    const void *items[TIMERS_AT_ONCE];

    if (spilled_come_first(timers))
        return take_spilled(timers, limit, most, due);
    if (!timer_queue_take(&timers->queue, limit, most, due))
        return false;
    for (size_t i = 0; i < due->count; i++) {
        items[i] = due->items[i].entry;
        pool_discard(&timers->keys, items[i], size_of_item(items[i]));
    }
    select_entries(timers->backend, items, due);
    pool_collect(&timers->keys);
    return true;
}

bool timers_take(struct timers *timers, int64_t limit, struct due_timers *due)
{
    if (timers->backend->cache != NULL)
        return take_by_key(timers, limit, due);
    if (!timer_queue_take(&timers->queue, limit, TIMERS_AT_ONCE, due))
        return false;
    for (size_t i = 0; i < due->count; i++) {
        backend_touch(timers->backend, due->items[i].entry);
        entry_change(due->items[i].entry);
    }
    return true;
}

size_t timers_memory(const struct timers *timers)
{
    return timer_queue_memory(&timers->queue) + pool_memory(&timers->keys) + timers->rows.size +
           timers->row_bytes.retired + timers->row_bytes.used;
}

void timers_clear(struct timers *timers)
{
    if (timers->spilled > 0)
        disk_remove_space(&timers->backend->cache->disk, SPACE_TIMERS + timers->clock);
    timers_free(timers);
}

void timers_free(struct timers *timers)
{
    timer_queue_free(&timers->queue);
    pool_free(&timers->keys);
    buffer_free(&timers->rows);
    arena_free(&timers->row_bytes);
    timers->spilled = timers->rows_taken = 0;
}
