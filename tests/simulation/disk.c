#include "tests/simulation/disk.h"

#include <errno.h>
#include <utlist.h>

struct handle {
    struct fs_file base;
    struct sim_file *file;
};

enum access { READING, GROWING };

static struct sim_disk *disk_of(struct fs *fs)
{
    return CONTAINER_OF(fs, struct sim_disk, fs);
}

static struct sim_file *file_of(struct fs_file *base)
{
    return CONTAINER_OF(base, struct handle, base)->file;
}

static struct sim_file *find(struct sim_disk *disk, const char *path, const char *end)
{
    struct sim_file *at = &disk->root;

    while (at != NULL && path + 1 < end) {
        skink_str name = {path + 1, strcspn(path + 1, "/")};

        for (at = at->children; at != NULL && !str_is(name, at->name);)
            at = at->next;
        path = name.ptr + name.len;
    }
    return at;
}

struct sim_file *sim_disk_find(struct sim_disk *disk, const char *path)
{
    return find(disk, path, path + strlen(path));
}

static int admit(struct fs *fs, enum access access, const char *path, struct error *error)
{
    struct sim_disk *disk = disk_of(fs);
    int64_t now_ms = disk->world->now_ms;

    if (disk->broken_until_ms > now_ms || (disk->is_fading && disk->calls_left-- <= 0))
        return error_system(error, EIO, "cannot reach \"%s\"", path);
    if (access == GROWING && disk->full_until_ms > now_ms)
        return error_system(error, ENOSPC, "cannot write \"%s\"", path);
    return 0;
}

static struct sim_file *reach(struct fs *fs, const char *path, struct error *error)
{
    struct sim_file *file;

    if (admit(fs, READING, path, error) != 0)
        return NULL;
    file = sim_disk_find(disk_of(fs), path);
    if (file == NULL)
        error_system(error, ENOENT, "cannot find \"%s\"", path);
    return file;
}

static struct sim_file *make(struct fs *fs, const char *path, bool is_folder, struct error *error)
{
    struct sim_disk *disk = disk_of(fs);
    const char *slash = strrchr(path, '/');
    struct sim_file *parent = find(disk, path, slash), *file;

    if (parent == NULL || sim_disk_find(disk, path) != NULL) {
        if (admit(fs, READING, path, error) == 0)
            error_system(error, parent == NULL ? ENOENT : EEXIST, "cannot make \"%s\"", path);
        return NULL;
    }
    if (admit(fs, GROWING, path, error) != 0)
        return NULL;
    file = SIM_NEW(disk->world, struct sim_file);
    *file = (struct sim_file){.name = arena_str(&disk->world->arena, str_of(slash + 1)).ptr,
                              .is_folder = is_folder,
                              .made_ms = disk->world->now_ms,
                              .parent = parent};
    DL_APPEND(parent->children, file);
    return file;
}

static struct fs_file *handle_for(struct fs *fs, struct sim_file *file)
{
    struct handle *handle;

    if (file == NULL)
        return NULL;
    handle = NEW(struct handle);
    *handle = (struct handle){{fs}, file};
    return &handle->base;
}

static struct fs_file *disk_open(struct fs *fs, const char *path, struct error *error)
{
    return handle_for(fs, reach(fs, path, error));
}

static struct fs_file *disk_create(struct fs *fs, const char *path, struct error *error)
{
    return handle_for(fs, make(fs, path, false, error));
}

static int disk_read(struct fs_file *base, uint64_t offset, size_t size, struct buffer *out,
                     struct error *error)
{
    const struct sim_file *file = file_of(base);

    if (admit(base->fs, READING, file->name, error) != 0)
        return -1;
    if (offset < file->size)
        buffer_append(out, file->bytes + offset,
                      size < file->size - offset ? size : file->size - offset);
    return 0;
}

