#include "cli/daemon.h"

#include <errno.h>
#include <event2/event.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/event_loop.h"
#include "cli/daemon_node.h"
#include "cli/daemon_notify.h"
#include "config/machine.h"
#include "jobmanager/jobmanager.h"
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
};

static void on_stopped(void *loop)
{
    event_loop_stop(loop);
}

static void on_signal(evutil_socket_t fd, short what, void *arg)
{
    struct daemon *daemon = arg;
    struct node *node = &daemon->node;
    struct signalfd_siginfo info = {0};

    (void)what;
    CHECK(read(fd, &info, sizeof info) == sizeof info);
    log_info("stopping the %s on SIG%s", daemon->role->name, sigabbrev_np((int)info.ssi_signo));
    pthread_sigmask(SIG_UNBLOCK, &daemon->signals, NULL);
    alarm(STOP_TIMEOUT_S);
    notifier_stopping(daemon->notifier);
    if (node->jobmanager != NULL)
        jobmanager_stop(node->jobmanager, on_stopped, node->loop);
    else
        taskmanager_stop(node->taskmanager, on_stopped, node->loop);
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
    return daemon->node.host != NULL ? process_host_relay_output(daemon->node.host, error) : 0;
}

static int run(const struct role *role, const struct config *config, struct error *error)
{
    struct daemon daemon = {.role = role, .notifier = notifier_new()};
    int status;

    log_set_level(config->log_level);
    status = start(&daemon, config, error);
    if (status == 0)
        status = serve(&daemon, error);
    else if (daemon.was_called_off)
        status = 0;
    else
        error_prefix(error, "cannot start the %s", role->name);
    notifier_free(daemon.notifier);
    node_close(&daemon.node);
    if (status == 0)
        log_info("the %s has stopped", role->name);
    return status;
}

int daemon_run_jobmanager(const struct config *config, struct error *error)
{
    return run(&(struct role){"JobManager", machine_complete_jobmanager, node_add_jobmanager},
               config, error);
}

int daemon_run_taskmanager(const struct config *config, struct error *error)
{
    return run(&(struct role){"TaskManager", machine_complete_taskmanager, node_add_taskmanager},
               config, error);
}
