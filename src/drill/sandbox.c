#include "drill/sandbox.h"

#include "config/secret.h"
#include "fs/fs.h"

static const char *const verbs[] = {"jobmanager", "taskmanager"};

static const char *path_in(struct sandbox *sandbox, const char *name)
{
    return arena_printf(&sandbox->arena, "%s/%s", sandbox->folder, name).ptr;
}

/* In single quotes, YAML takes any path as it is. */
static void add_path(struct sandbox *sandbox, struct buffer *text, const char *key,
                     const char *name)
{
    buffer_printf(text, "%s: '", key);
    for (const char *at = path_in(sandbox, name); *at != '\0'; at++)
        buffer_append(text, *at == '\'' ? "''" : at, *at == '\'' ? 2 : 1);
    buffer_printf(text, "'\n");
}

static int write_config(struct sandbox *sandbox, const char *const *lines, struct error *error)
{
    static const char *const hosts[] = {"jobmanager.rpc.address", "taskmanager.host",
                                        "rest.address", "rest.bind-address"};
    struct buffer text = {0};
    int status;

    for (size_t i = 0; i < COUNT_OF(hosts); i++)
        buffer_printf(&text, "%s: " SANDBOX_HOST "\n", hosts[i]);
    buffer_printf(&text, "jobmanager.rpc.port: %u\nrest.port: %u\n", sandbox->rpc.number,
                  sandbox->rest.number);
    add_path(sandbox, &text, "security.secret-file", "secret");
    add_path(sandbox, &text, "rest.token-file", "token");
    add_path(sandbox, &text, "io.tmp.dirs", "tmp");
    add_path(sandbox, &text, "execution.checkpointing.dir", "checkpoints");
    if (sandbox->ensemble != NULL) {
        add_path(sandbox, &text, "high-availability.storageDir", "storage");
        buffer_printf(&text,
                      "high-availability.type: zookeeper\nhigh-availability.zookeeper.quorum: %s\n",
                      sandbox->ensemble->quorum);
    }
    for (; lines != NULL && *lines != NULL; lines++)
        buffer_printf(&text, "%s\n", *lines);
    status =
        fs_write_file(fs_local(), path_in(sandbox, "conf/config.yaml"), buffer_bytes(&text), error);
    buffer_free(&text);
    return status;
}

static int build(struct sandbox *sandbox, const struct sandbox_settings *settings,
                 struct error *error)
{
    if (fs_make_folders(fs_local(), path_in(sandbox, "tmp"), error) < 0 ||
        secret_make_file(path_in(sandbox, "secret"), error) < 0 ||
        secret_make_file(path_in(sandbox, "token"), error) < 0 ||
        port_reserve(&sandbox->rpc, error) < 0 || port_reserve(&sandbox->rest, error) < 0)
        return -1;
    if (settings->zookeepers > 0) {
        sandbox->ensemble =
            ensemble_new(sandbox->folder, SANDBOX_HOST, settings->zookeepers, error);
        if (sandbox->ensemble == NULL || ensemble_start(sandbox->ensemble, error) < 0 ||
            ensemble_await(sandbox->ensemble, error) < 0)
            return -1;
    }
    return write_config(sandbox, settings->lines, error);
}

struct sandbox *sandbox_new(const struct sandbox_settings *settings, struct error *error)
{
    struct sandbox *sandbox = NEW(struct sandbox);
    const char **variables = ARENA_NEW(&sandbox->arena, const char *, 3);

    sandbox->program = arena_str(&sandbox->arena, str_of(settings->program)).ptr;
    sandbox->folder = arena_str(&sandbox->arena, str_of(settings->folder)).ptr;
    variables[0] = arena_printf(&sandbox->arena, "SKINK_CONF_DIR=%s/conf", sandbox->folder).ptr;
    variables[1] = arena_printf(&sandbox->arena, "XDG_STATE_HOME=%s/state", sandbox->folder).ptr;
    sandbox->variables = variables;
    if (build(sandbox, settings, error) < 0) {
        sandbox_free(sandbox);
        return NULL;
    }
    return sandbox;
}

void sandbox_free(struct sandbox *sandbox)
{
    if (sandbox == NULL)
        return;
    for (size_t i = 0; i < sandbox->daemon_count; i++) {
        process_kill(&sandbox->daemons[i].process);
        port_release(&sandbox->daemons[i].port);
    }
    ensemble_free(sandbox->ensemble);
    port_release(&sandbox->rpc);
    port_release(&sandbox->rest);
    arena_free(&sandbox->arena);
    free(sandbox);
}

int sandbox_restart(struct sandbox *sandbox, struct sandbox_daemon *daemon, struct error *error)
{
    char *port = xprintf("-D%s=%u",
                         daemon->role == SANDBOX_JOBMANAGER ? "rest.port" : "taskmanager.data.port",
                         daemon->port.number);
    struct process_spec spec = {WORDS(sandbox->program, verbs[daemon->role], port),
                                sandbox->variables,
                                sandbox->folder,
                                daemon->log,
                                daemon->log,
                                NULL};
    int status;

    CHECK(process_wait(&daemon->process, 0));
    status = process_start(&daemon->process, &spec, error);
    free(port);
    return status;
}

struct sandbox_daemon *sandbox_add(struct sandbox *sandbox, enum sandbox_role role,
                                   struct error *error)
{
    struct sandbox_daemon *daemon = &sandbox->daemons[sandbox->daemon_count];
    size_t number = 1;

    CHECK(sandbox->daemon_count < SANDBOX_DAEMONS_MAX);
    for (size_t i = 0; i < sandbox->daemon_count; i++)
        number += sandbox->daemons[i].role == role;
    daemon->role = role;
    daemon->name = arena_printf(&sandbox->arena, "%s-%zu", verbs[role], number).ptr;
    daemon->log = arena_printf(&sandbox->arena, "%s/%s.log", sandbox->folder, daemon->name).ptr;
    if (role == SANDBOX_JOBMANAGER && number == 1) {
        daemon->port = sandbox->rest;
        sandbox->rest = (struct port){0};
    } else if (port_reserve(&daemon->port, error) < 0) {
        return NULL;
    }
    sandbox->daemon_count++;
    return sandbox_restart(sandbox, daemon, error) == 0 ? daemon : NULL;
}
