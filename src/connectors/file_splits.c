#include "connectors/file_splits.h"

#include <xxhash.h>

#include "base/limits.h"
#include "formats/compression.h"

struct listing {
    struct fs *fs;
    uint32_t subtask, parallelism, readers;
    struct arena *paths;
    struct buffer *shares;
    struct error *error;
};

struct folder {
    const char *path;
    struct arena names;
    struct buffer entries; /* of struct fs_entry, with whole paths as names */
};

uint32_t file_first_reader(skink_str path, uint32_t parallelism)
{
    return (uint32_t)(XXH3_64bits(path.ptr, path.len) % parallelism);
}

static int add_file(struct listing *listing, const char *path, const struct fs_entry *entry)
{
    uint64_t first = file_first_reader(str_of(path), listing->parallelism);
    uint64_t turn = (listing->subtask + listing->parallelism - first) % listing->parallelism;
    enum compression compression;
    uint32_t readers;

    if (entry->is_special)
        return error_set(listing->error, ERROR_INVALID, "\"%s\" is neither a file nor a folder",
                         path);
    if (compression_of_path(path, &compression, listing->error) != 0)
        return -1;
    readers = compression == COMPRESSION_NONE ? listing->readers : 1;
    if (turn < readers && turn * SPLIT_BYTES < entry->size)
        BUFFER_PUSH(listing->shares, file_share, .path = arena_str(listing->paths, str_of(path)),
                    .size = entry->size, .offset = turn * SPLIT_BYTES, .stride = readers);
    return 0;
}

static void note_entry(void *arg, const struct fs_entry *entry)
{
    struct folder *folder = arg;
    struct fs_entry noted = *entry;

    if (entry->name[0] == '.' || entry->name[0] == '_')
        return;
    noted.name = arena_printf(&folder->names, "%s/%s", folder->path, entry->name).ptr;
    buffer_append(&folder->entries, &noted, sizeof noted);
}

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const struct fs_entry *)a)->name, ((const struct fs_entry *)b)->name);
}

static int add(struct listing *listing, const char *path, const struct fs_entry *entry, int depth)
{
    struct folder folder = {.path = path};
    struct fs_entry *entries;
    size_t count;
    int status;

    if (!entry->is_folder)
        return add_file(listing, path, entry);
    if (depth > LIMIT_FOLDER_DEPTH)
        return error_set(listing->error, ERROR_LIMIT, "\"%s\" lies more than %d folders deep", path,
                         LIMIT_FOLDER_DEPTH);
    status = listing->fs->ops->list(listing->fs, path, note_entry, &folder, listing->error);
    entries = BUFFER_ITEMS(&folder.entries, struct fs_entry);
    count = BUFFER_COUNT(&folder.entries, struct fs_entry);
    if (count > 0)
        qsort(entries, count, sizeof *entries, compare_entries);
    for (size_t i = 0; status == 0 && i < count; i++)
        status = add(listing, entries[i].name, &entries[i], depth + 1);
    buffer_free(&folder.entries);
    arena_free(&folder.names);
    return status;
}

int file_shares_list(struct fs *fs, const char *path, uint32_t subtask, uint32_t parallelism,
                     uint32_t readers_most, struct arena *paths, struct buffer *shares,
                     struct error *error)
{
    uint32_t readers = parallelism < readers_most ? parallelism : readers_most;
    struct listing listing = {fs, subtask, parallelism, readers, paths, shares, error};
    struct fs_entry entry;

    if (fs->ops->stat(fs, path, &entry, error) != 0)
        return -1;
    return add(&listing, path, &entry, 0);
}
