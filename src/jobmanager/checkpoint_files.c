#include "jobmanager/checkpoint_files.h"

#include <inttypes.h>

#include "jobmanager/storage.h"
#include "state/metadata.h"
#include "state/snapshot_file.h"

#define FOLDER_PREFIX "chk-"

char *checkpoint_folder_name(skink_str job_folder, uint64_t id, uint64_t epoch)
{
    return xprintf(STR_FORMAT "/" FOLDER_PREFIX "%" PRIu64 "-%" PRIu64, STR_ARG(job_folder), id,
                   epoch);
}

static bool parse_folder_name(const char *name, uint64_t *id, uint64_t *epoch)
{
    const char *rest = strchr(name, '-');

    return strncmp(name, FOLDER_PREFIX, strlen(FOLDER_PREFIX)) == 0 &&
           storage_take_number(&rest, id) && storage_take_number(&rest, epoch) && *rest == '\0';
}

/* The paths of what some metadata lists. */
struct listing {
    struct arena arena;
    struct buffer own, shared; /* of const char * */
};

static void listing_free(struct listing *listing)
{
    buffer_free(&listing->own);
    buffer_free(&listing->shared);
    arena_free(&listing->arena);
}

static int list_files(struct listing *listing, const char *folder,
                      const checkpoint_metadata *metadata, struct error *error)
{
    for (size_t i = 0; i < metadata->operators.len; i++) {
        snapshot_files files = metadata->operators.items[i].files;

        for (const snapshot_file *file = files.items; file < files.items + files.len; file++) {
            char *path;

            if (file->path.len == 0)
                continue;
            if ((path = snapshot_file_path(folder, file, error)) == NULL)
                return -1;
            BUFFER_PUSH(snapshot_file_is_shared(file) ? &listing->shared : &listing->own,
                        const char *, arena_str(&listing->arena, str_of(path)).ptr);
            free(path);
        }
    }
    return 0;
}

static const char *metadata_path(struct listing *listing, const char *folder)
{
    return arena_printf(&listing->arena, "%s/" CHECKPOINT_METADATA_NAME, folder).ptr;
}

/* Adds to the listing. `id` is as for checkpoint_dispose. */
static int read_listing(struct listing *listing, struct fs *fs, const char *folder, uint64_t id,
                        struct error *error)
{
    checkpoint_metadata *metadata = metadata_read(fs, folder, error);
    int status;

    if (metadata == NULL)
        return -1;
    if (id != 0 && metadata->id != id)
        status = error_set(error, ERROR_NOT_FOUND, "\"%s\" holds another checkpoint", folder);
    else
        status = list_files(listing, folder, metadata, error);
    free(metadata);
    return status;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(basename(*(const char *const *)left), basename(*(const char *const *)right));
}

static void sort_shared(struct listing *listing)
{
    if (listing->shared.size > 0)
        qsort(listing->shared.data, BUFFER_COUNT(&listing->shared, const char *),
              sizeof(const char *), compare_names);
}

/* After sort_shared. It takes a name or a path. */
static bool lists_shared(const struct listing *listing, const char *name)
{
    return listing->shared.size > 0 &&
           bsearch(&name, listing->shared.data, BUFFER_COUNT(&listing->shared, const char *),
                   sizeof name, compare_names) != NULL;
}

/* ---- An earlier job's ---- */

struct earlier {
    const char *job_folder;
    struct arena arena;
    struct buffer found; /* of ha_checkpoint */
};

static void note_earlier(void *arg, const struct fs_entry *entry)
{
    struct earlier *self = arg;
    uint64_t id, epoch;

    if (parse_folder_name(entry->name, &id, &epoch))
        BUFFER_PUSH(&self->found, ha_checkpoint, .id = id,
                    .path = arena_printf(&self->arena, "%s/%s", self->job_folder, entry->name));
}

/* Of those that have metadata. It leaves `latest` if none is later. */
static int find_latest(struct fs *fs, struct earlier *self, ha_checkpoint *latest,
                       struct error *error)
{
    if (fs->ops->list(fs, self->job_folder, note_earlier, self, error) != 0)
        return -1;
    for (size_t i = 0; i < BUFFER_COUNT(&self->found, ha_checkpoint); i++) {
        const ha_checkpoint *found = &BUFFER_ITEMS(&self->found, ha_checkpoint)[i];
        const char *path =
            arena_printf(&self->arena, "%s/" CHECKPOINT_METADATA_NAME, found->path.ptr).ptr;

        if (found->id <= latest->id)
            continue;
        if (fs->ops->stat(fs, path, &(struct fs_entry){0}, error) == 0)
            *latest = *found;
        else if (error->code != ERROR_NOT_FOUND)
            return -1;
    }
    return 0;
}

