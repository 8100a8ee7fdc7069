#include "cli/target.h"

#include <stdio.h>

#include "cli/debugger.h"
#include "cli/embedded.h"
#include "module/module.h"
#include "net/address.h"

const struct execution_target *target_of(const struct config *config, struct error *error)
{
    static const struct execution_target remote = {.mode = TARGET_SESSION};
    /* Each is built in, or has the path under which a module offers it. */
    static const struct {
        const struct execution_target *built_in;
        const char *offer;
    } targets[] = {
        [CONFIG_TARGET_REMOTE] = {.built_in = &remote},
        [CONFIG_TARGET_LOCAL] = {.built_in = &target_embedded},
        [CONFIG_TARGET_LOCAL_PER_JOB] = {.built_in = &target_local_per_job},
        [CONFIG_TARGET_LOCAL_APPLICATION] = {.built_in = &target_local_application},
        [CONFIG_TARGET_YARN_SESSION] = {.offer = "hadoop/yarn-session"},
        [CONFIG_TARGET_YARN_PER_JOB] = {.offer = "hadoop/yarn-per-job"},
        [CONFIG_TARGET_YARN_APPLICATION] = {.offer = "hadoop/yarn-application"},
    };
    const char *offer = targets[config->execution_target].offer;

    return offer != NULL ? module_find(str_of(offer), error)
                         : targets[config->execution_target].built_in;
}

void target_announce(const struct target_cluster *cluster)
{
    char *address = address_join(cluster->config->rest_address, cluster->config->rest_port);

    printf("JobManager Web Interface: %s://%s\n", cluster->config->rest_tls ? "https" : "http",
           address);
    fflush(stdout);
    free(address);
}

/* ---- The target "local" ---- */

struct embedded_cluster {
    struct target_cluster base;
    struct embedded *embedded;
};

static struct target_cluster *start_embedded(const struct cluster_request *request,
                                             struct error *error)
{
    const struct config *config = request->config;
    bool uses_thread = config->local_worker == CONFIG_WORKER_THREAD ||
                       (config->local_worker == CONFIG_WORKER_AUTO &&
                        (debugger_is_attached() || debugger_is_valgrind()));
    struct embedded *embedded = embedded_start(
        config, request->topology, uses_thread ? request->order->program.ptr : NULL, error);
    struct embedded_cluster *cluster;

    if (embedded == NULL) {
        error_prefix(error, "cannot start the local cluster");
        return NULL;
    }
    cluster = NEW(struct embedded_cluster);
    *cluster = (struct embedded_cluster){{embedded_client_config(embedded)}, embedded};
    return &cluster->base;
}

static void close_embedded(struct target_cluster *base, bool abandoned)
{
    struct embedded_cluster *cluster = CONTAINER_OF(base, struct embedded_cluster, base);

    (void)abandoned;
    embedded_stop(cluster->embedded);
    free(cluster);
}

const struct execution_target target_embedded = {TARGET_PER_JOB, .is_private = true,
                                                 .is_embedded = true, .start = start_embedded,
                                                 .close = close_embedded};
