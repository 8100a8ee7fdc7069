#include "cli/daemon.h"

#include <errno.h>
#include <event2/event.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/event_loop.h"
#include "cli/console.h"
#include "cli/daemon_node.h"
#include "cli/daemon_notify.h"
#include "cli/mission.h"
#include "cli/verbs.h"
#include "config/machine.h"
#include "jobmanager/jobmanager.h"
#include "jobmanager/resource_driver.h"
#include "rest/server.h"
#include "taskmanager/process_host.h"
#include "taskmanager/taskmanager.h"

/* A stop that hangs, as on a dead disk or an unread stdout, is ended by SIGALRM. */
enum { STOP_TIMEOUT_S = 30 };

struct role {
    const char *name;
    int (*complete)(struct config *config, struct error *error);
    int (*add)(struct node *node, struct error *error);
};

struct daemon {
    const struct role *role;
    struct node node;
    struct notifier *notifier;
    sigset_t signals;
    bool was_called_off; /* by a signal, before it had started */

    process_order *order;
    struct mission *mission;
    bool is_stopping;
    int exit_status;
    struct error failure; /* if that is EXIT_FAILURE */
};

static void on_stopped(void *loop)
{
    event_loop_stop(loop);
}

/* Returns false if it is stopping already. */
static bool begin_stopping(struct daemon *daemon)
{
    if (daemon->is_stopping)
        return false;
    daemon->is_stopping = true;
    alarm(STOP_TIMEOUT_S);
    notifier_stopping(daemon->notifier);
    return true;
}

static void stop_jobmanager(void *arg)
{
    struct node *node = arg;

    jobmanager_stop(node->jobmanager, on_stopped, node->loop);
}

static const char *failure_of(const struct daemon *daemon, bool is_final)
{
    if (daemon->exit_status == EXIT_FAILURE)
        return daemon->failure.message;
    return is_final ? NULL : "a signal has stopped the JobManager";
}

/* A driver's TaskManagers are left to a successor, if there can be one. */
static void stop(struct daemon *daemon, bool is_final)
{
    struct node *node = &daemon->node;

    mission_free(daemon->mission);
    daemon->mission = NULL;
    if (node->jobmanager == NULL) {
        taskmanager_stop(node->taskmanager, on_stopped, node->loop);
    } else if (node->driver != NULL && (is_final || node->config->ha_type == CONFIG_HA_NONE)) {
        jobmanager_dismiss_taskmanagers(node->jobmanager);
        node->driver->ops->finish(node->driver, failure_of(daemon, is_final), stop_jobmanager,
                                  node);
    } else if (node->driver != NULL && node->driver->ops->leave != NULL) {
        node->driver->ops->leave(node->driver, stop_jobmanager, node);
    } else {
        stop_jobmanager(node);
    }
}

static void on_signal(evutil_socket_t fd, short what, void *arg)
{
    struct daemon *daemon = arg;
    struct signalfd_siginfo info = {0};

    (void)what;
    CHECK(read(fd, &info, sizeof info) == sizeof info);
    log_info("stopping the %s on SIG%s", daemon->role->name, sigabbrev_np((int)info.ssi_signo));
    pthread_sigmask(SIG_UNBLOCK, &daemon->signals, NULL);
    if (!begin_stopping(daemon))
        return;
    if (daemon->mission != NULL)
        daemon->exit_status = EXIT_BY_SIGNAL + (int)info.ssi_signo;
    stop(daemon, false);
}

static void on_dismissed(void *arg)
{
    log_info("stopping the TaskManager, since its cluster has ended");
    if (begin_stopping(arg))
        stop(arg, true);
}

static void on_mission_done(void *arg, const struct error *failure, bool is_final)
{
    struct daemon *daemon = arg;

    if (!begin_stopping(daemon))
        return;
    if (failure != NULL) {
        daemon->exit_status = EXIT_FAILURE;
        daemon->failure = *failure;
    }
    stop(daemon, is_final);
}

static void on_driver_failed(void *daemon, const struct error *why)
{
    on_mission_done(daemon, why, false);
}

