/* HDFS as a file system. */
#include <inttypes.h>

#include "hadoop/webhdfs.h"

#define LIST "LISTSTATUS_BATCH"

static struct fs_entry entry_of(const json_t *status)
{
    const char *type = json_string_value(json_object_get(status, "type"));

    return (struct fs_entry){.name = json_string_value(json_object_get(status, "pathSuffix")),
                             .is_folder = str_is(str_of(type), "DIRECTORY"),
                             .size =
                                 (uint64_t)json_integer_value(json_object_get(status, "length")),
                             .is_special = str_is(str_of(type), "SYMLINK")};
}

static int stat_path(struct fs *fs, const char *path, struct fs_entry *entry, struct error *error)
{
    struct webhdfs_request request = {"GET", path, .operation = "GETFILESTATUS"};
    json_t *answer = webhdfs_ask((struct hdfs *)fs, &request, error);

    if (answer == NULL)
        return error_prefix(error, "cannot find \"%s\"", path);
    *entry = entry_of(json_object_get(answer, "FileStatus"));
    entry->name = NULL;
    json_decref(answer);
    return 0;
}

/* Leaves `next` empty after the last page, and otherwise with the parameter for the next. */
static int list_page(struct fs *fs, const char *path, fs_visit_fn *visit, void *arg,
                     struct buffer *next, struct error *error)
{
    char *operation = xprintf(LIST "%s", buffer_text(next));
    struct webhdfs_request request = {"GET", path, .operation = operation};
    json_t *answer = webhdfs_ask((struct hdfs *)fs, &request, error), *statuses = NULL;
    struct fs_entry entry = {0};
    json_int_t remaining = 0;
    int status = answer != NULL ? 0 : -1;

    if (status == 0 &&
        json_unpack(answer, "{s{s{s{so}}sI}}", "DirectoryListing", "partialListing", "FileStatuses",
                    "FileStatus", &statuses, "remainingEntries", &remaining) != 0)
        status = error_set(error, ERROR_IO, "the name node's answer is no listing");
    for (size_t i = 0; status == 0 && i < json_array_size(statuses); i++) {
        entry = entry_of(json_array_get(statuses, i));
        if (str_of(entry.name).len > 0)
            visit(arg, &entry);
        else
            status = error_set(error, ERROR_INVALID, "it is a file, not a folder");
    }
    next->size = 0;
    if (status == 0 && remaining > 0 && entry.name != NULL) {
        /* Hadoop documents it as startAfter, but 3.5.0 knows it in lower case only. */
        buffer_printf(next, "&startafter=");
        http_escape(next, entry.name, true);
        if (strcmp(operation + strlen(LIST), buffer_text(next)) == 0)
            status = error_set(error, ERROR_IO, "the name node repeats a page");
    }
    json_decref(answer);
    free(operation);
    return status;
}

static int list_folder(struct fs *fs, const char *path, fs_visit_fn *visit, void *arg,
                       struct error *error)
{
    struct buffer next = {0};
    int status;

    do
        status = list_page(fs, path, visit, arg, &next, error);
    while (status == 0 && next.size > 0);
    buffer_free(&next);
    return status != 0 ? error_prefix(error, "cannot list \"%s\"", path) : 0;
}

static int look_up(struct fs *fs, const char *path, struct remote_original *original,
                   struct error *error)
{
    struct fs_entry entry = {0};

    if (stat_path(fs, path, &entry, error) != 0)
        return -1;
    *original = (struct remote_original){.size = entry.size};
    return entry.is_folder ? error_set(error, ERROR_EXISTS, "\"%s\" is a folder, not a file", path)
                           : 0;
}

static int fetch(struct fs *fs, const char *path, const struct remote_original *original,
                 uint64_t offset, size_t size, struct buffer *out, struct error *error)
{
    char *operation = xprintf("OPEN&offset=%" PRIu64 "&length=%zu", offset, size);
    struct webhdfs_request request = {"GET", path, operation, .to_data_node = true};
    struct http_answer answer = {.body = *out};
    int status = webhdfs_send((struct hdfs *)fs, &request, &answer, error);

    (void)original;
    *out = answer.body;
    free(operation);
    return status != 0 ? error_prefix(error, "cannot read \"%s\"", path) : 0;
}

