#include "fs/router.h"

#include <pthread.h>

#include "module/module.h"

enum { MOUNTS_MAX = 4 };

struct mount {
    const char *module;
    const struct fs_provider *provider;
    struct fs *fs;
};

struct router {
    struct fs fs;
    fs_settings *settings;
    pthread_mutex_t lock; /* guards the mounts */
    struct mount mounts[MOUNTS_MAX];
};

static int mount_module(struct router *self, struct mount *mount, const char *module,
                        struct error *error)
{
    char *offer = xprintf("%s/fs", module);

    mount->provider = module_find(str_of(offer), error);
    free(offer);
    mount->fs = mount->provider != NULL ? mount->provider->make(self->settings, error) : NULL;
    mount->module = mount->fs != NULL ? module : NULL;
    return mount->fs != NULL ? 0 : -1;
}

static struct fs *route(struct fs *fs, const char *path, struct error *error)
{
    struct router *self = CONTAINER_OF(fs, struct router, fs);
    const char *module = fs_module_of(path);
    struct mount *mount = self->mounts;

    if (module == NULL)
        return fs_local();
    pthread_mutex_lock(&self->lock);
    while (mount->module != NULL && strcmp(mount->module, module) != 0)
        mount++;
    if (mount->module == NULL && mount_module(self, mount, module, error) != 0)
        error_prefix(error, "cannot reach \"%s\"", path);
    fs = mount->fs;
    pthread_mutex_unlock(&self->lock);
    return fs;
}

/* Gives `failure` if the path leads nowhere. */
#define ROUTED(call, failure, path, ...) \
    ((fs = route(fs, path, error)) != NULL ? fs->ops->call(fs, path, __VA_ARGS__) : (failure))

static struct fs_file *open_file(struct fs *fs, const char *path, struct error *error)
{
    return ROUTED(open, NULL, path, error);
}

static struct fs_file *create_file(struct fs *fs, const char *path, struct error *error)
{
    return ROUTED(create, NULL, path, error);
}

static int read_file(struct fs_file *file, uint64_t offset, size_t size, struct buffer *out,
                     struct error *error)
{
    return file->fs->ops->read(file, offset, size, out, error);
}

static int write_file(struct fs_file *file, skink_bytes bytes, struct error *error)
{
    return file->fs->ops->write(file, bytes, error);
}

static int sync_file(struct fs_file *file, struct error *error)
{
    return file->fs->ops->sync(file, error);
}

static void close_file(struct fs_file *file)
{
    file->fs->ops->close(file);
}

static int stat_path(struct fs *fs, const char *path, struct fs_entry *entry, struct error *error)
{
    return ROUTED(stat, -1, path, entry, error);
}

static int list_folder(struct fs *fs, const char *path, fs_visit_fn *visit, void *arg,
                       struct error *error)
{
    return ROUTED(list, -1, path, visit, arg, error);
}

static int make_folder(struct fs *fs, const char *path, struct error *error)
{
    return ROUTED(make_folder, -1, path, error);
}

static int sync_folder(struct fs *fs, const char *path, struct error *error)
{
    return ROUTED(sync_folder, -1, path, error);
}

static int rename_file(struct fs *fs, const char *from, const char *to, struct error *error)
{
    size_t root = fs_root_length(from);

    if (root != fs_root_length(to) || strncmp(from, to, root) != 0)
        return error_set(error, ERROR_INVALID, "\"%s\" and \"%s\" are in different places", from,
                         to);
    return ROUTED(rename, -1, from, to, error);
}

static int remove_tree(struct fs *fs, const char *path, struct error *error)
{
    return ROUTED(remove, -1, path, error);
}

struct fs *fs_router_new(const fs_settings *settings)
{
    static const struct fs_ops ops = {
        .open = open_file,
        .create = create_file,
        .read = read_file,
        .write = write_file,
        .sync = sync_file,
        .close = close_file,
        .stat = stat_path,
        .list = list_folder,
        .make_folder = make_folder,
        .sync_folder = sync_folder,
        .rename = rename_file,
        .remove = remove_tree,
    };
    struct router *self = NEW(struct router);

    self->fs.ops = &ops;
    self->settings = RECORD_CLONE(fs_settings, settings);
    pthread_mutex_init(&self->lock, NULL);
    return &self->fs;
}

void fs_router_free(struct fs *router)
{
    struct router *self = (struct router *)router;

    if (self == NULL)
        return;
    for (struct mount *mount = self->mounts; mount->module != NULL; mount++)
        mount->provider->free(mount->fs);
    pthread_mutex_destroy(&self->lock);
    free(self->settings);
    free(self);
}
