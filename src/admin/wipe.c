/* `skink cluster wipe`: forgets a cluster's jobs on purpose. Their checkpoints stay. */
#include "admin/admin.h"
#include "admin/store.h"
#include "cli/console.h"
#include "config/file_systems.h"
#include "jobmanager/storage.h"

static void show_job(struct zookeeper_admin *admin, const char *id, struct arena *arena)
{
    const struct part_layout *layout = &layout_parts[PART_CHECKPOINTS];
    const char *name = arena_printf(arena, LAYOUT_JOBS "/%s", id).ptr;
    struct error error;
    ha_job_record *job = zookeeper_admin_read(admin, name, &layout_job, &error);
    stored_part *part = zookeeper_admin_read(
        admin, arena_printf(arena, "%s/%s", name, layout->name).ptr, &layout->format, &error);

    console_line(stdout, "Job %s (%s)", id, job != NULL ? job->name.ptr : "unreadable");
    if (part != NULL && part->checkpoints.len > 0)
        console_line(stdout, "  its last checkpoint stays in %s",
                     part->checkpoints.items[part->checkpoints.len - 1].path.ptr);
    free(part);
    free(job);
}

static int ask_consent(const char *root, struct error *error)
{
    char answer[1024] = "";

    console_line(stdout, "Type %s to go on:", root);
    fflush(stdout);
    if (fgets(answer, sizeof answer, stdin) != NULL &&
        str_is((skink_str){answer, strcspn(answer, "\n")}, root))
        return 0;
    error_set(error, ERROR_INVALID, "it was not confirmed, and nothing was removed");
    return error_hint(error, "In a script, give --yes.");
}

/* Other clusters may share the storage folder. Only the epoch's znode says which part is ours. */
static int find_folder(struct zookeeper_admin *admin, const struct config *config,
                       struct arena *arena, const char **folder, struct error *error)
{
    stored_epoch *epoch = zookeeper_admin_read(admin, LAYOUT_EPOCH, &layout_epoch, error);

    *folder = NULL;
    if (epoch == NULL)
        return error->code == ERROR_NOT_FOUND || error->code == ERROR_CORRUPT ? 0 : -1;
    if (config->ha_storage_dir[0] != '\0')
        *folder = storage_jobs_folder(config, (ha_epoch){epoch->incarnation, 0}, arena).ptr;
    free(epoch);
    return 0;
}

static int remove_folder(const struct config *config, const char *folder, struct error *error)
{
    struct fs *fs = config_open_fs(config);
    int status = fs->ops->remove(fs, folder, error);

    fs_router_free(fs);
    return status;
}

static int wipe(struct zookeeper_admin *admin, const struct invocation *invocation,
                struct arena *arena, struct error *error)
{
    const char *root = zookeeper_admin_root(admin), *folder;
    str_list jobs;

    if (zookeeper_admin_require_no_jobmanager(admin, error) != 0 ||
        find_folder(admin, invocation->config, arena, &folder, error) != 0 ||
        zookeeper_admin_list(admin, LAYOUT_JOBS, arena, &jobs, error) != 0)
        return -1;
    for (size_t i = 0; i < jobs.len; i++)
        show_job(admin, jobs.items[i].ptr, arena);
    console_line(stdout, "This removes znode %s%s%s. %s", root,
                 folder != NULL ? " and folder " : "", folder != NULL ? folder : "",
                 jobs.len > 0 ? "The jobs above will not resume." : "It holds no job.");
    if (invocation->flags[FLAG_YES] == NULL && ask_consent(root, error) != 0)
        return -1;
    /* The epoch outlasts the files, so that a second try finds them. */
    if (zookeeper_admin_require_no_jobmanager(admin, error) != 0 ||
        zookeeper_admin_remove(admin, LAYOUT_JOBS, error) != 0 ||
        (folder != NULL && remove_folder(invocation->config, folder, error) != 0))
        return -1;
    return zookeeper_admin_remove(admin, "", error);
}

int verb_cluster_wipe(const struct invocation *invocation)
{
    struct zookeeper_admin *admin = NULL;
    struct arena arena = {0};
    struct error error;
    int status;

    if (invocation->config->ha_type == CONFIG_HA_NONE)
        error_set(&error, ERROR_INVALID, "the configured cluster is not highly available");
    else
        admin = admin_open_store(invocation->config, &error);
    status = admin != NULL ? wipe(admin, invocation, &arena, &error) : -1;
    zookeeper_admin_close(admin);
    arena_free(&arena);
    if (status != 0)
        return console_error(&error);
    puts("The cluster's HA data is gone.");
    return EXIT_SUCCESS;
}
