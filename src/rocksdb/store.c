/* The store of state/store.h, on RocksDB. */
#include "state/store.h"

#include <rocksdb/c.h>
#include <sys/param.h>

#include "base/arena.h"
#include "base/limits.h"
#include "module/module.h"

enum { BATCH_BYTES_MOST = 128 << 10 };

struct store {
    rocksdb_t *db;
    rocksdb_column_family_handle_t *family;
    rocksdb_readoptions_t *reading;
    rocksdb_writeoptions_t *writing;
    rocksdb_writebatch_t *batch;
    struct arena scratch;
};

struct store_cursor {
    rocksdb_iterator_t *iterator;
    rocksdb_readoptions_t *reading;
    char *end; /* the options point to it */
    bool has_begun;
};

/* Takes RocksDB's message, or NULL if all went well. */
static int check_taking(char *message, struct error *error)
{
    if (message == NULL)
        return 0;
    error_set(error, ERROR_IO, "RocksDB: %s", message);
    rocksdb_free(message);
    return -1;
}

/*
 * Of eight parts of the memory, three are for memtables, one for what a checkpoint's cursor and
 * compactions hold on to, and four for blocks. Indexes and filters grow with the state, so they are
 * cut into blocks and live in that cache too.
 *
 * Keys leave the write-back cache in no order, so each flush overlaps all files. Merging runs of
 * like size rewrites a row less often than levels do, for up to three times its room on the disk.
 */
static rocksdb_options_t *choose_options(size_t memory, struct error *error)
{
    const size_t memtable = MIN(MAX(memory / 8, 64 * KIB), 64 * MIB);
    rocksdb_options_t *base = rocksdb_options_create(), *options = rocksdb_options_create();
    char *text = xprintf(
        "create_if_missing=true;avoid_flush_during_shutdown=true;max_file_opening_threads=1;"
        "max_open_files=1024;max_background_jobs=4;allow_concurrent_memtable_write=false;"
        "info_log_level=WARN_LEVEL;max_log_file_size=1M;keep_log_file_num=2;"
        "stats_dump_period_sec=0;stats_persist_period_sec=0;max_manifest_file_size=16M;"
        "write_buffer_size=%zu;max_write_buffer_number=3;"
        "memtable_prefix_bloom_size_ratio=0.02;memtable_whole_key_filtering=true;"
        "target_file_size_base=%zu;compaction_readahead_size=%zu;"
        "compaction_style=kCompactionStyleUniversal;level0_file_num_compaction_trigger=6;"
        "compaction_options_universal={size_ratio=30;max_size_amplification_percent=100};"
        "compression=kNoCompression;bottommost_compression=kLZ4Compression;"
        "block_based_table_factory={block_cache=%zu;cache_index_and_filter_blocks=true;"
        "index_type=kTwoLevelIndexSearch;partition_filters=true;filter_policy=bloomfilter:10}",
        memtable, MAX(memtable, 8 * MIB), MIN(memtable / 8, 2 * MIB), memory / 2);
    char *message = NULL;

    rocksdb_get_options_from_string(base, text, options, &message);
    rocksdb_options_destroy(base);
    free(text);
    if (check_taking(message, error) == 0)
        return options;
    rocksdb_options_destroy(options);
    return NULL;
}

static void close_store(struct store *store)
{
    if (store->db != NULL) {
        rocksdb_column_family_handle_destroy(store->family);
        rocksdb_close(store->db);
    }
    rocksdb_readoptions_destroy(store->reading);
    rocksdb_writeoptions_destroy(store->writing);
    rocksdb_writebatch_destroy(store->batch);
    arena_free(&store->scratch);
    free(store);
}

static struct store *open_store(const char *folder, size_t memory, struct error *error)
{
    rocksdb_options_t *options = choose_options(memory, error);
    char *message = NULL;
    struct store *store;

    if (options == NULL)
        return NULL;
    store = NEW(struct store);
    store->reading = rocksdb_readoptions_create();
    store->writing = rocksdb_writeoptions_create();
    store->batch = rocksdb_writebatch_create();
    rocksdb_writeoptions_disable_WAL(store->writing, true);

    /* The fast way to get many keys needs the family's handle. */
    store->db = rocksdb_open_column_families(options, folder, 1, (const char *[]){"default"},
                                             (const rocksdb_options_t *[]){options}, &store->family,
                                             &message);
    rocksdb_options_destroy(options);
    if (check_taking(message, error) == 0)
        return store;
    close_store(store);
    return NULL;
}

/* ---- Writing ---- */

