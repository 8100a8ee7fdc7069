#include "hadoop/webhdfs.h"

#include <strings.h>

enum { NAME_NODES_MAX = 8 };

/* Where a path's name nodes serve HTTP. */
struct name_nodes {
    const char *scheme;
    const char *addresses[NAME_NODES_MAX];
    size_t count;
    struct arena texts;
};

/* The host of one address with the port of the other, which may be one to bind, or NULL. */
static const char *combine(struct name_nodes *nodes, const char *rpc, const char *http)
{
    const char *port = http != NULL ? strrchr(http, ':') : NULL, *host_end;

    if (strstr(rpc, "://") != NULL)
        rpc = strstr(rpc, "://") + strlen("://");
    host_end = strrchr(rpc, ':');
    if (host_end == NULL || strchr(host_end, ']') != NULL)
        host_end = rpc + strlen(rpc);
    if (port == NULL)
        port = strcmp(nodes->scheme, "https") == 0 ? ":9871" : ":9870";
    return arena_printf(&nodes->texts, "%.*s%s", (int)(host_end - rpc), rpc, port).ptr;
}

static void add_service(struct name_nodes *nodes, const struct site *site, const char *service)
{
    skink_str ids = str_of(site_get(site, "dfs.ha.namenodes.%s", service));

    for (skink_str id; nodes->count < NAME_NODES_MAX && str_cut(&ids, ',', &id);) {
        const char *name = arena_str(&nodes->texts, id).ptr, *http, *rpc;
        int length;

        name += strspn(name, " \t\r\n");
        length = (int)strcspn(name, " \t\r\n");
        http =
            site_get(site, "dfs.namenode.%s-address.%s.%.*s", nodes->scheme, service, length, name);
        rpc = site_get(site, "dfs.namenode.rpc-address.%s.%.*s", service, length, name);
        if (http != NULL && strncmp(http, "0.0.0.0:", strlen("0.0.0.0:")) != 0)
            nodes->addresses[nodes->count++] = http;
        else if (rpc != NULL)
            nodes->addresses[nodes->count++] = combine(nodes, rpc, http);
    }
}

static const char *authority_of(const char *path, struct arena *arena)
{
    const char *start = strstr(path, "://") + strlen("://");

    return arena_str(arena, (skink_str){start, strcspn(start, "/")}).ptr;
}

/* The authority is a name service, or a name node's address for RPC; or with webhdfs, for HTTP. */
static int find_name_nodes(const struct site *site, const char *path, struct name_nodes *nodes,
                           struct error *error)
{
    const char *policy = site_get(site, "dfs.http.policy"), *root = path, *authority, *rpc, *http;

    nodes->scheme = policy != NULL && strcasecmp(policy, "HTTPS_ONLY") == 0 ? "https" : "http";
    if (authority_of(path, &nodes->texts)[0] == '\0')
        root = site_get(site, "fs.defaultFS");
    if (root == NULL || strstr(root, "hdfs://") == NULL) {
        error_set(error, ERROR_INVALID, "it names no name node, and neither does fs.defaultFS");
        return error_hint(error, "Set HADOOP_CONF_DIR, or write hdfs://HOST:PORT/PATH.");
    }
    authority = authority_of(root, &nodes->texts);
    add_service(nodes, site, authority);
    if (nodes->count > 0)
        return 0;
    rpc = site_get(site, "dfs.namenode.rpc-address.%s", authority);
    http = site_get(site, "dfs.namenode.%s-address%s%s", nodes->scheme, rpc != NULL ? "." : "",
                    rpc != NULL ? authority : "");
    CHECK(authority != NULL);
    if (strncmp(root, "webhdfs:", strlen("webhdfs:")) == 0)
        http = authority;
    nodes->addresses[nodes->count++] = combine(nodes, rpc != NULL ? rpc : authority, http);
    return 0;
}

