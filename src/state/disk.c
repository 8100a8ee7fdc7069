#include "state/disk.h"

void disk_fail(struct disk *disk, struct error *error)
{
    if (disk->has_failed)
        return;
    disk->has_failed = true;
    error_prefix(error, "cannot keep its state in \"%s\"", disk->parent);
    if (error->code != ERROR_LIMIT) {
        /* The disk may get room again, and another TaskManager has its own. */
        error->retry = RETRY_ALWAYS;
        error_hint(error, "state.backend.rocksdb.localdir chooses that folder.");
    }
    disk->failed(disk->arg, error);
}

static bool is_open(const struct disk *disk)
{
    return disk->store != NULL && !disk->has_failed;
}

static bool open_if_need_be(struct disk *disk)
{
    struct error error;

    if (disk->store != NULL || disk->has_failed)
        return is_open(disk);
    if (scratch_make(&disk->folder, disk->parent, &error) == 0)
        disk->store = disk->ops->open(disk->folder.path, disk->memory, &error);
    if (disk->store == NULL)
        disk_fail(disk, &error);
    return is_open(disk);
}

void disk_close(struct disk *disk)
{
    if (disk->store != NULL)
        disk->ops->close(disk->store);
    scratch_remove(&disk->folder);
}

void disk_put(struct disk *disk, skink_bytes key, skink_bytes value)
{
    struct error error;

    if (open_if_need_be(disk) && disk->ops->put(disk->store, key, value, &error) != 0)
        disk_fail(disk, &error);
}

void disk_remove(struct disk *disk, skink_bytes key)
{
    struct error error;

    if (is_open(disk) && disk->ops->remove(disk->store, key, &error) != 0)
        disk_fail(disk, &error);
}

void disk_remove_space(struct disk *disk, enum disk_space space)
{
    const uint8_t first = (uint8_t)space, end = first + 1;
    const struct store_range range = {bytes_of(&first, 1), bytes_of(&end, 1)};
    struct error error;

    if (is_open(disk) && disk->ops->remove_range(disk->store, range, &error) != 0)
        disk_fail(disk, &error);
}

void disk_get(struct disk *disk, const skink_bytes *keys, size_t count, store_found_fn *found,
              void *arg)
{
    struct error error;

    if (is_open(disk) && disk->ops->get(disk->store, keys, count, found, arg, &error) != 0)
        disk_fail(disk, &error);
}

struct store_cursor *disk_scan(struct disk *disk, struct store_range range)
{
    struct store_cursor *cursor;
    struct error error;

    if (!is_open(disk))
        return NULL;
    cursor = disk->ops->scan(disk->store, range, &error);
    if (cursor == NULL)
        disk_fail(disk, &error);
    return cursor;
}

bool disk_next(struct disk *disk, struct store_cursor *cursor, skink_bytes *key, skink_bytes *value)
{
    struct error error;
    int found = cursor != NULL && is_open(disk) ? disk->ops->next(cursor, key, value, &error) : 0;

    if (found < 0)
        disk_fail(disk, &error);
    return found > 0;
}

void disk_end_scan(struct disk *disk, struct store_cursor *cursor)
{
    if (cursor != NULL)
        disk->ops->end_scan(cursor);
}

/* Words are big-endian, so that neighbouring numbers share a block. */
void disk_key_append(struct buffer *out, enum key_form form, const struct key_entry *entry)
{
    const struct disk_group_key group = disk_group_key(entry->key_group);

    buffer_append(out, &group, sizeof group);
    if (form == KEY_WORD) {
        BUFFER_PUSH(out, uint64_t, htobe64(le64toh(entry->key[0])));
    } else {
        skink_bytes bytes = key_bytes(key_entry_key(entry));

        buffer_append(out, bytes.ptr, bytes.len);
    }
}

struct key disk_key_read(skink_bytes stored, enum key_form form)
{
    const size_t skipped = sizeof(struct disk_group_key);
    uint64_t word;

    if (form != KEY_WORD)
        return key_of_bytes(bytes_of(stored.ptr + skipped, stored.len - skipped));
    memcpy(&word, stored.ptr + skipped, sizeof word);
    return (struct key){htole64(be64toh(word)), 0};
}
