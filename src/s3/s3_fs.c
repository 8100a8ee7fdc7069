/*
 * S3 as a file system. A folder is the common beginning of keys, so it exists while it holds
 * something, and an absent one lists as empty. A rename is a copy and then a removal.
 */
#include <inttypes.h>
#include <stdio.h>

#include "module/module.h"
#include "remote/xml.h"
#include "s3/upload.h"

/* For a request whose answer does not matter. */
static int order(struct fs *fs, const char *method, const char *path, struct error *error)
{
    struct http_answer answer = {0};
    int status =
        s3_send((struct s3 *)fs, &(struct s3_request){method, path, .query = NULL}, &answer, error);

    buffer_free(&answer.body);
    return status;
}

/* ---- Listing ---- */

struct listing {
    const char *prefix;
    fs_visit_fn *visit; /* gets what follows the prefix, which is empty for a folder's marker */
    void *arg;
    struct buffer key, next_page;
    uint64_t size;
    bool is_truncated;
};

static void on_element(void *arg, size_t depth, const char *name, const char *text)
{
    struct listing *self = arg;
    bool is_folder = strcmp(name, "CommonPrefixes") == 0;

    if (depth == 2 && (strcmp(name, "Key") == 0 || strcmp(name, "Prefix") == 0)) {
        self->key.size = 0;
        if (strncmp(text, self->prefix, strlen(self->prefix)) == 0)
            buffer_printf(&self->key, "%s", text + strlen(self->prefix));
    } else if (depth == 2 && strcmp(name, "Size") == 0) {
        self->size = strtoull(text, NULL, 10);
    } else if (depth == 1 && (is_folder || strcmp(name, "Contents") == 0)) {
        self->key.size -= is_folder && self->key.size > 0;
        self->visit(self->arg, &(struct fs_entry){buffer_text(&self->key), is_folder,
                                                  .size = is_folder ? 0 : self->size});
    } else if (depth == 1 && strcmp(name, "NextContinuationToken") == 0) {
        http_escape(&self->next_page, text, true);
    } else if (depth == 1 && strcmp(name, "IsTruncated") == 0) {
        self->is_truncated = strcmp(text, "true") == 0;
    }
}

enum reach { JUST_ONE, CHILDREN, DESCENDANTS };

static int list_page(struct fs *fs, const char *bucket, struct listing *listing, enum reach reach,
                     struct error *error)
{
    struct http_answer answer = {0};
    struct buffer query = {0};
    int status;

    if (listing->next_page.size > 0)
        buffer_printf(&query, "continuation-token=%s&", buffer_text(&listing->next_page));
    buffer_printf(&query, "%slist-type=2&%sprefix=", reach != DESCENDANTS ? "delimiter=%2F&" : "",
                  reach == JUST_ONE ? "max-keys=1&" : "");
    http_escape(&query, listing->prefix, true);
    listing->next_page.size = 0;
    listing->is_truncated = false;
    status =
        s3_send((struct s3 *)fs, &(struct s3_request){"GET", bucket, .query = buffer_text(&query)},
                &answer, error);
    if (status == 0)
        status = xml_walk(buffer_bytes(&answer.body), on_element, listing, error);
    if (status == 0 && reach != JUST_ONE && listing->is_truncated && listing->next_page.size == 0)
        status = error_set(error, ERROR_IO, "the server cuts the list short, and has no next page");
    buffer_free(&answer.body);
    buffer_free(&query);
    return status;
}

static int list_keys(struct fs *fs, const char *path, enum reach reach, fs_visit_fn *visit,
                     void *arg, struct error *error)
{
    char *bucket = xmemdup(path, fs_root_length(path));
    char *prefix = xprintf("%s%s", s3_key_of(path), s3_key_of(path)[0] != '\0' ? "/" : "");
    struct listing listing = {prefix, visit, arg, .size = 0};
    int status;

    do
        status = list_page(fs, bucket, &listing, reach, error);
    while (status == 0 && listing.is_truncated && reach != JUST_ONE);
    buffer_free(&listing.key);
    buffer_free(&listing.next_page);
    free(prefix);
    free(bucket);
    return status != 0 ? error_prefix(error, "cannot list \"%s\"", path) : 0;
}

struct visitor {
    fs_visit_fn *visit;
    void *arg;
};

static void skip_marker(void *arg, const struct fs_entry *entry)
{
    const struct visitor *visitor = arg;

    if (entry->name[0] != '\0')
        visitor->visit(visitor->arg, entry);
}

static int list_folder(struct fs *fs, const char *path, fs_visit_fn *visit, void *arg,
                       struct error *error)
{
    return list_keys(fs, path, CHILDREN, skip_marker, &(struct visitor){visit, arg}, error);
}

/* ---- Objects ---- */

static int look_up(struct fs *fs, const char *path, struct remote_original *original,
                   struct error *error)
{
    struct http_answer answer = {0};
    int status = s3_key_of(path)[0] == '\0'
                     ? error_set(error, ERROR_NOT_FOUND, "it is a bucket")
                     : s3_send((struct s3 *)fs, &(struct s3_request){"HEAD", path, .query = NULL},
                               &answer, error);

