#include "ha/zookeeper_admin.h"

#include <errno.h>
#include <semaphore.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/limits.h"
#include "ha/zookeeper.h"
#include "ha/zookeeper_handle.h"

struct zookeeper_admin {
    zhandle_t *handle;
    sem_t connected;
    char *root;
    struct arena arena;
};

static void on_event(zhandle_t *handle, int type, int state, const char *path, void *context)
{
    struct zookeeper_admin *admin = context;

    (void)handle, (void)path;
    if (type == ZOO_SESSION_EVENT && state == ZOO_CONNECTED_STATE)
        sem_post(&admin->connected);
}

static bool await_connection(struct zookeeper_admin *admin, int64_t patience_ms)
{
    int64_t until = clock_monotonic_ns() + patience_ms * NS_PER_MS;
    const struct timespec deadline = {until / NS_PER_SECOND, until % NS_PER_SECOND};

    return TEMP_FAILURE_RETRY(sem_clockwait(&admin->connected, CLOCK_MONOTONIC, &deadline)) == 0;
}

/* The session outlives a connection that a server has dropped, or has left without an answer. */
static bool is_worth_repeating(struct zookeeper_admin *admin, int code, int tries)
{
    enum { TRIES_MOST = 4 };

    return (code == ZCONNECTIONLOSS || code == ZOPERATIONTIMEOUT) && tries < TRIES_MOST &&
           await_connection(admin, zoo_recv_timeout(admin->handle));
}

/* The code of a call that does no harm if it takes effect twice. */
#define INSIST(admin, function, ...)                            \
    __extension__({                                             \
        int last_code, tries = 0;                               \
        do                                                      \
            last_code = function((admin)->handle, __VA_ARGS__); \
        while (is_worth_repeating(admin, last_code, ++tries));  \
        last_code;                                              \
    })

static int connect_to(struct zookeeper_admin *admin, const char *servers,
                      const struct ha_zookeeper_settings *settings, int64_t patience_ms,
                      struct error *error)
{
    char *tls_files = zookeeper_tls_files(settings, error);

    if (tls_files == NULL)
        return -1;
    admin->handle = zookeeper_handle_open(servers, tls_files, (int)settings->session_timeout_ms,
                                          on_event, admin);
    free(tls_files);
    if (admin->handle == NULL)
        return error_set(error, ERROR_UNAVAILABLE, "ZooKeeper at %s has no host name that resolves",
                         servers);
    if (!await_connection(admin, patience_ms)) {
        error_set(error, ERROR_UNAVAILABLE, "ZooKeeper at %s grants no session", servers);
        return error_hint(error, "More than half of its servers must run and reach each other.");
    }
    zookeeper_admin_add_credential(admin, settings->credential);
    return 0;
}

struct zookeeper_admin *zookeeper_admin_open(const struct ha_zookeeper_settings *settings,
                                             const char *server, int64_t patience_ms,
                                             struct error *error)
{
    struct zookeeper_admin *admin = NEW(struct zookeeper_admin);
    char *servers = server != NULL ? xstrdup(server) : zookeeper_servers(settings->quorum, error);

    sem_init(&admin->connected, false, 0);
    if (servers == NULL || (admin->root = zookeeper_root(settings, error)) == NULL ||
        connect_to(admin, servers, settings, patience_ms, error) != 0) {
        zookeeper_admin_close(admin);
        admin = NULL;
    }
    free(servers);
    return admin;
}

void zookeeper_admin_close(struct zookeeper_admin *admin)
{
    if (admin == NULL)
        return;
    if (admin->handle != NULL)
        zookeeper_close(admin->handle);
    sem_destroy(&admin->connected);
    arena_free(&admin->arena);
    free(admin->root);
    free(admin);
}

const char *zookeeper_admin_root(const struct zookeeper_admin *admin)
{
    return admin->root;
}

int64_t zookeeper_admin_session_timeout_ms(struct zookeeper_admin *admin)
{
    return zoo_recv_timeout(admin->handle);
}

void zookeeper_admin_add_credential(struct zookeeper_admin *admin, const char *credential)
{
    zoo_add_auth(admin->handle, "digest", credential, (int)strlen(credential), NULL, NULL);
}

