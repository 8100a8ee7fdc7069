#include "cli/daemon_node.h"

#include <sys/resource.h>

#include "base/event_loop.h"
#include "cli/daemon.h"
#include "cli/discovery.h"
#include "config/file_systems.h"
#include "config/memory_size.h"
#include "deploy/local_driver.h"
#include "fs/fs.h"
#include "ha/ha.h"
#include "jobmanager/jobmanager.h"
#include "module/module.h"
#include "net/address.h"
#include "rest/jars.h"
#include "rest/server.h"
#include "taskmanager/process_host.h"
#include "taskmanager/taskmanager.h"
#include "taskmanager/thread_host.h"
#include "web/prometheus.h"

struct ha_zookeeper_settings daemon_zookeeper_settings(const struct config *config,
                                                       const struct cluster_keys *keys)
{
    return (struct ha_zookeeper_settings){
        .quorum = config->ha_zookeeper_quorum,
        .root = config->ha_zookeeper_root,
        .cluster_id = config->ha_cluster_id,
        .credential = keys->zookeeper,
        .session_timeout_ms = config->ha_session_timeout_ms,
        .tls_ca_file = config->ha_zookeeper_ca_file,
        .tls_cert_file = config->ha_zookeeper_cert_file,
        .tls_key_file = config->ha_zookeeper_key_file,
    };
}

static struct ha *open_zookeeper(struct loop *loop, const struct config *config,
                                 const struct cluster_keys *keys, struct error *error)
{
    const struct ha_zookeeper_settings settings = daemon_zookeeper_settings(config, keys);

    return ha_new_zookeeper(loop, &settings, error);
}

struct ha *daemon_open_ha(struct loop *loop, const struct config *config, struct error *error)
{
    struct cluster_keys keys;

    if (secret_load_keys(config, &keys, error) != 0)
        return NULL;
    return open_zookeeper(loop, config, &keys, error);
}