    original->size = answer.length;
    snprintf(original->version, sizeof original->version, "%s", answer.etag);
    buffer_free(&answer.body);
    return status != 0 ? error_prefix(error, "cannot find \"%s\"", path) : 0;
}

static void note_any(void *found, const struct fs_entry *entry)
{
    (void)entry;
    *(bool *)found = true;
}

/* Some servers answer for a folder as for an empty object. */
static int stat_path(struct fs *fs, const char *path, struct fs_entry *entry, struct error *error)
{
    struct remote_original original;
    bool is_file = look_up(fs, path, &original, error) == 0, is_folder = s3_key_of(path)[0] == '\0';

    if ((!is_file && error->code != ERROR_NOT_FOUND) ||
        ((!is_file || original.size == 0) &&
         list_keys(fs, path, JUST_ONE, note_any, &is_folder, error) != 0))
        return -1;
    *entry = (struct fs_entry){.is_folder = is_folder, .size = is_folder ? 0 : original.size};
    return is_file || is_folder
               ? 0
               : error_set(error, ERROR_NOT_FOUND,
                           "cannot find \"%s\": no object has that key, or one below it", path);
}

static int fetch(struct fs *fs, const char *path, const struct remote_original *original,
                 uint64_t offset, size_t size, struct buffer *out, struct error *error)
{
    char *range = xprintf("Range: bytes=%" PRIu64 "-%" PRIu64, offset, offset + size - 1);
    struct http_answer answer = {.body = *out};
    int status = s3_send((struct s3 *)fs, &(struct s3_request){"GET", path, .headers = {range}},
                         &answer, error);

    if (status == 0 && strcmp(answer.etag, original->version) != 0)
        status = error_set(error, ERROR_IO, "it was replaced while it was being read");
    *out = answer.body;
    free(range);
    return status != 0 ? error_prefix(error, "cannot read \"%s\"", path) : 0;
}

static int upload(struct fs *fs, const char *path, const struct spool *spool, struct error *error)
{
    return s3_upload((struct s3 *)fs, path, spool, error) != 0
               ? error_prefix(error, "cannot write \"%s\"", path)
               : 0;
}

/* There is nothing to make, but a wrong bucket or credential should show now. */
static int make_folder(struct fs *fs, const char *path, struct error *error)
{
    return list_keys(fs, path, JUST_ONE, note_any, &(bool){false}, error);
}

static int rename_file(struct fs *fs, const char *from, const char *to, struct error *error)
{
    struct remote_original original, other;

    if (look_up(fs, from, &original, error) != 0)
        return -1;
    if (look_up(fs, to, &other, error) == 0)
        error_set(error, ERROR_EXISTS, "it exists");
    if (error->code == ERROR_NOT_FOUND &&
        s3_copy((struct s3 *)fs, from, original.size, to, error) == 0 &&
        order(fs, "DELETE", from, error) == 0)
        return 0;
    return error_prefix(error, "cannot rename \"%s\" to \"%s\"", from, to);
}

static void note_name(void *names, const struct fs_entry *entry)
{
    buffer_append(names, entry->name, strlen(entry->name) + 1);
}

static int remove_key(struct fs *fs, const char *path, struct error *error)
{
    return order(fs, "DELETE", path, error) == 0 || error->code == ERROR_NOT_FOUND
               ? 0
               : error_prefix(error, "cannot remove \"%s\"", path);
}

/* A bucket is emptied, and stays. */
static int remove_tree(struct fs *fs, const char *path, struct error *error)
{
    struct buffer names = {0};
    int status = list_keys(fs, path, DESCENDANTS, note_name, &names, error);

    for (size_t at = 0; status == 0 && at < names.size; at += strlen((char *)names.data + at) + 1) {
        char *below = xprintf("%s/%s", path, (char *)names.data + at);

        status = s3_key_of(below)[0] != '\0' ? remove_key(fs, below, error) : 0;
        free(below);
    }
    buffer_free(&names);
    return status == 0 && s3_key_of(path)[0] != '\0' ? remove_key(fs, path, error) : status;
}

static void free_s3(struct fs *fs)
{
    s3_close((struct s3 *)fs);
    free(fs);
}

static struct fs *make_s3(const fs_settings *settings, struct error *error)
{
    static const struct fs_ops ops = {REMOTE_FILE_OPS,       .stat = stat_path,
                                      .list = list_folder,   .make_folder = make_folder,
                                      .rename = rename_file, .remove = remove_tree};
    struct s3 *s3 = NEW(struct s3);

    s3->remote = (struct remote_fs){{&ops}, settings, look_up, fetch, upload};
    if (s3_init(s3, settings, error) == 0)
        return &s3->remote.fs;
    free_s3(&s3->remote.fs);
    return NULL;
}

MODULE({"fs", &(const struct fs_provider){make_s3, free_s3}});
