#include "connectors/part_moves.h"

#include "base/overlap.h"
#include "connectors/part_writer.h"

#define SAVED ".saved"

/* An earlier attempt may have committed it, wholly or up to removing the hidden name. */
static int reveal(struct fs *fs, const pending_part *part, const char *suffix, const char *to,
                  struct error *error)
{
    char *from = part_hidden_path(part->folder.ptr, part->name.ptr, suffix);
    int status = fs->ops->rename(fs, from, to, error);

    if (status != 0 && error->code == ERROR_EXISTS)
        status = fs->ops->remove(fs, from, error);
    free(from);
    return status;
}

/* It looks in the order in which a part moves, since another attempt may be moving it. */
static int commit_into(struct fs *fs, const pending_part *part, const char *folder,
                       struct error *error)
{
    char *to = xprintf("%s/%s", folder, part->name.ptr);
    int status = reveal(fs, part, PART_IN_PROGRESS, to, error);

    if (status != 0 && error->code == ERROR_NOT_FOUND)
        status = reveal(fs, part, SAVED, to, error);
    if (status != 0 && error->code == ERROR_NOT_FOUND)
        status = fs->ops->stat(fs, to, &(struct fs_entry){0}, error);
    if (status != 0 && error->code == ERROR_NOT_FOUND)
        error_set(error, ERROR_NOT_FOUND,
                  "\"%s\" is neither pending nor committed, so its records would be lost", to);
    free(to);
    return status;
}

static int save_part(struct fs *fs, const pending_part *part, struct error *error)
{
    char *from = part_hidden_path(part->folder.ptr, part->name.ptr, PART_IN_PROGRESS);
    char *to = part_hidden_path(part->folder.ptr, part->name.ptr, SAVED);
    int status = fs->ops->rename(fs, from, to, error);

    if (status != 0 && error->code == ERROR_NOT_FOUND)
        status = fs->ops->stat(fs, to, &(struct fs_entry){0}, error); /* for an earlier savepoint */
    free(from);
    free(to);
    return status;
}

/* Each of these two takes the parts of one bucket, in their order. */

static int commit_parts(struct fs *fs, pending_parts parts, struct error *error)
{
    const pending_part *first = parts.items;
    char *folder = xprintf("%s" STR_FORMAT, first->folder.ptr, STR_ARG(first->bucket));
    bool in_bucket = first->bucket.len > 0;
    int status = in_bucket ? fs_make_folders(fs, folder, error) : 0;

    for (size_t i = 0; status == 0 && i < parts.len; i++)
        status = commit_into(fs, &parts.items[i], folder, error);
    if (status == 0 && in_bucket)
        status = fs->ops->sync_folder(fs, folder, error);
    free(folder);
    return status;
}

static int save_parts(struct fs *fs, pending_parts parts, struct error *error)
{
    for (size_t i = 0; i < parts.len; i++)
        if (save_part(fs, &parts.items[i], error) != 0)
            return -1;
    return 0;
}

struct moves {
    struct fs *fs;
    enum part_move move;
    const pending_parts *buckets;
};

static int move_bucket(void *arg, size_t index, struct error *error)
{
    const struct moves *moves = arg;

    return (moves->move == PARTS_SAVE ? save_parts : commit_parts)(moves->fs, moves->buckets[index],
                                                                   error);
}

static int compare_buckets(const pending_part *a, const pending_part *b)
{
    int order = strcmp(a->folder.ptr, b->folder.ptr);

    return order != 0 ? order : strcmp(a->bucket.ptr, b->bucket.ptr);
}

static int compare_places(const void *first, const void *second)
{
    const pending_part *a = *(const pending_part *const *)first,
                       *b = *(const pending_part *const *)second;
    int order = compare_buckets(a, b);

    return order != 0 ? order : (a > b) - (a < b);
}

/* Each bucket waits for its own syncs or requests, so several are moved at a time. */
static int move_buckets(struct fs *fs, enum part_move move, pending_parts parts,
                        struct error *error)
{
    struct arena arena = {0};
    const pending_part **places = ARENA_NEW(&arena, const pending_part *, parts.len);
    pending_part *sorted = ARENA_NEW(&arena, pending_part, parts.len);
    pending_parts *buckets = ARENA_NEW(&arena, pending_parts, parts.len);
    size_t count = 0;
    int status;

    for (size_t i = 0; i < parts.len; i++)
        places[i] = &parts.items[i];
    qsort(places, parts.len, sizeof *places, compare_places);
    for (size_t i = 0; i < parts.len; i++) {
        sorted[i] = *places[i];
        if (i == 0 || compare_buckets(&sorted[i - 1], &sorted[i]) != 0)
            buckets[count++].items = &sorted[i];
        buckets[count - 1].len++;
    }
    status = overlap_calls(count, move_bucket, &(struct moves){fs, move, buckets}, error);
    arena_free(&arena);
    return status;
}

int parts_move(struct fs *fs, enum part_move move, pending_parts parts, struct error *error)
{
    if (parts.len == 0)
        return 0;
    if (move != PARTS_STAY && move_buckets(fs, move, parts, error) != 0)
        return -1;
    for (const pending_part *part = parts.items, *end = part + parts.len; part < end; part++)
        if ((part + 1 == end || !str_equal(part->folder, part[1].folder)) &&
            fs->ops->sync_folder(fs, part->folder.ptr, error) != 0)
            return -1;
    return 0;
}