static int serve(struct daemon *daemon, struct error *error)
{
    int fd = signalfd(-1, &daemon->signals, SFD_CLOEXEC);
    struct event *signalled;

    if (fd < 0)
        return error_system(error, errno, "cannot wait for signals");
    signalled = event_new(event_loop_base(daemon->node.loop), fd, EV_READ, on_signal, daemon);
    CHECK(signalled != NULL && event_add(signalled, NULL) == 0);
    notifier_watch(daemon->notifier, &daemon->node);
    event_loop_run(daemon->node.loop);
    event_free(signalled);
    close(fd);
    return 0;
}

/* At boot a daemon may come before DNS and the network, which it needs to learn its own address. */
static int complete_patiently(struct daemon *daemon, struct config *config, struct error *error)
{
    for (bool is_first = true; daemon->role->complete(config, error) != 0; is_first = false) {
        if (error->code != ERROR_UNAVAILABLE)
            return -1;
        if (is_first)
            log_warn("waiting for the network: %s", error->message);
        notifier_waiting(daemon->notifier, error->message);
        daemon->was_called_off =
            sigtimedwait(&daemon->signals, NULL, &(struct timespec){.tv_sec = 1}) > 0;
        if (daemon->was_called_off)
            return -1;
    }
    return 0;
}

static int start(struct daemon *daemon, const struct config *given, struct error *error)
{
    struct config *config = config_clone(given);

    /* Before any thread starts, so that all inherit it. */
    sigemptyset(&daemon->signals);
    sigaddset(&daemon->signals, SIGTERM);
    sigaddset(&daemon->signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &daemon->signals, NULL);
    if (complete_patiently(daemon, config, error) != 0) {
        config_free(config);
        return -1;
    }
    if (node_open_taking(&daemon->node, config, error) != 0)
        return -1;
    if (daemon->role->add(&daemon->node, error) != 0)
        return -1;
    if (daemon->node.driver != NULL) {
        daemon->node.driver->failed = on_driver_failed;
        daemon->node.driver->arg = daemon;
    }
    if (daemon->node.is_dedicated) {
        daemon->mission = mission_new(&daemon->node, daemon->order, on_mission_done, daemon);
    }
    return daemon->node.host != NULL ? process_host_relay_output(daemon->node.host, error) : 0;
}

static int run(struct daemon *daemon, const struct config *config, struct error *error)
{
    const struct node *node = &daemon->node;

    if (start(daemon, config, error) != 0)
        return daemon->was_called_off
                   ? 0
                   : error_prefix(error, "cannot start the %s", daemon->role->name);
    order_send_report(
        daemon->order,
        &(order_report){OUTCOME_SUCCEEDED,
                        .rest_address =
                            str_of(node->rest != NULL ? rest_server_address(node->rest) : NULL)});
    return serve(daemon, error);
}

int daemon_run(const struct config *config, process_order *order)
{
    static const struct role jobmanager = {"JobManager", machine_complete_jobmanager,
                                           node_add_jobmanager};
    static const struct role taskmanager = {"TaskManager", machine_complete_taskmanager,
                                            node_add_taskmanager};
    struct daemon daemon = {
        .role = order->kind == ORDER_TASKMANAGER ? &taskmanager : &jobmanager,
        .node = {.is_dedicated = order->kind == ORDER_PER_JOB || order->kind == ORDER_APPLICATION,
                 .dismissed = on_dismissed,
                 .dismissed_arg = &daemon},
        .notifier = notifier_new(),
        .order = order};

    log_set_level(config->log_level);
    if (run(&daemon, config, &daemon.failure) != 0)
        daemon.exit_status = EXIT_FAILURE;
    notifier_free(daemon.notifier);
    mission_free(daemon.mission);
    node_close(&daemon.node);
    if (daemon.exit_status != EXIT_FAILURE)
        log_info("the %s has stopped", daemon.role->name);
    else if (order->reports && order->kind != ORDER_TASKMANAGER)
        order_report_error(order, OUTCOME_UNABLE, &daemon.failure);
    else if (order->kind == ORDER_PER_JOB && order->parent != 0)
        log_info("%s", daemon.failure.message); /* its client has said so */
    else
        console_error(&daemon.failure);
    return daemon.exit_status;
}