/* A broken upload leaves a shorter file, which the next try replaces. Data nodes sync each block.
 */
static int upload(struct fs *fs, const char *path, const struct spool *spool, struct error *error)
{
    struct webhdfs_request request = {"PUT",        path, "CREATE&createflag=create,sync_block",
                                      ",overwrite", true, .spool = spool};
    struct http_answer answer = {0};
    int status = webhdfs_send((struct hdfs *)fs, &request, &answer, error);

    buffer_free(&answer.body);
    return status != 0 ? error_prefix(error, "cannot write \"%s\"", path) : 0;
}

/* For an operation that answers true or false. */
static int order(struct fs *fs, struct webhdfs_request *request, bool *done, struct error *error)
{
    json_t *answer = webhdfs_ask((struct hdfs *)fs, request, error);
    int status = answer != NULL ? 0 : -1;

    *done = json_is_true(json_object_get(answer, "boolean"));
    json_decref(answer);
    return status;
}

static int make_folder(struct fs *fs, const char *path, struct error *error)
{
    struct webhdfs_request request = {"PUT", path, .operation = "MKDIRS"};
    bool done;

    if (order(fs, &request, &done, error) == 0 && !done)
        error_set(error, ERROR_IO, "the name node declines");
    return done ? 0 : error_prefix(error, "cannot create the folder \"%s\"", path);
}

/* The name node does not say why it declines, and may have done it for an earlier try. */
static int explain_rename(struct fs *fs, const char *from, const char *to, bool repeated,
                          struct error *error)
{
    struct fs_entry entry;
    bool has_target = stat_path(fs, to, &entry, error) == 0;

    if (!has_target && error->code != ERROR_NOT_FOUND)
        return -1;
    if (stat_path(fs, from, &entry, error) != 0)
        return error->code == ERROR_NOT_FOUND && repeated && has_target ? 0 : -1;
    return has_target ? error_set(error, ERROR_EXISTS, "it exists")
                      : error_set(error, ERROR_IO, "the name node declines");
}

static int rename_file(struct fs *fs, const char *from, const char *to, struct error *error)
{
    struct webhdfs_request request = {.method = "PUT", .path = from};
    struct buffer operation = {0};
    bool done;
    int status;

    buffer_printf(&operation, "RENAME&destination=");
    http_escape(&operation, to + fs_root_length(to), true);
    request.operation = buffer_text(&operation);
    status = order(fs, &request, &done, error);
    if (status == 0 && !done)
        status = explain_rename(fs, from, to, request.repeated, error);
    buffer_free(&operation);
    return status != 0 ? error_prefix(error, "cannot rename \"%s\" to \"%s\"", from, to) : 0;
}

/* False means that it was not there. */
static int remove_tree(struct fs *fs, const char *path, struct error *error)
{
    struct webhdfs_request request = {"DELETE", path, .operation = "DELETE&recursive=true"};
    bool done;

    return order(fs, &request, &done, error) != 0
               ? error_prefix(error, "cannot remove \"%s\"", path)
               : 0;
}

static void free_hdfs(struct fs *fs)
{
    struct hdfs *hdfs = (struct hdfs *)fs;

    http_pool_free(&hdfs->pool);
    site_free(&hdfs->site);
    free(hdfs);
}

static struct fs *make_hdfs(const fs_settings *settings, struct error *error)
{
    static const struct fs_ops ops = {REMOTE_FILE_OPS,       .stat = stat_path,
                                      .list = list_folder,   .make_folder = make_folder,
                                      .rename = rename_file, .remove = remove_tree};
    struct hdfs *hdfs = NEW(struct hdfs);

    hdfs->remote = (struct remote_fs){{&ops}, settings, look_up, fetch, upload};
    http_pool_init(&hdfs->pool);
    if (site_load(&hdfs->site, settings->hadoop_folder.ptr, error) == 0)
        return &hdfs->remote.fs;
    free_hdfs(&hdfs->remote.fs);
    return NULL;
}

const struct fs_provider hdfs_provider = {make_hdfs, free_hdfs};
