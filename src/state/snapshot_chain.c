#include "state/snapshot_chain.h"

#include <math.h>

enum {
    FILES_MOST = 128, /* about; a chain is replaced within that many */
    ALWAYS_WHOLE_BYTES = 64 << 10,
    SAMPLES = 1024,
};

size_t snapshot_chain_start(snapshot_files files, uint32_t key_group)
{
    size_t end = files.len;

    while (end > 1 && !key_groups_hold(files.items[end - 1].whole, key_group))
        end--;
    return end > 0 ? end - 1 : 0;
}

static void keep(struct snapshot_chain *chain, snapshot_files files)
{
    snapshot_files *kept = files.len > 0 ? RECORD_CLONE(snapshot_files, &files) : NULL;
    uint64_t size = 0;

    for (size_t i = 0; i < files.len; i++)
        size += files.items[i].size;
    free(chain->files);
    chain->files = kept;
    chain->size = size;
}

void snapshot_chain_resume(struct snapshot_chain *chain, const char *folder,
                           const operator_snapshot *snapshot)
{
    snapshot_files files = snapshot->files;

    /* The one that is not keyed comes first. */
    if (files.len > 0 && !files.items[0].keyed)
        files = (snapshot_files){files.items + 1, files.len - 1};
    for (size_t i = 0; i < files.len; i++)
        if (files.items[i].path.len > 0 && !snapshot_file_is_shared(&files.items[i]))
            return;
    for (size_t i = 0; i < files.len; i++)
        if (files.items[i].whole.first < files.items[i].whole.end)
            chain->next = files.items[i].whole.end;
    chain->folder = snapshot_shared_folder(folder);
    keep(chain, files);
}

/* The share of the stored rows that the next file will put out of date, from a sample. */
static double share_outdated(const struct backend *backend)
{
    const struct key_table *table = &backend->table;
    size_t samples = table->numbered < SAMPLES ? table->numbered : SAMPLES, outdated = 0;

    for (size_t i = 0; i < samples; i++) {
        /* An even stride could fall into step with a pattern in the keys. */
        double place = fmod((double)i * M_SQRT1_2, 1);
        uint32_t marks =
            key_table_entry(table,
                            1 + (uint32_t)(samples < SAMPLES ? (double)i : place * table->numbered))
                ->marks;

        outdated += (marks & ENTRY_CHANGED) && (marks & ENTRY_STORED);
    }
    if (backend_key_count(backend) == 0 || backend->journal.is_lost)
        return 1;
    return ((double)outdated * table->numbered / fmax((double)samples, 1) +
            (double)backend->journal.outdated) /
           (double)backend_key_count(backend);
}

key_group_range snapshot_chain_plan(struct snapshot_chain *chain, const struct backend *backend,
                                    const char *shared_folder)
{
    const key_group_range groups = backend->groups;
    uint32_t count = groups.end - groups.first, due;
    uint32_t first = key_groups_hold(groups, chain->next) ? chain->next : groups.first;
    double outdated = share_outdated(backend);

    if (chain->size <= ALWAYS_WHOLE_BYTES || outdated >= 0.5 || *shared_folder == '\0' ||
        strcmp(chain->folder, shared_folder) != 0) {
        free(chain->folder);
        chain->folder = xstrdup(shared_folder);
        chain->next = groups.first;

        /* Subtasks with few key groups each should not all come to one in the same checkpoint. */
        chain->overdue = fmod(groups.first * M_SQRT1_2, 1);
        return groups;
    }
    if (chain->grew || outdated > 0)
        chain->overdue += count * fmax(outdated, 1.0 / FILES_MOST);
    due = (uint32_t)fmin(chain->overdue, groups.end - first);
    chain->overdue -= due;
    chain->next = first + due;
    return (key_group_range){first, first + due};
}

void snapshot_chain_add(struct snapshot_chain *chain, key_group_range groups,
                        const snapshot_file *file)
{
    struct buffer all = {0};
    snapshot_files files;
    size_t start;

    if (chain->files != NULL)
        buffer_append(&all, chain->files->items, chain->files->len * sizeof *file);
    buffer_append(&all, file, sizeof *file);
    files = (snapshot_files){BUFFER_ITEMS(&all, snapshot_file), BUFFER_COUNT(&all, snapshot_file)};
    start = files.len - 1;
    for (uint32_t group = groups.first; group < groups.end; group++)
        if (snapshot_chain_start(files, group) < start)
            start = snapshot_chain_start(files, group);
    keep(chain, (snapshot_files){files.items + start, files.len - start});
    buffer_free(&all);
}

void snapshot_chain_break(struct snapshot_chain *chain)
{
    keep(chain, (snapshot_files){0});
}

void snapshot_chain_free(struct snapshot_chain *chain)
{
    free(chain->folder);
    free(chain->files);
}