static const char *path_of(struct zookeeper_admin *admin, const char *name)
{
    return arena_printf(&admin->arena, "%s%s%s", admin->root, name[0] != '\0' ? "/" : "", name).ptr;
}

/* `harmless` is a code that counts as success. */
static int judge(int code, int harmless, const char *doing, const char *path, struct error *error)
{
    if (code == ZOK || code == harmless)
        return 0;
    if (code == ZNOAUTH) {
        error_set(error, ERROR_DENIED, "cannot %s znode %s: it is closed to this cluster's secret",
                  doing, path);
        return error_hint(error, "Use the secret that made it, or another "
                                 "high-availability.cluster-id.");
    }
    return error_set(error, code == ZNONODE ? ERROR_NOT_FOUND : ERROR_UNAVAILABLE,
                     "cannot %s znode %s: %s", doing, path, zerror(code));
}

/* The server checks the right to create before it looks whether the znode is there. */
static int create(struct zookeeper_admin *admin, const char *path, const struct ACL_vector *rights,
                  struct error *error)
{
    if (INSIST(admin, zoo_exists, path, false, NULL) == ZOK)
        return 0;
    return judge(INSIST(admin, zoo_create, path, "", 0, rights, 0, NULL, 0), ZNODEEXISTS, "create",
                 path, error);
}

/* The znode above the cluster's that follows `above`, which is "" at first. NULL after the last. */
static const char *next_above(struct zookeeper_admin *admin, const char *above)
{
    const char *end = strchr(admin->root + strlen(above) + 1, '/');

    if (end == NULL)
        return NULL;
    return arena_str(&admin->arena, (skink_str){admin->root, (size_t)(end - admin->root)}).ptr;
}

int zookeeper_admin_lay_out(struct zookeeper_admin *admin, struct error *error)
{
    static const char *const names[] = {"", LAYOUT_SCAFFOLD};

    for (const char *path = ""; (path = next_above(admin, path)) != NULL;)
        if (create(admin, path, ZOOKEEPER_SHARED_ACL, error) != 0)
            return -1;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (create(admin, path_of(admin, names[i]), &ZOO_CREATOR_ALL_ACL, error) != 0)
            return -1;
    return 0;
}

static int list(struct zookeeper_admin *admin, const char *path, struct arena *arena,
                str_list *children, struct error *error)
{
    struct String_vector strings = {0};
    int code = INSIST(admin, zoo_get_children, path, false, &strings);
    skink_str *names = ARENA_NEW(arena, skink_str, (size_t)strings.count);

    for (int i = 0; i < strings.count; i++)
        names[i] = arena_str(arena, str_of(strings.data[i]));
    *children = (str_list){names, (size_t)strings.count};
    deallocate_String_vector(&strings);
    return judge(code, ZNONODE, "list", path, error);
}

int zookeeper_admin_list(struct zookeeper_admin *admin, const char *name, struct arena *arena,
                         str_list *children, struct error *error)
{
    return list(admin, path_of(admin, name), arena, children, error);
}

/* Appends the path and all below it, each before its children. */
static int list_tree(struct zookeeper_admin *admin, const char *top, struct buffer *paths,
                     struct error *error)
{
    BUFFER_PUSH(paths, const char *, top);
    for (size_t i = 0; i < BUFFER_COUNT(paths, const char *); i++) {
        const char *path = BUFFER_ITEMS(paths, const char *)[i];
        str_list children;

        if (list(admin, path, &admin->arena, &children, error) != 0)
            return -1;
        for (size_t j = 0; j < children.len; j++)
            BUFFER_PUSH(paths, const char *,
                        arena_printf(&admin->arena, "%s/%s", path, children.items[j].ptr).ptr);
    }
    return 0;
}

/* Of the znodes above the cluster's, only those that a cluster has made, and only if it was ours.
 */
