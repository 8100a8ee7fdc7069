#include "state/walk.h"

#include "state/cache.h"

struct walk walk_exactly(struct backend *backend)
{
    struct walk walk = {.is_exact = true, .is_on_disk = backend_has_spilled(backend)};

    /* One of the table and the store is to have all keys, and to keep them. */
    if (walk.is_on_disk)
        cache_write_back(backend);
    else if (backend->cache != NULL)
        backend->cache->is_pinned = true;
    return walk;
}

static size_t step_in_table(struct walk *walk, struct backend *backend)
{
    size_t count = 0;

    while (count < backend->capacity && walk->passed < backend->table.numbered) {
        struct key_entry *entry = key_table_entry(&backend->table, ++walk->passed);

        if (entry->present != 0 || !walk->is_exact) {
            backend_touch(backend, entry);
            backend->entries[count++] = entry;
        }
    }
    return count;
}

static size_t step_on_disk(struct walk *walk, struct backend *backend)
{
    const struct disk_group_key start = disk_group_key(0),
                                end = disk_group_key(backend->table.key_groups);
    struct disk *disk = &backend->cache->disk;
    struct store_cursor *cursor;
    skink_bytes key = {0}, row;
    size_t count = 0;

    if (walk->first.size == 0)
        buffer_append(&walk->first, &start, sizeof start);
    cursor = disk_scan(
        disk, (struct store_range){buffer_bytes(&walk->first), bytes_of(&end, sizeof end)});
    walk->keys.size = 0;
    for (; count < backend->batch_most && disk_next(disk, cursor, &key, &row); count++) {
        buffer_append(&walk->keys, key.ptr, key.len);
        backend->hashes[count] = key.len;
    }
    disk_end_scan(disk, cursor);
    if (count == 0)
        return 0;
    for (size_t i = 0, at = 0; i < count; at += key.len, i++) {
        key = bytes_of(walk->keys.data + at, backend->hashes[i]);
        backend->keys[i] = disk_key_read(key, backend->table.form);
    }

    /* The least key after the last. */
    walk->first.size = 0;
    buffer_append(&walk->first, key.ptr, key.len);
    BUFFER_PUSH(&walk->first, uint8_t, 0);
    backend_select_keys_to_read(backend, count);
    return count;
}

size_t walk_step(struct walk *walk, struct backend *backend)
{
    size_t count = walk->is_on_disk ? 0 : step_in_table(walk, backend);

    walk->is_on_disk |= count == 0 && backend_has_spilled(backend);
    return walk->is_on_disk ? step_on_disk(walk, backend) : count;
}

void walk_end(struct walk *walk, struct backend *backend)
{
    if (walk->is_exact && backend->cache != NULL)
        backend->cache->is_pinned = false;
    buffer_free(&walk->keys);
    buffer_free(&walk->first);
    *walk = (struct walk){0};
}