static int write_batch(struct store *store, struct error *error)
{
    char *message = NULL;

    if (rocksdb_writebatch_count(store->batch) == 0)
        return 0;
    rocksdb_write(store->db, store->writing, store->batch, &message);
    rocksdb_writebatch_clear(store->batch);
    return check_taking(message, error);
}

static int write_batch_if_full(struct store *store, struct error *error)
{
    size_t size;

    rocksdb_writebatch_data(store->batch, &size);
    return size >= BATCH_BYTES_MOST ? write_batch(store, error) : 0;
}

static int put(struct store *store, skink_bytes key, skink_bytes value, struct error *error)
{
    /* The batch would leave it out, and its C API would not say so. */
    if (key.len > UINT32_MAX || value.len > UINT32_MAX)
        return error_set(error, ERROR_LIMIT,
                         "one key has %zu bytes of state, and the limit is 4 GiB", value.len);
    rocksdb_writebatch_put(store->batch, (const char *)key.ptr, key.len, (const char *)value.ptr,
                           value.len);
    return write_batch_if_full(store, error);
}

static int remove_key(struct store *store, skink_bytes key, struct error *error)
{
    rocksdb_writebatch_delete(store->batch, (const char *)key.ptr, key.len);
    return write_batch_if_full(store, error);
}

static int remove_range(struct store *store, struct store_range range, struct error *error)
{
    rocksdb_writebatch_delete_range(store->batch, (const char *)range.first.ptr, range.first.len,
                                    (const char *)range.end.ptr, range.end.len);
    return write_batch_if_full(store, error);
}

/* ---- Reading ---- */

static int get(struct store *store, const skink_bytes *keys, size_t count, store_found_fn *found,
               void *arg, struct error *error)
{
    rocksdb_pinnableslice_t **values;
    const char **starts;
    size_t *sizes;
    char **messages;
    int status = 0;

    if (write_batch(store, error) != 0)
        return -1;
    arena_reset(&store->scratch);
    values = ARENA_NEW(&store->scratch, rocksdb_pinnableslice_t *, count);
    starts = ARENA_NEW(&store->scratch, const char *, count);
    sizes = ARENA_NEW(&store->scratch, size_t, count);
    messages = ARENA_NEW(&store->scratch, char *, count);
    for (size_t i = 0; i < count; i++) {
        starts[i] = (const char *)keys[i].ptr;
        sizes[i] = keys[i].len;
    }
    rocksdb_batched_multi_get_cf(store->db, store->reading, store->family, count, starts, sizes,
                                 values, messages, false);
    for (size_t i = 0; i < count; i++) {
        const char *value;
        size_t size;

        if (check_taking(messages[i], error) != 0)
            status = -1;
        if (values[i] == NULL)
            continue;
        value = rocksdb_pinnableslice_value(values[i], &size);
        if (status == 0)
            status = found(arg, i, bytes_of(value, size), error);
        rocksdb_pinnableslice_destroy(values[i]);
    }
    return status;
}

static struct store_cursor *scan(struct store *store, struct store_range range, struct error *error)
{
    struct store_cursor *cursor;

    if (write_batch(store, error) != 0)
        return NULL;
    cursor = NEW(struct store_cursor);
    cursor->end = xmemdup(range.end.ptr, range.end.len);
    cursor->reading = rocksdb_readoptions_create();
    rocksdb_readoptions_set_iterate_upper_bound(cursor->reading, cursor->end, range.end.len);
    rocksdb_readoptions_set_fill_cache(cursor->reading, false);
    cursor->iterator = rocksdb_create_iterator(store->db, cursor->reading);
    rocksdb_iter_seek(cursor->iterator, (const char *)range.first.ptr, range.first.len);
    return cursor;
}

static int next(struct store_cursor *cursor, skink_bytes *key, skink_bytes *value,
                struct error *error)
{
    char *message = NULL;

    if (cursor->has_begun && rocksdb_iter_valid(cursor->iterator))
        rocksdb_iter_next(cursor->iterator);
    cursor->has_begun = true;
    if (!rocksdb_iter_valid(cursor->iterator)) {
        rocksdb_iter_get_error(cursor->iterator, &message);
        return check_taking(message, error);
    }
    key->ptr = (const uint8_t *)rocksdb_iter_key(cursor->iterator, &key->len);
    value->ptr = (const uint8_t *)rocksdb_iter_value(cursor->iterator, &value->len);
    return 1;
}

static void end_scan(struct store_cursor *cursor)
{
    rocksdb_iter_destroy(cursor->iterator);
    rocksdb_readoptions_destroy(cursor->reading);
    free(cursor->end);
    free(cursor);
}

static const struct store_ops ops = {open_store, close_store, put,  remove_key, remove_range,
                                     get,        scan,        next, end_scan};

MODULE({"store", &ops});