/* The usual 1024 would not do for a leader of a thousand TaskManagers, or for a wide exchange. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

int node_open_taking(struct node *node, struct config *config, struct error *error)
{
    node->config = config;
    raise_descriptor_limit();
    if (secret_load_keys(config, &node->keys, error) != 0)
        return -1;
    node->fs = config_open_fs(config);
    node->loop = event_loop_new();
    node->net = tcp_net_new(node->loop, &node->keys.internal, error);
    return node->net != NULL ? 0 : -1;
}

static struct rest_server *open_rest(struct node *node, struct error *error)
{
    struct config *config = node->config;
    char *token = secret_load_token(config, error);
    struct rest_server *server;

    if (token == NULL)
        return NULL;
    do {
        if (config_is_set(config, "rest.bind-port"))
            config->rest_port = config->rest_bind_port;
        server = rest_server_new(node->loop, config, token, error);
    } while (server == NULL && config_next_port(config, "rest.bind-port"));
    free(token);
    return server;
}

static int prepare_for_entry_functions(struct node *node, struct error *error)
{
    if (!node->is_dedicated && !node->config->takes_uploads)
        return 0;
    for (enum transcript stream = 0; stream < TRANSCRIPT_COUNT; stream++)
        if ((node->relays[stream] = relay_new(stream, error)) == NULL)
            return -1;
    node->entry_files = (struct child_files){.out = relay_fd(node->relays[TRANSCRIPT_STDOUT]),
                                             .err = relay_fd(node->relays[TRANSCRIPT_STDERR])};
    if (node->is_dedicated)
        return 0;
    node->office.jars = jars_new(node->loop, node->fs, node->config,
                                 rest_server_address(node->rest), &node->entry_files, error);
    return node->office.jars != NULL ? 0 : -1;
}

static int make_driver(struct node *node, struct error *error)
{
    const struct resource_driver_maker *maker;

    if (node->config->resource_driver == CONFIG_DRIVER_LOCAL)
        node->driver = local_driver_new(node->loop, node->config);
    if (node->config->resource_driver != CONFIG_DRIVER_YARN)
        return 0;
    maker = module_find(str_of("hadoop/yarn-driver"), error);
    node->driver = maker != NULL ? maker->make(node->loop, node->config, error) : NULL;
    return node->driver != NULL ? 0 : -1;
}

int node_add_jobmanager(struct node *node, struct error *error)
{
    struct jobmanager_seams seams = {
        .loop = node->loop, .net = node->net, .fs = node->fs, .config = node->config};

    if (make_driver(node, error) != 0)
        return -1;
    node->rest = open_rest(node, error);
    if (node->rest == NULL)
        return -1;
    node->contender = node->config->ha_type == CONFIG_HA_ZOOKEEPER
                          ? open_zookeeper(node->loop, node->config, &node->keys, error)
                          : ha_new_embedded(node->loop);
    if (node->contender == NULL)
        return -1;
    if (prepare_for_entry_functions(node, error) != 0)
        return -1;
    seams.ha = node->contender;
    seams.driver = node->driver;
    seams.is_dedicated = node->is_dedicated;
    do
        node->jobmanager = jobmanager_new(&seams, rest_server_address(node->rest), error);
    while (node->jobmanager == NULL &&
           config_next_port(node->config, "high-availability.jobmanager.port"));
    if (node->jobmanager == NULL)
        return -1;
    if (node->driver != NULL)
        node->driver->ops->start(node->driver, jobmanager_address(node->jobmanager),
                                 rest_server_address(node->rest));
    rest_server_serve(node->rest, node->jobmanager, &node->office);
    if (!prometheus_port_is_wanted(node->config))
        return 0;
    node->reporter = prometheus_port_new(node->loop, node->config, node->jobmanager, error);
    return node->reporter != NULL ? 0 : -1;
}

static struct ha *open_follower(const struct node *node, struct error *error)
{
    const struct config *config = node->config;
    struct ha *ha;
    char *address;

    if (config->ha_type == CONFIG_HA_ZOOKEEPER)
        return open_zookeeper(node->loop, config, &node->keys, error);
    if (node->jobmanager != NULL)
        return ha_new_fixed(node->loop, jobmanager_address(node->jobmanager), NULL);
    address = address_join(config->jobmanager_rpc_address, config->jobmanager_rpc_port);
    ha = ha_new_fixed(node->loop, address, NULL);
    free(address);
    return ha;
}

int node_add_taskmanager(struct node *node, struct error *error)
{
    if (memory_size_complete(node->config, error) != 0)
        return -1;
    if (node->devices == NULL)
        node->devices = discovery_run(node->config, false, error);
    do
        node->host = node->own_program != NULL
                         ? thread_host_new(node->loop, node->own_program)
                         : process_host_new(node->loop, node->config, &node->keys.internal, error);
    while (node->host == NULL && config_next_port(node->config, "taskmanager.data.port"));
    if (node->host == NULL)
        return -1;
    node->follower = open_follower(node, error);
    if (node->follower == NULL)
        return -1;
    node->modules = module_list_installed();
    node->taskmanager =
        taskmanager_new(&(struct taskmanager_seams){.loop = node->loop,
                                                    .net = node->net,
                                                    .ha = node->follower,
                                                    .host = node->host,
                                                    .config = node->config,
                                                    .modules = node->modules,
                                                    .devices = *node->devices,
                                                    .dismissed = node->dismissed,
                                                    .dismissed_arg = node->dismissed_arg});
    return 0;
}

void node_close(struct node *node)
{
    jars_free(node->office.jars);
    prometheus_port_free(node->reporter);
    rest_server_free(node->rest);
    jobmanager_free(node->jobmanager);
    if (node->driver != NULL)
        node->driver->ops->free(node->driver);
    ha_free(node->contender);
    taskmanager_free(node->taskmanager);
    free(node->modules);
    free(node->devices);
    ha_free(node->follower);
    if (node->own_program != NULL && node->host != NULL)
        thread_host_free(node->host);
    else
        process_host_free(node->host);
    tcp_net_free(node->net);
    event_loop_drain_and_free(node->loop);
    for (size_t i = 0; i < COUNT_OF(node->relays); i++)
        relay_free(node->relays[i]);
    fs_router_free(node->fs);
    config_free(node->config);
    explicit_bzero(node, sizeof *node);
}
