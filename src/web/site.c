#include "web/site.h"

#include <event2/buffer.h>

#include "config/config.h"
#include "config/places.h"
#include "fs/fs.h"

#define FILE_BYTES_MAX (4 * MIB)

/* No route of the API begins so. */
#define FILES_PATH "/app/"

struct file {
    char *path;
    const char *type;
    struct buffer bytes;
};

struct site {
    struct buffer files;
    const char *peers; /* what the page may connect to besides its own origin */
};

static const char *type_of(const char *name)
{
    static const char *const types[][2] = {{".html", "text/html; charset=utf-8"},
                                           {".js", "text/javascript; charset=utf-8"},
                                           {".css", "text/css; charset=utf-8"},
                                           {".svg", "image/svg+xml"}};

    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (str_is(str_of(strrchr(name, '.')), types[i][0]))
            return types[i][1];
    return NULL;
}

static void note_file(void *arg, const struct fs_entry *entry)
{
    struct site *site = arg;
    const char *type = type_of(entry->name);

    if (type != NULL)
        BUFFER_PUSH(&site->files, struct file, xprintf(FILES_PATH "%s", entry->name), type, {0});
}

static int read_files(struct site *site, const char *folder, struct error *error)
{
    int status = fs_local()->ops->list(fs_local(), folder, note_file, site, error);

    for (size_t i = 0; status == 0 && i < BUFFER_COUNT(&site->files, struct file); i++) {
        struct file *file = &BUFFER_ITEMS(&site->files, struct file)[i];
        char *path = xprintf("%s/%s", folder, file->path + strlen(FILES_PATH));

        status = fs_read_file(fs_local(), path, FILE_BYTES_MAX, &file->bytes, error);
        free(path);
    }
    return status;
}

struct site *site_new(const struct config *config)
{
    struct site *site = NEW(struct site);
    struct error error;
    char *folder = places_installed("lib/skink/web", &error);

    /* The page turns to another JobManager when its own dies, and those are not known yet. */
    site->peers = "";
    if (config->ha_type != CONFIG_HA_NONE && !config->rest_behind_tls_proxy)
        site->peers = config->rest_tls ? " https:" : " http:";
    if (folder == NULL || read_files(site, folder, &error) != 0)
        log_warn("the dashboard will not work: %s", error.message);
    free(folder);
    return site;
}

void site_free(struct site *site)
{
    if (site == NULL)
        return;
    for (size_t i = 0; i < BUFFER_COUNT(&site->files, struct file); i++) {
        free(BUFFER_ITEMS(&site->files, struct file)[i].path);
        buffer_free(&BUFFER_ITEMS(&site->files, struct file)[i].bytes);
    }
    buffer_free(&site->files);
    free(site);
}

static const struct file *find(const struct site *site, skink_str target)
{
    skink_str path = {0};

    str_cut(&target, '?', &path);
    if (str_is(path, "/") || str_is(path, "/index.html"))
        path = str_of(FILES_PATH "index.html");
    for (size_t i = 0; i < BUFFER_COUNT(&site->files, struct file); i++)
        if (str_is(path, BUFFER_ITEMS(&site->files, struct file)[i].path))
            return &BUFFER_ITEMS(&site->files, struct file)[i];
    return NULL;
}

bool site_serve(void *arg, const struct head *head, struct evbuffer *out)
{
    const struct site *site = arg;
    const struct file *file = find(site, head->target);
    bool is_get = str_is(head->method, "GET");

    if (file == NULL || !(is_get || str_is(head->method, "HEAD")))
        return false;
    evbuffer_add_printf(
        out,
        "HTTP/1.1 200 OK\r\nContent-Type: %s\r\nContent-Length: %zu\r\n"
        "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; "
        "img-src 'self'; connect-src 'self'%s; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'\r\n"
        "Cross-Origin-Resource-Policy: same-origin\r\nCross-Origin-Opener-Policy: same-origin\r\n"
        "X-Content-Type-Options: nosniff\r\nX-Frame-Options: DENY\r\n"
        "Referrer-Policy: no-referrer\r\nCache-Control: no-cache\r\nConnection: close\r\n\r\n",
        file->type, file->bytes.size, site->peers);
    if (is_get && file->bytes.size > 0)
        evbuffer_add_reference(out, file->bytes.data, file->bytes.size, NULL, NULL);
    return true;
}
