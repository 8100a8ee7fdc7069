#include "state/journal.h"

#include "state/cache.h"

void journal_free(struct journal *journal, uint32_t key_groups)
{
    rows_free_all(journal->rows, key_groups);
    if (journal->older != NULL)
        spool_free(journal->older);
    free(journal->older);
    *journal = (struct journal){0};
}

static void spool_rows(struct backend *backend, uint32_t key_group)
{
    struct journal *journal = &backend->journal;
    struct rows *rows = &journal->rows[key_group];
    skink_bytes columns[BACKEND_STATES_MAX];
    snapshot_block block;

    if (journal->older == NULL)
        journal->older = NEW(struct spool);
    journal->bytes -= rows->size;
    block = rows_take(rows, backend, key_group, columns);
    spool_put(journal->older, &backend->cache->disk, &block);
    rows_trim(rows, backend);
}

void journal_add(struct backend *backend, struct key_entry *entry)
{
    struct journal *journal = &backend->journal;

    if (journal->is_lost)
        return;
    if (journal->rows == NULL)
        journal->rows = NEW_ARRAY(struct rows, backend->table.key_groups);
    journal->bytes += rows_add(&journal->rows[entry->key_group], backend, entry);
    journal->outdated += (entry->marks & ENTRY_STORED) != 0;
    if (backend->cache == NULL)
        return;

    /* The next snapshot will be a whole one by then, and this need not grow until it comes. */
    if (2 * journal->outdated > backend_key_count(backend)) {
        journal_free(journal, backend->table.key_groups);
        journal->is_lost = true;
    } else if (journal->rows[entry->key_group].size >= backend->block_size) {
        spool_rows(backend, entry->key_group);
    }
}
