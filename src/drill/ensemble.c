#include "drill/ensemble.h"

#include <unistd.h>

#include "base/clock.h"
#include "fs/fs.h"

#define DEBIAN_JAR       "/usr/share/java/zookeeper.jar"
#define DEBIAN_CLASSPATH DEBIAN_JAR ":/usr/share/java/slf4j-simple.jar"

enum { START_TIMEOUT_S = 90 };

static const char *path_in(struct ensemble *ensemble, const struct ensemble_server *server,
                           const char *name)
{
    return arena_printf(&ensemble->arena, "%s/%s", server->folder, name).ptr;
}

static int write_files(struct ensemble *ensemble, size_t index, struct error *error)
{
    const struct ensemble_server *server = &ensemble->servers[index];
    skink_str id = arena_printf(&ensemble->arena, "%zu\n", index + 1);
    struct buffer text = {0};
    int status;

    buffer_printf(&text,
                  "tickTime=200\ninitLimit=50\nsyncLimit=25\nmaxSessionTimeout=60000\n"
                  "dataDir=data\nforceSync=no\npreAllocSize=1024\nmaxClientCnxns=0\n"
                  "clientPortAddress=%s\nclientPort=%u\nadmin.enableServer=false\n"
                  "4lw.commands.whitelist=srvr,mntr\n",
                  ensemble->host, server->client.number);
    for (size_t i = 0; ensemble->count > 1 && i < ensemble->count; i++)
        buffer_printf(&text, "server.%zu=%s:%u:%u\n", i + 1, ensemble->host,
                      ensemble->servers[i].peer.number, ensemble->servers[i].election.number);
    status =
        fs_write_file(fs_local(), path_in(ensemble, server, "zoo.cfg"), buffer_bytes(&text), error);
    buffer_free(&text);
    return status < 0 ? -1
                      : fs_write_file(fs_local(), path_in(ensemble, server, "data/myid"),
                                      bytes_of(id.ptr, id.len), error);
}

static int lay_out(struct ensemble *ensemble, const char *folder, struct error *error)
{
    for (size_t i = 0; i < ensemble->count; i++) {
        struct ensemble_server *server = &ensemble->servers[i];

        if (port_reserve(&server->client, error) < 0 || port_reserve(&server->peer, error) < 0 ||
            port_reserve(&server->election, error) < 0)
            return -1;
        server->folder = arena_printf(&ensemble->arena, "%s/zookeeper-%zu", folder, i + 1).ptr;
        server->address =
            arena_printf(&ensemble->arena, "%s:%u", ensemble->host, server->client.number).ptr;
        ensemble->quorum = arena_printf(&ensemble->arena, "%s%s%s", ensemble->quorum,
                                        i > 0 ? "," : "", server->address)
                               .ptr;
    }
    for (size_t i = 0; i < ensemble->count; i++)
        if (write_files(ensemble, i, error) < 0)
            return -1;
    return 0;
}

struct ensemble *ensemble_new(const char *folder, const char *host, size_t count,
                              struct error *error)
{
    struct ensemble *ensemble = NEW(struct ensemble);

    CHECK(count > 0 && count <= ENSEMBLE_SERVERS_MAX);
    ensemble->host = arena_str(&ensemble->arena, str_of(host)).ptr;
    ensemble->quorum = "";
    ensemble->count = count;
    if (lay_out(ensemble, folder, error) < 0) {
        ensemble_free(ensemble);
        return NULL;
    }
    return ensemble;
}

void ensemble_free(struct ensemble *ensemble)
{
    if (ensemble == NULL)
        return;
    for (size_t i = 0; i < ensemble->count; i++) {
        process_kill(&ensemble->servers[i].process);
        port_release(&ensemble->servers[i].client);
        port_release(&ensemble->servers[i].peer);
        port_release(&ensemble->servers[i].election);
    }
    arena_free(&ensemble->arena);
    free(ensemble);
}

static int start_server(struct ensemble *ensemble, struct ensemble_server *server,
                        const char *classpath, struct error *error)
{
    const char *log = path_in(ensemble, server, "zookeeper.log");
    struct process_spec spec = {
        .words = WORDS("java", "-Xmx128m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1",
                       "-XX:-UsePerfData", "-Dzookeeper.jmx.log4j.disable=true", "-cp", classpath,
                       "org.apache.zookeeper.server.quorum.QuorumPeerMain", "zoo.cfg"),
        .folder = server->folder,
        .out = log,
        .err = log};

    return process_start(&server->process, &spec, error);
}

int ensemble_start(struct ensemble *ensemble, struct error *error)
{
    const char *classpath = getenv("ZOOKEEPER_CLASSPATH");

    if (classpath == NULL && access(DEBIAN_JAR, R_OK) != 0) {
        error_set(error, ERROR_NOT_FOUND, "cannot start ZooKeeper: there is no \"" DEBIAN_JAR "\"");
        return error_hint(error, "Install the package zookeeper, or set ZOOKEEPER_CLASSPATH.");
    }
    for (size_t i = 0; i < ensemble->count; i++)
        if (process_wait(&ensemble->servers[i].process, 0) &&
            start_server(ensemble, &ensemble->servers[i],
                         classpath != NULL ? classpath : DEBIAN_CLASSPATH, error) < 0)
            return error_prefix(error, "cannot start ZooKeeper");
    return 0;
}

bool zookeeper_is_serving(const char *address)
{
    struct buffer answer = {0};
    bool serving;

    port_ask(address, "srvr", &answer);
    serving = strstr(buffer_text(&answer), "Mode: ") != NULL;
    buffer_free(&answer);
    return serving;
}

bool ensemble_is_serving(const struct ensemble *ensemble)
{
    for (size_t i = 0; i < ensemble->count; i++)
        if (!zookeeper_is_serving(ensemble->servers[i].address))
            return false;
    return true;
}

int ensemble_await(struct ensemble *ensemble, struct error *error)
{
    int64_t deadline = clock_monotonic_ns() + START_TIMEOUT_S * NS_PER_SECOND;

    while (!ensemble_is_serving(ensemble)) {
        for (size_t i = 0; i < ensemble->count; i++)
            if (process_wait(&ensemble->servers[i].process, 10))
                return error_set(error, ERROR_UNAVAILABLE,
                                 "ZooKeeper has ended with status %d; its log is in \"%s\"",
                                 ensemble->servers[i].process.status, ensemble->servers[i].folder);
        if (clock_monotonic_ns() > deadline)
            return error_set(error, ERROR_UNAVAILABLE, "ZooKeeper at %s does not serve after %d s",
                             ensemble->quorum, START_TIMEOUT_S);
    }
    return 0;
}