int checkpoint_check_folder(struct fs *fs, const ha_job_record *record, struct error *error)
{
    struct earlier earlier = {.job_folder = record->checkpoint_folder.ptr};
    ha_checkpoint latest = {.id = record->origin.checkpoint};
    int status = 0;

    if (find_latest(fs, &earlier, &latest, error) != 0 && error->code != ERROR_NOT_FOUND) {
        status = error_prefix(error, "cannot use execution.checkpointing.dir");
    } else if (latest.path.len > 0) {
        error_set(error, ERROR_INVALID,
                  "an earlier job with this id has left the checkpoint \"%s\"", latest.path.ptr);
        status = error_hint(error, "Go on from it with -s. To go back or start empty, give the job "
                                   "another id, or remove that job's checkpoints.");
    }
    buffer_free(&earlier.found);
    arena_free(&earlier.arena);
    return status;
}

/* ---- Writing ---- */

static int check_visible(struct fs *fs, const struct buffer *paths, struct error *error)
{
    for (size_t i = 0; i < BUFFER_COUNT(paths, const char *); i++) {
        const char *path = BUFFER_ITEMS(paths, const char *)[i];

        if (fs->ops->stat(fs, path, &(struct fs_entry){0}, error) == 0)
            continue;
        if (error->code != ERROR_NOT_FOUND)
            return -1;
        return error_set(error, ERROR_NOT_FOUND,
                         "a TaskManager wrote \"%s\", but the JobManager does not see it: "
                         "checkpoints and savepoints need a folder that all machines share",
                         path);
    }
    return 0;
}

int checkpoint_write_metadata(struct fs *fs, const char *folder,
                              const checkpoint_metadata *metadata, struct error *error)
{
    struct listing listing = {0};
    struct buffer sealed = {0};
    int status = -1;

    if (list_files(&listing, folder, metadata, error) == 0 &&
        check_visible(fs, &listing.own, error) == 0 &&
        check_visible(fs, &listing.shared, error) == 0) {
        envelope_seal(&checkpoint_metadata_format, metadata, &sealed);
        status = fs_write_file(fs, metadata_path(&listing, folder), buffer_bytes(&sealed), error);
    }
    buffer_free(&sealed);
    listing_free(&listing);
    return status;
}

/* ---- Sweeping ---- */

static bool is_nothing(const void *arg, const char *name)
{
    (void)arg, (void)name;
    return false;
}

static int remove_if_empty(struct fs *fs, const char *folder, struct error *error)
{
    int count = storage_remove_garbage(fs, folder, is_nothing, NULL, error);

    return count == 0 ? fs->ops->remove(fs, folder, error) : count < 0 ? -1 : 0;
}

struct sweeping {
    const struct checkpoint_sweep *order;
    struct listing kept;
    uint64_t shared_up_to; /* a task may be about to list a later file */
};

static bool is_dead_checkpoint(const void *arg, const char *name)
{
    const struct checkpoint_sweep *order = arg;
    uint64_t id, epoch;

    if (!parse_folder_name(name, &id, &epoch))
        return false;
    for (size_t i = 0; i < order->kept.len; i++)
        if (order->kept.items[i].id == id)
            return false;
    return epoch <= order->epoch && id > order->above && id < order->below;
}

static bool is_dead_shared_file(const void *arg, const char *name)
{
    const struct sweeping *self = arg;
    char *rest;
    uint64_t id = strtoull(name, &rest, 10);

    return *rest == '-' && id > self->order->above && id <= self->shared_up_to &&
           !lists_shared(&self->kept, name);
}

static int sweep_folders(struct fs *fs, struct sweeping *self, struct error *error)
{
    const char *folder = self->order->job_folder;
    const char *shared = arena_printf(&self->kept.arena, "%s/" CHECKPOINT_SHARED_NAME, folder).ptr;

    if (storage_remove_garbage(fs, folder, is_dead_checkpoint, self->order, error) < 0 ||
        storage_remove_garbage(fs, shared, is_dead_shared_file, self, error) < 0)
        return -1;
    if (self->order->below != UINT64_MAX)
        return 0;
    return remove_if_empty(fs, shared, error) != 0 ? -1 : remove_if_empty(fs, folder, error);
}