static int claim_above(struct zookeeper_admin *admin, const char *path, struct error *error)
{
    struct ACL_vector rights = {0};
    bool is_shared = false;

    if (INSIST(admin, zoo_get_acl, path, &rights, &(struct Stat){0}) != ZOK)
        return 0;
    for (int i = 0; i < rights.count; i++)
        is_shared |= strcmp(rights.data[i].id.scheme, "world") == 0 &&
                     rights.data[i].perms == ZOOKEEPER_SHARED_RIGHTS;
    deallocate_ACL_vector(&rights);
    if (!is_shared)
        return 0;
    return judge(INSIST(admin, zoo_set_acl, path, ZNODE_ANY_VERSION, ZOOKEEPER_SHARED_ACL), ZNOAUTH,
                 "lock", path, error);
}

int zookeeper_admin_claim(struct zookeeper_admin *admin, struct error *error)
{
    struct buffer paths = {0};
    int status = list_tree(admin, admin->root, &paths, error);

    for (size_t i = 0; status == 0 && i < BUFFER_COUNT(&paths, const char *); i++) {
        const char *path = BUFFER_ITEMS(&paths, const char *)[i];

        status = judge(INSIST(admin, zoo_set_acl, path, ZNODE_ANY_VERSION, &ZOO_CREATOR_ALL_ACL),
                       ZNONODE, "lock", path, error);
    }
    buffer_free(&paths);
    for (const char *path = ""; status == 0 && (path = next_above(admin, path)) != NULL;)
        status = claim_above(admin, path, error);
    return status;
}

void *zookeeper_admin_read(struct zookeeper_admin *admin, const char *name,
                           const struct envelope_format *format, struct error *error)
{
    const char *path = path_of(admin, name);
    int size = LIMIT_HA_RECORD_BYTES;
    char *data = xmalloc((size_t)size);
    void *value = NULL;

    if (judge(INSIST(admin, zoo_get, path, false, data, &size, NULL), ZOK, "read", path, error) ==
        0)
        value = envelope_open(format, bytes_of(data, size > 0 ? (size_t)size : 0), error);
    free(data);
    return value;
}

/*
 * A JobManager that has ended may stay a candidate until its session expires: if it was killed, or
 * if its goodbye was lost, as the client library does not wait for the answer to that. The server
 * rounds the expiry up to its tick, which is at most half the timeout.
 */
static int list_lasting_candidates(struct zookeeper_admin *admin, str_list *names,
                                   struct error *error)
{
    enum { LOOK_EVERY_MS = 100 };
    int64_t until_ns = clock_monotonic_ns() + NS_PER_MS * zoo_recv_timeout(admin->handle) * 3 / 2;

    while (zookeeper_admin_list(admin, LAYOUT_CANDIDATES, &admin->arena, names, error) == 0) {
        if (names->len == 0 || clock_monotonic_ns() >= until_ns)
            return 0;
        usleep(LOOK_EVERY_MS * 1000);
    }
    return -1;
}

int zookeeper_admin_require_no_jobmanager(struct zookeeper_admin *admin, struct error *error)
{
    const char *name;
    ha_member *member;
    str_list names;

    if (list_lasting_candidates(admin, &names, error) != 0)
        return -1;
    if (names.len == 0)
        return 0;
    name = arena_printf(&admin->arena, LAYOUT_CANDIDATES "/%s", names.items[0].ptr).ptr;
    member = zookeeper_admin_read(admin, name, &layout_candidate, error);
    error_set(error, ERROR_EXISTS, "the cluster is running: it has a JobManager at %s",
              member != NULL ? member->rest_address.ptr : "an unknown address");
    free(member);
    return error_hint(error, "Stop it first.");
}

int zookeeper_admin_remove(struct zookeeper_admin *admin, const char *name, struct error *error)
{
    struct buffer paths = {0};
    int status = list_tree(admin, path_of(admin, name), &paths, error);

    for (size_t i = BUFFER_COUNT(&paths, const char *); status == 0 && i-- > 0;) {
        const char *path = BUFFER_ITEMS(&paths, const char *)[i];
        int code = INSIST(admin, zoo_delete, path, ZNODE_ANY_VERSION);

        if (code != ZNOAUTH || strcmp(path, admin->root) != 0)
            status = judge(code, ZNONODE, "remove", path, error);
    }
    buffer_free(&paths);
    return status;
}