/* 403 stands for any IOException, so its class has to tell. */
static int judge(const struct http_answer *answer, struct error *error)
{
    static const struct {
        const char *name;
        enum error_code code;
    } classes[] = {
        {"FileNotFoundException", ERROR_NOT_FOUND},    {"FileAlreadyExistsException", ERROR_EXISTS},
        {"ParentNotDirectoryException", ERROR_EXISTS}, {"AccessControlException", ERROR_DENIED},
        {"SecurityException", ERROR_DENIED},           {"StandbyException", ERROR_REFUSED},
        {"IllegalArgumentException", ERROR_INVALID},   {"InvalidPathException", ERROR_INVALID},
        {"DSQuotaExceededException", ERROR_IO},        {"NSQuotaExceededException", ERROR_IO},
    };
    enum error_code code =
        answer->status == 403 || answer->status >= 500 ? ERROR_UNAVAILABLE : ERROR_IO;
    const char *class = "", *message = "";
    json_t *body;

    if (answer->status / 100 == 2)
        return 0;
    if (answer->status == 401)
        return error_set(error, ERROR_DENIED,
                         "the name node demands Kerberos, which Skink does not speak");
    body = json_loadb((const char *)answer->body.data, answer->body.size, 0, NULL);
    json_unpack(body, "{s{sss?s}}", "RemoteException", "exception", &class, "message", &message);
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (strcmp(class, classes[i].name) == 0)
            code = classes[i].code;
    error_set(error, code, "HDFS answers %ld %s: %.*s", answer->status, class,
              (int)strcspn(message, "\n"), message);
    json_decref(body);
    return -1;
}

static int perform(struct hdfs *hdfs, const struct http_call *call, struct http_answer *answer,
                   struct error *error)
{
    return http_perform(&hdfs->pool, call, answer, error) == 0 ? judge(answer, error) : -1;
}

static int go_to_data_node(struct hdfs *hdfs, const struct webhdfs_request *request,
                           struct http_answer *answer, struct error *error)
{
    json_t *body = json_loadb((const char *)answer->body.data, answer->body.size, 0, NULL);
    const char *url = json_string_value(json_object_get(body, "Location"));
    int status = url != NULL
                     ? perform(hdfs,
                               &(struct http_call){request->method, url, .body = request->body,
                                                   .spool = request->spool},
                               answer, error)
                     : error_set(error, ERROR_IO, "the name node names no data node");

    json_decref(body);
    return status;
}

static int try_node(struct hdfs *hdfs, const char *scheme, const char *address,
                    const struct webhdfs_request *request, struct http_answer *answer,
                    struct error *error)
{
    const char *path = request->path + fs_root_length(request->path);
    struct buffer url = {0};
    int status;

    buffer_printf(&url, "%s://%s/webhdfs/v1", scheme, address);
    http_escape(&url, path[0] != '\0' ? path : "/", false);
    buffer_printf(&url, "?op=%s%s%s&user.name=", request->operation,
                  request->repeated && request->if_repeated != NULL ? request->if_repeated : "",
                  request->to_data_node ? "&noredirect=true" : "");
    http_escape(&url, site_user(&hdfs->site), true);
    status = perform(hdfs, &(struct http_call){request->method, buffer_text(&url), .headers = NULL},
                     answer, error);
    buffer_free(&url);
    return status == 0 && request->to_data_node ? go_to_data_node(hdfs, request, answer, error)
                                                : status;
}

int webhdfs_send(struct hdfs *hdfs, struct webhdfs_request *request, struct http_answer *answer,
                 struct error *error)
{
    struct name_nodes nodes = {0};
    int status = find_name_nodes(&hdfs->site, request->path, &nodes, error), rounds = 0;
    unsigned first = hdfs->active;

    for (unsigned tried = 0; nodes.count > 0;) {
        unsigned node = (first + tried++) % (unsigned)nodes.count;

        status = try_node(hdfs, nodes.scheme, nodes.addresses[node], request, answer, error);
        request->repeated |= answer->sends > 1;
        if (status == 0 || (error->code != ERROR_UNAVAILABLE && error->code != ERROR_REFUSED)) {
            hdfs->active = node;
            break;
        }
        request->repeated |= error->code == ERROR_UNAVAILABLE;
        if (tried % nodes.count == 0 && !http_back_off(&rounds))
            break;
    }
    arena_free(&nodes.texts);
    return status;
}

json_t *webhdfs_ask(struct hdfs *hdfs, struct webhdfs_request *request, struct error *error)
{
    struct http_answer answer = {0};
    json_t *body = NULL;

    if (webhdfs_send(hdfs, request, &answer, error) == 0) {
        body = json_loadb((const char *)answer.body.data, answer.body.size, 0, NULL);
        if (body == NULL)
            error_set(error, ERROR_IO, "the name node's answer is no JSON");
    }
    buffer_free(&answer.body);
    return body;
}
