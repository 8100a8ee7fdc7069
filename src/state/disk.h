/*
 * A backend's place on the local disk: its store, which is opened when something is first put in
 * it, and how keys are laid out there. Nothing here returns an error. The first is handed to
 * `failed`, which has to end the task; after it the store seems empty and takes nothing.
 */
#ifndef SKINK_STATE_DISK_H
#define SKINK_STATE_DISK_H

#include "config/scratch.h"
#include "state/key_table.h"
#include "state/store.h"

/* Each of the store's keys begins with one of these. */
enum disk_space {
    SPACE_ENTRIES, /* then a key group and a key */
    SPACE_TIMERS,  /* plus the clock */
};

/* Whoever makes one sets the first group of members. */
struct disk {
    const struct store_ops *ops;
    const char *parent; /* of its folder */
    size_t memory;      /* for the store */
    void (*failed)(void *arg, const struct error *error);
    void *arg;

    struct scratch folder;
    struct store *store;
    bool has_failed;
};

void disk_fail(struct disk *disk, struct error *error);
void disk_close(struct disk *disk);

/* As in store.h. A cursor may be NULL, and is then at its end. */
void disk_put(struct disk *disk, skink_bytes key, skink_bytes value);
void disk_remove(struct disk *disk, skink_bytes key);
void disk_remove_space(struct disk *disk, enum disk_space space);
void disk_get(struct disk *disk, const skink_bytes *keys, size_t count, store_found_fn *found,
              void *arg);
struct store_cursor *disk_scan(struct disk *disk, struct store_range range);
bool disk_next(struct disk *disk, struct store_cursor *cursor, skink_bytes *key,
               skink_bytes *value);
void disk_end_scan(struct disk *disk, struct store_cursor *cursor);

/* Where the entries of a key group begin. The end of the last is that of the one after. */
struct disk_group_key {
    uint8_t bytes[3];
};

static inline struct disk_group_key disk_group_key(uint32_t key_group)
{
    return (struct disk_group_key){{SPACE_ENTRIES, (uint8_t)(key_group >> 8), (uint8_t)key_group}};
}

static inline uint32_t disk_key_group(skink_bytes stored)
{
    return (uint32_t)stored.ptr[1] << 8 | stored.ptr[2];
}

/* Appends an entry's key in the store. */
void disk_key_append(struct buffer *out, enum key_form form, const struct key_entry *entry);

/* The way back. A long key points into the stored one. */
struct key disk_key_read(skink_bytes stored, enum key_form form);

#endif
