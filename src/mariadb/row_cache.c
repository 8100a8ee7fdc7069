#include "mariadb/row_cache.h"

#include <uthash.h>

#include "record/slices.h"

/* However many rows a job asks for. */
enum { CACHE_BYTES_MOST = 128 << 20 };

struct cached {
    UT_hash_handle hh;
    skink_group *rows;
    int64_t expires_ns;
    size_t bytes;
    uint8_t key[];
};

static size_t weight_of(skink_group rows)
{
    return rows.count > 0 ? rows.count : 1;
}

static void evict(struct row_cache *self, struct cached *entry)
{
    CHECK(entry != self->entries || entry->hh.prev == NULL);
    HASH_DEL(self->entries, entry);
    self->rows -= weight_of(*entry->rows);
    self->bytes -= entry->bytes;
    free(entry->rows);
    free(entry);
}

const skink_group *row_cache_find(struct row_cache *self, skink_bytes key, int64_t now_ns)
{
    struct cached *entry;

    HASH_FIND(hh, self->entries, key.ptr, key.len, entry);
    if (entry == NULL)
        return NULL;
    if (entry->expires_ns <= now_ns) {
        evict(self, entry);
        return NULL;
    }
    if (entry->hh.next != NULL) {
        HASH_DEL(self->entries, entry);
        HASH_ADD(hh, self->entries, key, key.len, entry);
    }
    return entry->rows;
}

void row_cache_add(struct row_cache *self, skink_bytes key, skink_group rows, int64_t asked_ns)
{
    size_t bytes = sizeof(struct cached) + key.len + sizeof rows + slices_size(self->type, &rows);
    struct cached *entry;

    if (weight_of(rows) > self->rows_most || bytes > CACHE_BYTES_MOST)
        return;
    while (self->entries != NULL && (self->rows + weight_of(rows) > self->rows_most ||
                                     self->bytes + bytes > CACHE_BYTES_MOST))
        evict(self, self->entries);
    entry = xcalloc(1, sizeof *entry + key.len);
    entry->rows = record_clone(self->type, &rows);
    entry->expires_ns = asked_ns + self->ttl_ns;
    entry->bytes = bytes;
    memcpy(entry->key, key.ptr, key.len);
    HASH_ADD(hh, self->entries, key, key.len, entry);
    self->rows += weight_of(rows);
    self->bytes += bytes;
}

void row_cache_free(struct row_cache *self)
{
    struct cached *entry = self->entries, *next;

    HASH_CLEAR(hh, self->entries);
    for (; entry != NULL; entry = next) {
        next = entry->hh.next;
        free(entry->rows);
        free(entry);
    }
}
