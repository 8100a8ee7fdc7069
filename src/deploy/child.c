#include "deploy/child.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/event_loop.h"
#include "base/limits.h"
#include "config/places.h"

#define REPORT_BYTES_MAX (LIMIT_JOB_GRAPH_BYTES + MIB)

enum {
    READ_BYTES = 1 << 16,
    POLL_US = 20000, /* how often to look for the exit where the system has no pidfd */
};

struct child {
    struct loop *loop;
    const struct child_handlers *handlers;
    void *arg;
    pid_t pid;
    int pidfd, pipe;
    struct event *exit_watch, *report_watch;
    struct buffer report;
    bool is_heard, is_reaped;
};

/* ---- Starting ---- */

/* A file in memory takes an order of any size at once, where a pipe would block. */
static int make_input(const process_order *order)
{
    int fd = memfd_create("order", MFD_CLOEXEC);
    struct buffer bytes = {0};

    order_seal(order, &bytes);
    if (fd >= 0 && pwrite(fd, bytes.data, bytes.size, 0) != (ssize_t)bytes.size) {
        close(fd);
        fd = -1;
    }
    buffer_free(&bytes);
    return fd;
}

/* Returns 0 or an errno value. */
static int spawn(const char *const *words, int input, int report, const struct child_files *files,
                 pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t signals;
    int number;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    if (files != NULL) {
        posix_spawn_file_actions_adddup2(&actions, files->out, STDOUT_FILENO);
        posix_spawn_file_actions_adddup2(&actions, files->err, STDERR_FILENO);
    }
    posix_spawn_file_actions_adddup2(&actions, report, ORDER_REPORT_FD);
    /* Not all libraries mark their descriptors to be closed on exec. */
    posix_spawn_file_actions_addclosefrom_np(&actions, ORDER_REPORT_FD + 1);
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGTERM);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    number = posix_spawn(pid, words[0], &actions, &attributes, (char *const *)words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return number;
}

static int start_process(struct child *child, const process_order *order,
                         const struct child_files *files, struct error *error)
{
    char *executable = places_executable(error);
    int ends[2], input, number;

    if (executable == NULL)
        return -1;
    input = make_input(order);
    number = input >= 0 && pipe2(ends, O_CLOEXEC) == 0 ? 0 : errno;
    if (input >= 0 && number == 0) {
        number = spawn((const char *[]){executable, "deployed", order_role(order), NULL}, input,
                       ends[1], files, &child->pid);
        close(ends[1]);
        child->pipe = ends[0];
    }
    if (input >= 0)
        close(input);
    if (number != 0)
        error_system(error, number, "cannot start \"%s\"", executable);
    free(executable);
    return number == 0 ? 0 : -1;
}

/* ---- Watching ---- */

/* Returns whether no more is to be read. */
static bool read_report(struct child *child)
{
    ssize_t size;

    do {
        size = read(child->pipe, buffer_reserve(&child->report, READ_BYTES), READ_BYTES);
        child->report.size += size > 0 ? (size_t)size : 0;
    } while (size > 0 && child->report.size <= REPORT_BYTES_MAX);
    return size >= 0 || (errno != EAGAIN && errno != EINTR);
}

/* The child may be gone afterwards. */
static void deliver_report(struct child *child)
{
    order_report *report = order_open_report(buffer_bytes(&child->report));

    child->is_heard = true;
    event_del(child->report_watch);
    buffer_free(&child->report);
    if (report != NULL && child->handlers->reported != NULL)
        child->handlers->reported(child->arg, report);
    free(report);
}

static void on_readable(evutil_socket_t fd, short what, void *child)
{
    (void)fd, (void)what;
    if (read_report(child))
        deliver_report(child);
}

static void on_exit_watch(evutil_socket_t fd, short what, void *arg)
{
    struct child *child = arg;
    siginfo_t end = {0};

    (void)fd, (void)what;
    if (waitid(P_PID, (id_t)child->pid, &end, WEXITED | WNOHANG | WNOWAIT) == 0 && end.si_pid == 0)
        return;
    /* The report comes first, even if a child of it holds the pipe. This watch fires again. */
    if (!child->is_heard) {
        read_report(child);
        deliver_report(child);
        return;
    }
    event_del(child->exit_watch);
    waitpid(child->pid, NULL, 0);
    child->is_reaped = true;
    if (child->handlers->exited != NULL)
        child->handlers->exited(child->arg,
                                end.si_status + (end.si_code == CLD_EXITED ? 0 : CHILD_BY_SIGNAL));
}

static void watch(struct child *child)
{
    struct event_base *base = event_loop_base(child->loop);

    CHECK(fcntl(child->pipe, F_SETFL, O_NONBLOCK) == 0);
    child->pidfd = (int)syscall(SYS_pidfd_open, child->pid, 0);
    child->report_watch = event_new(base, child->pipe, EV_READ | EV_PERSIST, on_readable, child);
    child->exit_watch = event_new(
        base, child->pidfd, (child->pidfd >= 0 ? EV_READ : 0) | EV_PERSIST, on_exit_watch, child);
    CHECK(child->report_watch != NULL && child->exit_watch != NULL);
    event_add(child->report_watch, NULL);
    event_add(child->exit_watch, child->pidfd >= 0 ? NULL : &(struct timeval){.tv_usec = POLL_US});
}

static void destroy(void *arg)
{
    struct child *child = arg;

    if (child->pipe >= 0)
        close(child->pipe);
    if (child->pidfd >= 0)
        close(child->pidfd);
    buffer_free(&child->report);
    free(child);
}

struct child *child_start(struct loop *loop, const process_order *order,
                          const struct child_files *files, const struct child_handlers *handlers,
                          void *arg, struct error *error)
{
    struct child *child = NEW(struct child);
    process_order complete = *order;

    *child = (struct child){loop, handlers, arg, .pidfd = -1, .pipe = -1};
    complete.parent = files != NULL && files->outlives_parent ? 0 : getpid();
    complete.reports = true;
    if (start_process(child, &complete, files, error) != 0) {
        destroy(child);
        return NULL;
    }
    watch(child);
    return child;
}

/* ---- Ending ---- */

void child_signal(struct child *child, int number)
{
    /* Until it is reaped, its id cannot pass to another process. */
    if (!child->is_reaped)
        kill(child->pid, number);
}

static void reap(void *arg)
{
    const struct child *child = arg;

    TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, 0));
}

static void stop_watching(struct child *child)
{
    event_free(child->report_watch);
    event_free(child->exit_watch);
}

void child_leave(struct child *child)
{
    stop_watching(child);
    destroy(child);
}

void child_free(struct child *child)
{
    if (child == NULL)
        return;
    if (child->is_reaped) {
        child_leave(child);
        return;
    }
    stop_watching(child);
    kill(-child->pid, SIGKILL);
    loop_offload(child->loop, reap, destroy, child);
}

int child_explain_exit(const char *subject, int status, struct error *error)
{
    const char *signal = status > CHILD_BY_SIGNAL ? sigabbrev_np(status - CHILD_BY_SIGNAL) : NULL;

    if (signal != NULL)
        return error_set(error, ERROR_JOB, "%s was killed by SIG%s", subject, signal);
    return error_set(error, ERROR_JOB, "%s exited with status %d", subject, status);
}
