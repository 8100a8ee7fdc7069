#include "cli/embedded.h"

#include <pthread.h>
#include <signal.h>

#include "base/event_loop.h"
#include "cli/console.h"
#include "cli/daemon_node.h"
#include "cli/discovery.h"
#include "config/scratch.h"
#include "net/address.h"
#include "rest/server.h"
#include "web/login.h"

struct embedded {
    struct scratch folder;
    struct config *client;
    struct node node; /* the thread's, once that runs */
    struct loop *loop;
    pthread_t thread;
    bool running;
};

static struct config *cluster_config(const struct config *user, const char *folder, uint32_t slots)
{
    static const char *const timeouts[] = {"heartbeat.timeout", "client.timeout",
                                           "rest.connection-timeout", "rest.idleness-timeout",
                                           "slot.request.timeout"};
    static const char *const kept[] = {"state.backend.rocksdb.localdir",
                                       "s3.endpoint",
                                       "s3.region",
                                       "s3.access-key",
                                       "s3.secret-key",
                                       "s3.path.style.access",
                                       "env.hadoop.conf.dir"};
    struct config *config = config_new();

    config_set_valid(config, "jobmanager.rpc.port", "0");
    config_set_valid(config, "rest.port", "0");
    /* Nothing can fall silent alone, but a debugger or Ctrl-Z may hold up the whole process. */
    for (size_t i = 0; i < COUNT_OF(timeouts); i++)
        config_set_valid(config, timeouts[i], "365 d");
    config_set_valid(config, "execution.checkpointing.dir", "%s/checkpoints", folder);
    config_set_valid(config, "security.secret-file", "%s/secret", folder);
    config_set_valid(config, "rest.token-file", "%s/token", folder);
    config_set_valid(config, "rest.server.max-content-length", "256 mb");
    config_set_valid(config, "io.tmp.dirs", "%s", folder);
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        config_copy_option(config, user, kept[i]);
    config->managed_memory_size = user->managed_memory_size;
    config->managed_memory_fraction = user->managed_memory_fraction;
    config->process_memory_size = user->process_memory_size;
    config->taskmanager_slots = (int32_t)slots;
    return config;
}

/* Any OpenCL device will do, unless the user has a discovery script for the resource. */
static void list_resource(struct config *config, const struct config *user, const char *name)
{
    static const char *const kept[] = {"amount", "param.discovery-script.path",
                                       "param.discovery-script.args"};
    const struct config *theirs = config_of_resource(user, str_of(name));
    bool has_script = theirs != NULL && theirs->resource_script[0] != '\0';
    struct arena arena = {0};

    config_set_valid(config, "external-resources", "%s;%s", config->external_resources, name);
    config_set_valid(
        config, arena_printf(&arena, "external-resource.%s.param.device-type", name).ptr, "any");
    for (size_t i = 0; has_script && i < COUNT_OF(kept); i++)
        config_set_valid(
            config, arena_printf(&arena, "external-resource.%s.%s", name, kept[i]).ptr, "%s",
            config_text(theirs, arena_printf(&arena, "external-resource.NAME.%s", kept[i]).ptr));
    arena_free(&arena);
}

static int print_link(const struct node *node, struct error *error)
{
    char *token = secret_load_token(node->config, error), *link;

    if (token == NULL)
        return -1;
    link = login_link(rest_server_address(node->rest), token);
    console_line(stderr, "Dashboard: %s (the token is in %s)", link, node->config->token_file);
    free(link);
    free(token);
    return 0;
}

static int start_node(struct embedded *cluster, const struct config *user,
                      const struct topology *job, struct error *error)
{
    struct config *config = cluster_config(user, cluster->folder.path, job->slot_count);
    uint16_t port;

    cluster->client = config_clone(config);
    for (uint32_t i = 0; i < job->need_count; i++)
        list_resource(config, user, job->needs[i].resource.ptr);
    cluster->node.devices = discovery_run(config, true, error);
    if (cluster->node.devices == NULL || secret_make_file(config->secret_file, error) != 0 ||
        secret_make_file(config->token_file, error) != 0) {
        config_free(config);
        return -1;
    }
    if (node_open_taking(&cluster->node, config, error) != 0 ||
        node_add_jobmanager(&cluster->node, error) != 0 ||
        node_add_taskmanager(&cluster->node, error) != 0)
        return -1;
    free(address_split(rest_server_address(cluster->node.rest), &port, error));
    config_set_valid(cluster->client, "rest.port", "%u", port);
    cluster->loop = cluster->node.loop;
    return print_link(&cluster->node, error);
}

/* Workers die with the thread that started them, so this one also sees them out. */
static void *serve(void *arg)
{
    struct node *node = arg;

    event_loop_run(node->loop);
    node_close(node);
    return NULL;
}

static int start(struct embedded *cluster, const struct config *config, const struct topology *job,
                 struct error *error)
{
    int number;

    if (scratch_make(&cluster->folder, config->io_tmp_dir, error) != 0)
        return error_hint(error, "Set TMPDIR or io.tmp.dirs to another folder.");
    if (start_node(cluster, config, job, error) != 0)
        return -1;
    number = pthread_create(&cluster->thread, NULL, serve, &cluster->node);
    cluster->running = number == 0;
    return cluster->running ? 0 : error_system(error, number, "cannot start a thread");
}

struct embedded *embedded_start(const struct config *config, const struct topology *job,
                                const char *own_program, struct error *error)
{
    struct embedded *cluster = NEW(struct embedded);
    enum log_level level =
        config_is_set(config, "env.log.level") ? config->log_level : LOG_LEVEL_ERROR;
    sigset_t all, before;
    int status;

    /* Only the first cluster changes it: the threads of an earlier one may be logging. */
    if (log_get_level() != level)
        log_set_level(level);
    cluster->node.own_program = own_program;
    cluster->node.is_dedicated = true;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    status = start(cluster, config, job, error);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (status == 0)
        return cluster;
    embedded_stop(cluster);
    return NULL;
}

const struct config *embedded_client_config(const struct embedded *cluster)
{
    return cluster->client;
}

static void stop_loop(void *loop)
{
    event_loop_stop(loop);
}

void embedded_stop(struct embedded *cluster)
{
    if (cluster == NULL)
        return;
    if (cluster->running) {
        loop_post(cluster->loop, stop_loop, cluster->loop);
        pthread_join(cluster->thread, NULL);
    } else {
        node_close(&cluster->node);
    }
    scratch_remove(&cluster->folder);
    config_free(cluster->client);
    free(cluster);
}
