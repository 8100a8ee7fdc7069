#include "yarn/staging.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "admin/certificate.h"
#include "admin/store.h"
#include "base/limits.h"
#include "config/file_systems.h"
#include "yarn/bundle.h"

enum { RANDOM_WORDS = 8, FILE_BYTES_MAX = 16 << 20 };

static const struct {
    const char *name, *key;
} staged[STAGED_COUNT] = {
    [STAGED_TOKEN] = {"token", "rest.token-file"},
    [STAGED_SECRET] = {"secret", "security.secret-file"},
    [STAGED_CERTIFICATE] = {"certificate.pem", "security.ssl.rest.ca-file"},
    [STAGED_SETTINGS] = {"settings", NULL},
};

void staging_init(struct staging *staging, struct yarn_access *access, const char *application_id)
{
    *staging =
        (struct staging){access, .folder = xprintf("%s/%s", access->staging_root, application_id)};
    staging->bundle_uri = xprintf("%s/bundle.tar", staging->folder);
}

void staging_release(struct staging *staging)
{
    for (size_t i = 0; i < BUFFER_COUNT(&staging->descriptors, int); i++)
        close(BUFFER_ITEMS(&staging->descriptors, int)[i]);
    for (size_t i = 0; i < STAGED_COUNT; i++)
        buffer_free(&staging->files[i]);
    buffer_free(&staging->descriptors);
    free(staging->bundle_uri);
    free(staging->folder);
}

/* ---- Packing ---- */

struct packing {
    struct buffer bundle;
    struct buffer settings; /* of graph_setting; of two for a key, the later counts */
    struct arena texts;
};

static void add_setting(struct packing *packing, const char *key, const char *value)
{
    BUFFER_PUSH(&packing->settings, graph_setting, str_of(key), str_of(value));
}

/* No container is where the config of the client's own machine says. */
static void inherit_setting(void *packing, const char *key, const char *value)
{
    static const char *const of_a_machine[] = {"jobmanager.bind-host", "taskmanager.bind-host",
                                               "rest.address", "rest.bind-address"};

    for (size_t i = 0; i < COUNT_OF(of_a_machine); i++)
        if (strcmp(key, of_a_machine[i]) == 0)
            return;
    add_setting(packing, key, value);
}

/* Points the key at a file of the bundle, and returns its name there. */
static const char *place(struct packing *packing, const char *key, const char *file)
{
    const char *path = arena_printf(&packing->texts, LAUNCH_PREFIX "/etc/%s", file).ptr;

    add_setting(packing, key, path);
    return path + strlen(LAUNCH_PREFIX "/");
}

static void append_random_line(struct buffer *file)
{
    for (int i = 0; i < RANDOM_WORDS; i++)
        buffer_printf(file, "%08x", arc4random());
    buffer_printf(file, "\n");
}

static int pack_credentials(struct packing *packing, struct buffer *files, struct error *error)
{
    struct buffer key = {0};
    int status;

    append_random_line(&files[STAGED_TOKEN]);
    append_random_line(&files[STAGED_SECRET]);
    certificate_make_key(&key);
    status = certificate_make_authority(buffer_bytes(&key), &files[STAGED_CERTIFICATE], error);
    if (status == 0)
        status = bundle_add(&packing->bundle, LAUNCH_SIGNING_KEY, buffer_bytes(&key), error);
    for (size_t i = 0; status == 0 && i < STAGED_SETTINGS; i++)
        status = bundle_add(&packing->bundle, place(packing, staged[i].key, staged[i].name),
                            buffer_bytes(&files[i]), error);
    buffer_free(&key);
    return status;
}

static int pack_own_files(struct packing *packing, const struct config *config,
                          const char *site_folder, struct error *error)
{
    static const char *const keys[] = {
        "high-availability.zookeeper.ssl.ca-file", "high-availability.zookeeper.ssl.cert-file",
        "high-availability.zookeeper.ssl.key-file", "metrics.reporter.prom.token-file"};
    const char *hadoop = place(packing, "env.hadoop.conf.dir", "hadoop");

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (config_text(config, keys[i])[0] != '\0' &&
            bundle_add_file(&packing->bundle, place(packing, keys[i], keys[i]),
                            config_text(config, keys[i]), error) != 0)
            return error_prefix(error, "%s", keys[i]);
    for (size_t i = 0; i < COUNT_OF(site_files); i++)
        if (bundle_add_file(&packing->bundle,
                            arena_printf(&packing->texts, "%s/%s", hadoop, site_files[i]).ptr,
                            arena_printf(&packing->texts, "%s/%s", site_folder, site_files[i]).ptr,
                            error) != 0 &&
            error->code != ERROR_NOT_FOUND)
            return -1;
    return 0;
}