int checkpoint_sweep(struct fs *fs, const struct checkpoint_sweep *sweep, struct error *error)
{
    struct sweeping self = {.order = sweep};
    int status = 0;

    for (size_t i = 0; status == 0 && i < sweep->kept.len; i++) {
        const ha_checkpoint *kept = &sweep->kept.items[i];

        if (kept->stop_id.len == 0 &&
            read_listing(&self.kept, fs, kept->path.ptr, kept->id, error) != 0)
            status = error_prefix(error, "no old checkpoint is removed");
        if (!kept->standalone)
            self.shared_up_to = kept->id;
    }
    if (sweep->below == UINT64_MAX)
        self.shared_up_to = UINT64_MAX;
    sort_shared(&self.kept);
    if (status == 0)
        status = sweep_folders(fs, &self, error);
    listing_free(&self.kept);
    return status;
}

/* ---- Disposing ---- */

struct disposal {
    struct fs *fs;
    const char *folder, *parent;
    struct listing listed, by_others;
    struct buffer others; /* of paths: what lies beside it */
};

static void note_other(void *arg, const struct fs_entry *entry)
{
    struct disposal *self = arg;

    if (entry->is_folder && strcmp(entry->name, basename(self->folder)) != 0 &&
        strcmp(entry->name, CHECKPOINT_SHARED_NAME) != 0)
        BUFFER_PUSH(&self->others, const char *,
                    arena_printf(&self->listed.arena, "%s/%s", self->parent, entry->name).ptr);
}

static int read_others(struct disposal *self, struct error *error)
{
    if (self->fs->ops->list(self->fs, self->parent, note_other, self, error) != 0)
        return -1;
    for (size_t i = 0; i < BUFFER_COUNT(&self->others, const char *); i++)
        if (read_listing(&self->by_others, self->fs, BUFFER_ITEMS(&self->others, const char *)[i],
                         0, error) != 0 &&
            error->code != ERROR_NOT_FOUND)
            return -1;
    sort_shared(&self->by_others);
    return 0;
}

/* Forged metadata could name a folder as "..". */
static int remove_files(struct disposal *self, const struct buffer *paths, struct error *error)
{
    for (size_t i = 0; i < BUFFER_COUNT(paths, const char *); i++) {
        const char *path = BUFFER_ITEMS(paths, const char *)[i], *name = basename(path);

        if (name[0] != '.' && name[0] != '\0' && !lists_shared(&self->by_others, path) &&
            self->fs->ops->remove(self->fs, path, error) != 0)
            return -1;
    }
    return 0;
}

/* The last checkpoint of a job takes the job's folder with it. */
static int remove_job_folder(struct disposal *self, struct error *error)
{
    char *shared = snapshot_shared_folder(self->folder);
    int status = remove_if_empty(self->fs, shared, error);

    free(shared);
    return status == 0 ? remove_if_empty(self->fs, self->parent, error) : -1;
}

/* The metadata goes last, so that another try finds what is left. */
static int dispose(struct disposal *self, uint64_t id, struct error *error)
{
    struct fs *fs = self->fs;
    bool shares;

    if (read_listing(&self->listed, fs, self->folder, id, error) != 0)
        return -1;
    shares = self->listed.shared.size > 0;
    if ((shares && read_others(self, error) != 0) ||
        remove_files(self, &self->listed.own, error) != 0 ||
        remove_files(self, &self->listed.shared, error) != 0 ||
        fs->ops->remove(fs, metadata_path(&self->listed, self->folder), error) != 0 ||
        remove_if_empty(fs, self->folder, error) != 0)
        return -1;
    return shares && self->others.size == 0 ? remove_job_folder(self, error) : 0;
}

int checkpoint_dispose(struct fs *fs, const char *folder, uint64_t id, struct error *error)
{
    struct disposal self = {.fs = fs, .folder = folder};
    int status;

    self.parent =
        arena_str(&self.listed.arena, (skink_str){folder, (size_t)(strrchr(folder, '/') - folder)})
            .ptr;
    status = dispose(&self, id, error);
    buffer_free(&self.others);
    listing_free(&self.listed);
    listing_free(&self.by_others);
    return status;
}