static int disk_write(struct fs_file *base, skink_bytes bytes, struct error *error)
{
    struct sim_file *file = file_of(base);
    uint8_t *grown;

    if (admit(base->fs, GROWING, file->name, error) != 0)
        return -1;
    grown = arena_take(&disk_of(base->fs)->world->arena, file->size + bytes.len, 1);
    if (file->size > 0)
        memcpy(grown, file->bytes, file->size);
    memcpy(grown + file->size, bytes.ptr, bytes.len);
    file->bytes = grown;
    file->size += bytes.len;
    return 0;
}

static int disk_sync(struct fs_file *base, struct error *error)
{
    struct sim_file *file = file_of(base);

    if (admit(base->fs, READING, file->name, error) != 0)
        return -1;
    file->synced_size = file->size;
    return 0;
}

static void disk_close(struct fs_file *base)
{
    free(CONTAINER_OF(base, struct handle, base));
}

static int disk_stat(struct fs *fs, const char *path, struct fs_entry *entry, struct error *error)
{
    const struct sim_file *file = reach(fs, path, error);

    if (file == NULL)
        return -1;
    *entry = (struct fs_entry){.is_folder = file->is_folder, .size = file->size};
    return 0;
}

static int disk_list(struct fs *fs, const char *path, fs_visit_fn *visit, void *arg,
                     struct error *error)
{
    const struct sim_file *folder = reach(fs, path, error), *child;

    if (folder == NULL)
        return -1;
    DL_FOREACH (folder->children, child)
        visit(arg, &(struct fs_entry){
                       .name = child->name, .is_folder = child->is_folder, .size = child->size});
    return 0;
}

static int disk_make_folder(struct fs *fs, const char *path, struct error *error)
{
    return make(fs, path, true, error) != NULL ? 0 : -1;
}

static int disk_sync_folder(struct fs *fs, const char *path, struct error *error)
{
    struct sim_file *folder = reach(fs, path, error), *child;

    if (folder == NULL)
        return -1;
    DL_FOREACH (folder->children, child)
        child->name_is_synced = true;
    return 0;
}

static int disk_remove(struct fs *fs, const char *path, struct error *error)
{
    struct sim_disk *disk = disk_of(fs);
    struct sim_file *file = sim_disk_find(disk, path);

    if (admit(fs, READING, path, error) != 0)
        return -1;
    if (file == NULL)
        return 0;
    DL_DELETE(file->parent->children, file);
    if (disk->removed != NULL)
        disk->removed(disk->arg);
    return 0;
}

void sim_disk_init(struct sim_disk *disk, struct sim_world *world)
{
    /* No coordinator renames. */
    static const struct fs_ops ops = {.open = disk_open,
                                      .create = disk_create,
                                      .read = disk_read,
                                      .write = disk_write,
                                      .sync = disk_sync,
                                      .close = disk_close,
                                      .stat = disk_stat,
                                      .list = disk_list,
                                      .make_folder = disk_make_folder,
                                      .sync_folder = disk_sync_folder,
                                      .remove = disk_remove};

    *disk = (struct sim_disk){
        .fs.ops = &ops, .world = world, .root = {.is_folder = true, .name_is_synced = true}};
}

bool sim_disk_is_durable(struct sim_disk *disk, const char *path)
{
    const struct sim_file *file = sim_disk_find(disk, path);

    for (const struct sim_file *at = file; at != NULL; at = at->parent)
        if (!at->name_is_synced || at->synced_size != at->size)
            return false;
    return file != NULL;
}

static void drop_unsynced(struct sim_file *folder)
{
    struct sim_file *child, *next;

    DL_FOREACH_SAFE (folder->children, child, next) {
        child->size = child->synced_size;
        if (child->name_is_synced)
            drop_unsynced(child);
        else
            DL_DELETE(folder->children, child);
    }
}

void sim_disk_cut_power(struct sim_disk *disk)
{
    drop_unsynced(&disk->root);
}
