#include "ha/zookeeper_handle.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "base/log.h"
#include "config/secret.h"

/* The header declares it only beside another layout of its structs. NULL if the library lacks it.
 */
__attribute__((weak, visibility("default"))) zhandle_t *
zookeeper_init_ssl(const char *host, const char *cert, watcher_fn watcher, int recv_timeout,
                   const clientid_t *clientid, void *context, int flags);

char *zookeeper_tls_files(const struct ha_zookeeper_settings *settings, struct error *error)
{
    const char *files[] = {settings->tls_ca_file, settings->tls_cert_file, settings->tls_key_file};
    size_t given = 0;

    for (size_t i = 0; i < COUNT_OF(files); i++)
        given += str_of(files[i]).len > 0;
    if (given == 0)
        return xstrdup("");
    if (given < COUNT_OF(files)) {
        error_set(error, ERROR_INVALID,
                  "TLS to ZooKeeper needs all of high-availability.zookeeper.ssl.ca-file, "
                  "cert-file and key-file");
        return NULL;
    }
    if (zookeeper_init_ssl == NULL) {
        error_set(error, ERROR_INVALID,
                  "high-availability.zookeeper.ssl is set, but this machine's libzookeeper_mt was "
                  "built without TLS");
        error_hint(error, "Install one that was built with OpenSSL, or use a tunnel.");
        return NULL;
    }
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        bool has_comma = strchr(files[i], ',') != NULL;

        if (has_comma || access(files[i], R_OK) != 0) {
            error_system(error, has_comma ? EINVAL : errno,
                         "cannot use \"%s\" for TLS to ZooKeeper", files[i]);
            return NULL;
        }
    }
    if (secret_check_private(settings->tls_key_file, error) != 0)
        return NULL;
    /* The last is the key's password. Without one, OpenSSL might ask at the terminal. */
    return xprintf("%s,%s,%s,none", files[0], files[1], files[2]);
}

static void log_library(const char *message)
{
    log_debug("%s", message);
}

/* The library's level holds for the whole process, and its messages share a static buffer. */
static void silence_library(void)
{
    if (log_get_level() != LOG_LEVEL_DEBUG)
        zoo_set_debug_level(0);
}

zhandle_t *zookeeper_handle_open(const char *servers, const char *tls_files, int timeout_ms,
                                 watcher_fn watcher, void *context)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, silence_library);
    if (tls_files[0] != '\0')
        return zookeeper_init_ssl(servers, tls_files, watcher, timeout_ms, NULL, context, 0);
    return zookeeper_init2(servers, watcher, timeout_ms, NULL, context, 0, log_library);
}
