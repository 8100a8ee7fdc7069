#include "state/replay.h"

#include "state/cache.h"

enum {
    BLOCK_BYTES = 64 << 10,
    BYTES_PER_ROW = 64 /* what it counts as besides, for the time that it takes */
};

void replay_begin(struct replay *replay, struct backend *backend, key_group_range whole,
                  struct spool *journal)
{
    const struct disk_group_key first = disk_group_key(whole.first),
                                end = disk_group_key(whole.end);

    *replay = (struct replay){.backend = backend, .whole = whole};
    if (whole.first < whole.end)
        replay->cursor =
            disk_scan(&backend->cache->disk, (struct store_range){bytes_of(&first, sizeof first),
                                                                  bytes_of(&end, sizeof end)});
    if (journal != NULL) {
        replay->spool = *journal;
        replay->journal_end = journal->put;
        *journal = (struct spool){0};
    }
}

void replay_add(struct replay *replay, const snapshot_block *block)
{
    spool_put(&replay->spool, &replay->backend->cache->disk, block);
}

static size_t replay_row(struct replay *replay, struct sealed_blocks *out)
{
    struct backend *backend = replay->backend;
    skink_bytes stored, row;
    bool found = disk_next(&backend->cache->disk, replay->cursor, &stored, &row);
    struct key key;

    if (!found || disk_key_group(stored) != replay->key_group || replay->rows.size >= BLOCK_BYTES)
        rows_seal(&replay->rows, backend, replay->key_group, out);
    if (!found) {
        disk_end_scan(&backend->cache->disk, replay->cursor);
        replay->cursor = NULL;
        return 0;
    }
    replay->key_group = disk_key_group(stored);
    key = disk_key_read(stored, backend->table.form);
    rows_add_encoded(&replay->rows, backend, &key, row);
    return BYTES_PER_ROW + row.len;
}

static size_t replay_block(struct replay *replay, struct sealed_blocks *out)
{
    uint64_t at = replay->spool.taken;
    snapshot_block block;

    if (spool_take(&replay->spool, &replay->backend->cache->disk, &block) &&
        (at >= replay->journal_end || !key_groups_hold(replay->whole, block.key_group)))
        sealed_blocks_add(out, &block);
    return replay->spool.taken - at;
}

void replay_step(struct replay *replay, size_t bytes, struct sealed_blocks *out)
{
    for (size_t done = 0; done < bytes && !replay_is_over(replay);)
        done += replay->cursor != NULL ? replay_row(replay, out) : replay_block(replay, out);
}

void replay_free(struct replay *replay)
{
    if (replay->backend == NULL)
        return;
    disk_end_scan(&replay->backend->cache->disk, replay->cursor);
    rows_free(&replay->rows);
    spool_free(&replay->spool);
}
