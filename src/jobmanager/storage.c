#include "jobmanager/storage.h"

#include <inttypes.h>
#include <libgen.h>

#include "base/limits.h"
#include "jobmanager/jobmanager.h"
#include "worker/worker.h"

/* ---- Removing some entries of a folder ---- */

struct listing {
    is_garbage_fn *is_garbage;
    const void *arg;
    const char *folder;
    struct arena arena;
    struct buffer garbage; /* of paths */
    size_t kept;
};

static void sort_entry(void *arg, const struct fs_entry *entry)
{
    struct listing *listing = arg;

    if (listing->is_garbage(listing->arg, entry->name))
        BUFFER_PUSH(&listing->garbage, const char *,
                    arena_printf(&listing->arena, "%s/%s", listing->folder, entry->name).ptr);
    else
        listing->kept++;
}

int storage_remove_garbage(struct fs *fs, const char *folder, is_garbage_fn *is_garbage,
                           const void *arg, struct error *error)
{
    struct listing listing = {.is_garbage = is_garbage, .arg = arg, .folder = folder};
    int status = fs->ops->list(fs, folder, sort_entry, &listing, error);

    if (status != 0 && error->code == ERROR_NOT_FOUND)
        status = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&listing.garbage, const char *); i++)
        if (fs->ops->remove(fs, BUFFER_ITEMS(&listing.garbage, const char *)[i], error) != 0)
            status = -1;
    buffer_free(&listing.garbage);
    arena_free(&listing.arena);
    return status != 0 ? -1 : listing.kept > 0;
}

bool storage_take_number(const char **text, uint64_t *number)
{
    char *end;

    if ((*text)[0] != '-' || (*text)[1] < '0' || (*text)[1] > '9')
        return false;
    *number = strtoull(*text + 1, &end, 10);
    *text = end;
    return true;
}

/* ---- Jobs ---- */

skink_str storage_jobs_folder(const struct config *config, ha_epoch epoch, struct arena *arena)
{
    if (config->ha_type == CONFIG_HA_NONE)
        return str_of("");
    return arena_printf(arena, "%s/jobs-%016" PRIx64, config->ha_storage_dir, epoch.incarnation);
}

void storage_name_job(const struct job_spec *spec, const char *id, ha_epoch epoch,
                      struct arena *arena, ha_job_record *record)
{
    skink_str jobs = storage_jobs_folder(spec->config, epoch, arena);
    const char *folder = arena_printf(arena, "%s/%s-%" PRIu64, jobs.ptr, id, epoch.number).ptr;

    record->checkpoint_folder = arena_printf(arena, "%s/%s", spec->config->checkpoint_dir, id);
    if (jobs.len == 0)
        return;
    record->graph = (ha_blob){arena_printf(arena, "%s/graph", folder),
                              {spec->sealed_graph->sha256, SHA256_DIGEST_LENGTH}};
    record->program = (ha_blob){arena_printf(arena, "%s/program", folder),
                                {spec->program->sha256, SHA256_DIGEST_LENGTH}};
}

static int write_blobs(struct fs *fs, const struct job_spec *spec, const ha_job_record *record,
                       struct error *error)
{
    if (fs_write_file(fs, record->graph.path.ptr, buffer_bytes(&spec->sealed_graph->bytes),
                      error) != 0 ||
        fs_write_file(fs, record->program.path.ptr, buffer_bytes(&spec->program->bytes), error) !=
            0)
        return error_prefix(error, "cannot store the job in high-availability.storageDir");
    return 0;
}

int storage_write_job(struct fs *fs, const struct job_spec *spec, const ha_job_record *record,
                      struct error *error)
{
    const char *checkpoints = record->checkpoint_folder.ptr;
    char *path = str_dup(record->graph.path);
    const char *folder = path[0] != '\0' ? dirname(path) : NULL;
    int status = folder != NULL ? write_blobs(fs, spec, record, error) : 0;
    struct error ignored;

    if (status == 0 && fs_make_folders(fs, checkpoints, error) != 0)
        status = error_prefix(error, "cannot use execution.checkpointing.dir");
    if (status != 0 && folder != NULL)
        fs->ops->remove(fs, folder, &ignored);
    free(path);
    return status;
}

static int read_blob(struct fs *fs, ha_blob blob, struct hashed_bytes *hashed, struct error *error)
{
    if (fs_read_file(fs, blob.path.ptr, LIMIT_PROGRAM_BYTES, &hashed->bytes, error) != 0)
        return -1;
    hashed_bytes_digest(hashed);
    if (blob.sha256.len != sizeof hashed->sha256 ||
        memcmp(blob.sha256.ptr, hashed->sha256, sizeof hashed->sha256) != 0)
        return error_set(error, ERROR_CORRUPT, "file \"%s\" is damaged: its SHA-256 has changed",
                         blob.path.ptr);
    return 0;
}

int storage_read_job(struct fs *fs, const ha_job_record *record, struct job_spec *spec,
                     struct error *error)
{
    if (read_blob(fs, record->graph, spec->sealed_graph, error) != 0)
        return -1;
    return read_blob(fs, record->program, spec->program, error);
}

struct job_selection {
    str_list ids;
    bool listed;    /* whether those go, or the others */
    uint64_t epoch; /* the last whose files go */
};

static bool is_selected_job(const void *arg, const char *name)
{
    const struct job_selection *selection = arg;
    skink_str id = {name, strspn(name, "0123456789abcdef")};
    const char *rest = name + id.len;
    uint64_t epoch;

    if (id.len != JOB_ID_LENGTH || !storage_take_number(&rest, &epoch) || *rest != '\0' ||
        epoch > selection->epoch)
        return false;
    for (size_t i = 0; i < selection->ids.len; i++)
        if (str_equal(id, selection->ids.items[i]))
            return selection->listed;
    return !selection->listed;
}

static int remove_jobs(struct fs *fs, const char *jobs_folder, struct job_selection selection,
                       struct error *error)
{
    if (jobs_folder[0] == '\0')
        return 0;
    return storage_remove_garbage(fs, jobs_folder, is_selected_job, &selection, error) < 0 ? -1 : 0;
}

int storage_remove_job(struct fs *fs, const char *jobs_folder, const char *id, uint64_t epoch,
                       struct error *error)
{
    skink_str only = str_of(id);

    return remove_jobs(fs, jobs_folder, (struct job_selection){{&only, 1}, true, epoch}, error);
}

int storage_sweep_jobs(struct fs *fs, const char *jobs_folder, str_list stored_ids, uint64_t epoch,
                       struct error *error)
{
    return remove_jobs(fs, jobs_folder, (struct job_selection){stored_ids, false, epoch - 1},
                       error);
}