static int pack_order(struct packing *packing, process_order order, struct buffer *sealed,
                      struct error *error)
{
    order.settings = (graph_settings){BUFFER_ITEMS(&packing->settings, graph_setting),
                                      BUFFER_COUNT(&packing->settings, graph_setting)};
    order_seal(&order, sealed);
    return bundle_add(&packing->bundle,
                      arena_printf(&packing->texts, LAUNCH_ORDER_FORMAT, order_role(&order)).ptr,
                      buffer_bytes(sealed), error);
}

/* An application's order has the job in it. */
static int pack_jobmanager_order(struct packing *packing, process_order order, struct error *error)
{
    struct buffer code = {0}, sealed = {0};
    int status = 0;

    if (order.kind == ORDER_APPLICATION) {
        status = fs_read_file(fs_local(), order.program.ptr, LIMIT_PROGRAM_BYTES, &code, error);
        if (status == 0 && code.size == 0)
            status = error_set(error, ERROR_INVALID, "the job \"%s\" is empty", order.program.ptr);
        order.program = str_of(basename(order.program.ptr));
        order.code = buffer_bytes(&code);
    }
    if (status == 0)
        status = pack_order(packing, order, &sealed, error);
    buffer_free(&sealed);
    buffer_free(&code);
    return status;
}

static int pack(struct packing *packing, struct staging *staging, const struct config *config,
                const process_order *order, struct error *error)
{
    add_setting(packing, "io.tmp.dirs", "tmp"); /* YARN makes it in each container's folder */
    config_visit_options(config, inherit_setting, packing);
    if (pack_credentials(packing, staging->files, error) != 0 ||
        pack_own_files(packing, config, staging->access->hdfs->site.folder, error) != 0 ||
        pack_order(packing, (process_order){.kind = ORDER_TASKMANAGER},
                   &staging->files[STAGED_SETTINGS], error) != 0 ||
        pack_jobmanager_order(packing, *order, error) != 0 ||
        bundle_add_skink(&packing->bundle, order->program.ptr, error) != 0)
        return -1;
    bundle_finish(&packing->bundle);
    return 0;
}

/* ---- HDFS ---- */

static int put(struct staging *staging, const char *name, const struct buffer *bytes,
               struct error *error)
{
    char *path = xprintf("%s/%s", staging->folder, name);
    struct webhdfs_request request = {"PUT", path, "CREATE&permission=600&overwrite=true",
                                      .to_data_node = true, .body = buffer_bytes(bytes)};
    struct http_answer answer = {0};
    int status = webhdfs_send(staging->access->hdfs, &request, &answer, error);

    buffer_free(&answer.body);
    free(path);
    return status;
}

static json_t *ask(struct staging *staging, const char *method, const char *path,
                   const char *operation, struct error *error)
{
    return webhdfs_ask(staging->access->hdfs,
                       &(struct webhdfs_request){method, path, .operation = operation}, error);
}

static int make_private(struct staging *staging, const char *folder, struct error *error)
{
    json_t *answer = ask(staging, "PUT", folder, "MKDIRS&permission=700", error);
    int status = answer != NULL ? 0 : -1;

    json_decref(answer);
    return status;
}

static int put_all(struct staging *staging, const struct buffer *archive,
                   struct staged_bundle *bundle, struct error *error)
{
    /* Checkpoints go into the root by default. One that exists stays as it is. */
    int status = make_private(staging, staging->access->staging_root, error);
    json_t *answer;

    if (status == 0)
        status = make_private(staging, staging->folder, error);
    if (status == 0)
        status = put(staging, basename(staging->bundle_uri), archive, error);
    for (size_t i = 0; status == 0 && i < STAGED_COUNT; i++)
        status = put(staging, staged[i].name, &staging->files[i], error);
    answer = status == 0 ? ask(staging, "GET", staging->bundle_uri, "GETFILESTATUS", error) : NULL;
    if (answer == NULL)
        return error_prefix(error, "cannot upload to \"%s\"", staging->folder);
    *bundle =
        (struct staged_bundle){staging->bundle_uri, (int64_t)archive->size,
                               json_integer_value(json_object_get(
                                   json_object_get(answer, "FileStatus"), "modificationTime"))};
    json_decref(answer);
    return 0;
}

