/* The targets that start a cluster of processes on this machine: a JobManager with a driver. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/event_loop.h"
#include "cli/console.h"
#include "cli/target.h"
#include "config/places.h"
#include "deploy/child.h"
#include "net/address.h"

struct local_cluster {
    struct target_cluster base;
    struct config *config;
    struct loop *loop;
    struct child *child;
    bool is_detached, has_exited;
    int status;
    order_report *report;
};

static struct local_cluster *cluster_of(struct target_cluster *base)
{
    return CONTAINER_OF(base, struct local_cluster, base);
}

/* It shares the user's token and secret, but neither ports nor ZooKeeper with another cluster. */
static struct config *configure(const struct cluster_request *request)
{
    static const char *const settings[][2] = {{"high-availability.type", "none"},
                                              {"resourcemanager.driver", "local"},
                                              {"jobmanager.rpc.address", "localhost"},
                                              {"jobmanager.bind-host", "localhost"},
                                              {"jobmanager.rpc.port", "0"},
                                              {"taskmanager.host", "localhost"},
                                              {"taskmanager.bind-host", "localhost"},
                                              {"taskmanager.data.port", "0"},
                                              {"rest.port", "0"}};
    struct config *config = config_clone(request->config);

    for (size_t i = 0; i < COUNT_OF(settings); i++)
        config_set_valid(config, settings[i][0], "%s", settings[i][1]);
    if (!config_is_set(config, "taskmanager.numberOfTaskSlots"))
        config_set_valid(config, "taskmanager.numberOfTaskSlots", "%ld",
                         request->slots > 0 ? request->slots : sysconf(_SC_NPROCESSORS_ONLN));
    if (!request->is_detached && !config_is_set(config, "env.log.level"))
        config_set_valid(config, "env.log.level", "error");
    return config;
}

static void on_reported(void *arg, const order_report *report)
{
    struct local_cluster *cluster = arg;

    cluster->report = RECORD_CLONE(order_report, report);
    event_loop_stop(cluster->loop);
}

static void on_exited(void *arg, int status)
{
    struct local_cluster *cluster = arg;

    cluster->has_exited = true;
    cluster->status = status;
    event_loop_stop(cluster->loop);
}

/* For both streams of a cluster that outlives the command. Returns -1 on failure. */
static int open_log(const process_order *order, struct error *error)
{
    char *name = xprintf("cluster-%s.log", order->job_id.ptr), *path = places_state(name, error);
    int fd = path != NULL ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600) : -1;

    if (fd >= 0)
        console_line(stderr, "The cluster writes to %s", path);
    else if (path != NULL)
        error_system(error, errno, "cannot create \"%s\"", path);
    free(path);
    free(name);
    return fd;
}

static int spawn(struct local_cluster *cluster, process_order order, struct error *error)
{
    static const struct child_handlers handlers = {on_reported, on_exited};
    int log = cluster->is_detached ? open_log(&order, error) : -1;
    struct arena arena = {0};

    if (cluster->is_detached && log < 0)
        return -1;
    order.settings = order_settings_of(cluster->config, &arena);
    cluster->child =
        child_start(cluster->loop, &order, log >= 0 ? &(struct child_files){log, log, true} : NULL,
                    &handlers, cluster, error);
    arena_free(&arena);
    if (log >= 0)
        close(log);
    return cluster->child != NULL ? 0 : -1;
}

static int learn_address(struct local_cluster *cluster, struct error *error)
{
    uint16_t port;
    char *host;

    event_loop_run(cluster->loop);
    if (cluster->report == NULL)
        return child_explain_exit("the JobManager", cluster->status, error);
    if (cluster->report->outcome != OUTCOME_SUCCEEDED)
        return order_error_of(cluster->report, error);
    host = address_split(cluster->report->rest_address.ptr, &port, error);
    if (host == NULL)
        return -1;
    config_set_valid(cluster->config, "rest.address", "%s", host);
    config_set_valid(cluster->config, "rest.port", "%u", port);
    free(host);
    return 0;
}

static int await_exit(struct target_cluster *base)
{
    struct local_cluster *cluster = cluster_of(base);

    while (!cluster->has_exited)
        event_loop_run(cluster->loop);
    return cluster->status;
}

static void close_cluster(struct target_cluster *base, bool abandoned)
{
    struct local_cluster *cluster = cluster_of(base);

    if (cluster->child != NULL) {
        if (abandoned)
            child_signal(cluster->child, SIGTERM);
        if (abandoned || !cluster->is_detached)
            await_exit(base);
        child_leave(cluster->child);
    }
    event_loop_free(cluster->loop);
    config_free(cluster->config);
    free(cluster->report);
    free(cluster);
}

static struct target_cluster *start(const struct cluster_request *request, struct error *error)
{
    struct local_cluster *cluster = NEW(struct local_cluster);

    cluster->base.config = cluster->config = configure(request);
    cluster->loop = event_loop_new();
    cluster->is_detached = request->is_detached;
    if (spawn(cluster, *request->order, error) == 0 && learn_address(cluster, error) == 0)
        return &cluster->base;
    close_cluster(&cluster->base, true);
    return NULL;
}

static int refuse_to_guess(struct config *config, struct error *error)
{
    error_set(error, ERROR_INVALID, "the clusters of the target %s have no fixed address",
              config_text(config, "execution.target"));
    return error_hint(error, "Add \"-m\" with the address that was printed when it started.");
}

const struct execution_target target_local_per_job = {TARGET_PER_JOB, .is_private = true,
                                                      .find = refuse_to_guess, .start = start,
                                                      .close = close_cluster};

const struct execution_target target_local_application = {
    TARGET_APPLICATION, .is_private = true,  .find = refuse_to_guess,
    .start = start,     .await = await_exit, .close = close_cluster};
