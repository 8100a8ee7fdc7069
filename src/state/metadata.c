#include "state/metadata.h"

#include "base/limits.h"

const char *metadata_folder_of(const char *path, struct arena *arena)
{
    const char *slash = strrchr(path, '/');
    skink_str folder = str_of(path);

    if (slash != NULL && strcmp(slash + 1, CHECKPOINT_METADATA_NAME) == 0)
        folder.len = (size_t)(slash - path);
    return arena_str(arena, folder).ptr;
}

static int compare_snapshots(const void *a, const void *b)
{
    const operator_snapshot *x = a, *y = b;
    int order = strcmp(x->uid.ptr, y->uid.ptr);

    return order != 0 ? order : (x->subtask > y->subtask) - (x->subtask < y->subtask);
}

bool snapshots_next_operator(operator_snapshots *rest, operator_snapshots *subtasks)
{
    if (rest->len == 0)
        return false;
    *subtasks = (operator_snapshots){rest->items, 1};
    while (subtasks->len < rest->len && str_equal(rest->items[subtasks->len].uid, rest->items->uid))
        subtasks->len++;
    *rest = (operator_snapshots){rest->items + subtasks->len, rest->len - subtasks->len};
    return true;
}

operator_snapshots snapshots_of(operator_snapshots all, skink_str uid)
{
    operator_snapshots found = {0};
    size_t low = 0, high = all.len;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (strcmp(all.items[middle].uid.ptr, uid.ptr) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < all.len && str_equal(all.items[low].uid, uid))
        snapshots_next_operator(&(operator_snapshots){all.items + low, all.len - low}, &found);
    return found;
}

static int put_in_order(checkpoint_metadata *metadata, struct error *error)
{
    operator_snapshots rest = metadata->operators, subtasks;

    if (metadata->key_groups == 0 || metadata->key_groups > LIMIT_PARALLELISM)
        return error_set(error, ERROR_CORRUPT, "it has %u key groups", metadata->key_groups);
    if (rest.len > 0)
        qsort((void *)rest.items, rest.len, sizeof *rest.items, compare_snapshots);
    while (snapshots_next_operator(&rest, &subtasks))
        for (size_t i = 0; i < subtasks.len; i++)
            if (subtasks.items[i].subtask != i || subtasks.items[i].parallelism != subtasks.len ||
                i >= metadata->key_groups)
                return error_set(error, ERROR_CORRUPT,
                                 "it does not list each subtask of the uid \"%s\" once",
                                 subtasks.items->uid.ptr);
    return 0;
}

checkpoint_metadata *metadata_read(struct fs *fs, const char *folder, struct error *error)
{
    char *path = xprintf("%s/" CHECKPOINT_METADATA_NAME, folder);
    checkpoint_metadata *metadata = NULL;
    struct buffer sealed = {0};

    if (fs_read_file(fs, path, LIMIT_METADATA_BYTES, &sealed, error) == 0) {
        metadata = envelope_open(&checkpoint_metadata_format, buffer_bytes(&sealed), error);
        if (metadata == NULL || put_in_order(metadata, error) != 0) {
            error_prefix(error, "\"%s\"", path);
            free(metadata);
            metadata = NULL;
        }
    }
    buffer_free(&sealed);
    free(path);
    return metadata;
}
