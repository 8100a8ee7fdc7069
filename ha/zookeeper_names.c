#include <ctype.h>

#include "ha/zookeeper.h"

enum { DEFAULT_PORT = 2181 };

/* Appends the names between the slashes of `text`. */
static int append_names(struct buffer *path, const char *text, struct error *error)
{
    for (const char *at = text + strspn(text, "/"); *at != '\0'; at += strspn(at, "/")) {
        skink_str name = {at, strcspn(at, "/")};
        bool valid = !str_is(name, ".") && !str_is(name, "..") &&
                     !(path->size == 0 && str_is(name, "zookeeper"));

        for (; at < name.ptr + name.len; at++)
            valid &= !iscntrl((unsigned char)*at);
        if (!valid)
            return error_set(error, ERROR_INVALID,
                             "ZooKeeper does not allow the name \"" STR_FORMAT "\" in path \"%s\"",
                             STR_ARG(name), text);
        buffer_printf(path, "/" STR_FORMAT, STR_ARG(name));
    }
    return 0;
}

char *zookeeper_root(const struct ha_zookeeper_settings *settings, struct error *error)
{
    struct buffer path = {0};
    char *root = NULL;

    if (settings->cluster_id[strspn(settings->cluster_id, "/")] == '\0')
        error_set(error, ERROR_INVALID, "the cluster id \"%s\" has no name in it",
                  settings->cluster_id);
    else if (append_names(&path, strchrnul(settings->quorum, '/'), error) == 0 &&
             append_names(&path, settings->root, error) == 0 &&
             append_names(&path, settings->cluster_id, error) == 0)
        root = xstrdup(buffer_text(&path));
    buffer_free(&path);
    return root;
}

/* The library takes what follows the last colon as the port, so IPv6 needs no brackets. */
static bool append_server(struct buffer *servers, const char *server)
{
    bool bracketed = server[0] == '[';
    skink_str host = {server + bracketed, strcspn(server + bracketed, bracketed ? "]" : ":")};
    const char *rest = host.ptr + host.len;
    long port = DEFAULT_PORT;

    if (host.len == 0 || (bracketed && *rest++ != ']'))
        return false;
    if (*rest == ':') {
        char *end;

        port = strtol(rest + 1, &end, 10);
        rest = end;
    }
    buffer_printf(servers, "%s" STR_FORMAT ":%ld", servers->size > 0 ? "," : "", STR_ARG(host),
                  port);
    return *rest == '\0' && port > 0 && port <= UINT16_MAX;
}

char *zookeeper_servers(const char *quorum, struct error *error)
{
    char *list = xmemdup(quorum, strcspn(quorum, "/")), *rest = list, *server, *result = NULL;
    struct buffer servers = {0};
    bool valid = true;

    while (valid && (server = strtok_r(rest, ", \t", &rest)) != NULL)
        valid = append_server(&servers, server);
    if (valid && servers.size > 0)
        result = xstrdup(buffer_text(&servers));
    else
        error_set(error, ERROR_INVALID,
                  "the ZooKeeper quorum \"%s\" is not a list of HOST:PORT with commas between",
                  quorum);
    buffer_free(&servers);
    free(list);
    return result;
}