int staging_upload(struct staging *staging, const struct config *config, const process_order *order,
                   struct staged_bundle *bundle, struct error *error)
{
    struct packing packing = {0};
    int status = pack(&packing, staging, config, order, error);

    if (status == 0)
        status = put_all(staging, &packing.bundle, bundle, error);
    buffer_free(&packing.bundle);
    buffer_free(&packing.settings);
    arena_free(&packing.texts);
    return status;
}

int staging_download(struct staging *staging, struct error *error)
{
    int status = 0;

    for (size_t i = 0; status == 0 && i < STAGED_COUNT; i++) {
        char *path = xprintf("%s/%s", staging->folder, staged[i].name);

        status = fs_read_file(&staging->access->hdfs->remote.fs, path, FILE_BYTES_MAX,
                              &staging->files[i], error);
        free(path);
    }
    return status;
}

/* ---- Clients ---- */

/* So that no credential is left on a disk. Returns the descriptor. */
static int keep_in_memory(struct staging *staging, enum staged which, struct error *error)
{
    const struct buffer *bytes = &staging->files[which];
    int fd = memfd_create(staged[which].name, MFD_CLOEXEC);

    if (fd >= 0)
        BUFFER_PUSH(&staging->descriptors, int, fd);
    if (fd < 0 || fchmod(fd, S_IRUSR) != 0 ||
        pwrite(fd, bytes->data, bytes->size, 0) != (ssize_t)bytes->size)
        return error_system(error, errno, "cannot keep the %s in memory", staged[which].name);
    return fd;
}

static void fill_gap(void *config, const char *key, const char *value)
{
    if (!config_is_set(config, key))
        config_set_valid(config, key, "%s", value);
}

int staging_join(struct staging *staging, struct config *config, struct error *error)
{
    static const char *const of_the_cluster[] = {
        "security.ssl.rest.enabled",          "high-availability.type",
        "high-availability.storageDir",       "high-availability.cluster-id",
        "high-availability.zookeeper.quorum", "high-availability.zookeeper.path.root"};
    int fd = keep_in_memory(staging, STAGED_SETTINGS, error);
    process_order *order = fd >= 0 ? order_read(fd, error) : NULL;
    struct config *cluster = order != NULL ? order_config(order, error) : NULL;

    free(order);
    if (cluster == NULL)
        return error_prefix(error, "cannot use the settings in \"%s\"", staging->folder);
    for (size_t i = 0; i < COUNT_OF(of_the_cluster); i++)
        config_copy_option(config, cluster, of_the_cluster[i]);
    config_visit_job_options(cluster, fill_gap, config);
    /* A submission is answered once the job has its containers, for which it may have to queue. */
    if (!config_is_set(config, "client.timeout"))
        config_set_valid(config, "client.timeout", "%" PRId64 " ms",
                         config->client_timeout_ms +
                             MIN(cluster->slot_request_timeout_ms, INT32_MAX));
    config_free(cluster);
    for (enum staged i = 0; i < STAGED_SETTINGS; i++) {
        fd = keep_in_memory(staging, i, error);
        if (fd < 0)
            return -1;
        config_set_valid(config, staged[i].key, "/proc/self/fd/%d", fd);
    }
    return 0;
}

/* ---- The end ---- */

static void clear_ha_data(const struct config *config)
{
    struct fs *fs = config_open_fs(config);
    struct error error;
    struct zookeeper_admin *admin = admin_open_store(config, &error);

    if (admin == NULL || zookeeper_admin_remove(admin, "", &error) != 0)
        log_warn("cannot remove the application's znodes: %s", error.message);
    zookeeper_admin_close(admin);
    if (fs->ops->remove(fs, config->ha_storage_dir, &error) != 0)
        log_warn("%s", error.message);
    fs_router_free(fs);
}

void staging_clear(struct staging *staging, const struct config *joined)
{
    struct fs *fs = &staging->access->hdfs->remote.fs;
    struct error error;

    /* Never a folder that other clusters share. */
    if (joined != NULL && joined->ha_type != CONFIG_HA_NONE &&
        strcmp(basename(joined->ha_storage_dir), basename(staging->folder)) == 0)
        clear_ha_data(joined);
    if (fs->ops->remove(fs, staging->folder, &error) != 0)
        log_warn("%s", error.message);
}
