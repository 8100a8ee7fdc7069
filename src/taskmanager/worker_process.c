#include "taskmanager/worker_process.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/event_loop.h"
#include "net/tcp.h"

enum {
    /* What a worker gets to exit in after its control connection has closed. */
    GRACE_MS = 250,

    /* How often to look for the exit where the system has no pidfd. */
    POLL_US = 50000,

    CRASH_REPORT_BYTES_MAX = 16 << 10,

    /* As a shell reports a program that it cannot run. */
    STATUS_NOT_EXECUTED = 127,
};

/* In the order of the worker's descriptors. */
enum channel { CONTROL, HANDOFF, CRASH, CHANNEL_COUNT };
_Static_assert(WORKER_FD_CONTROL + HANDOFF == WORKER_FD_HANDOFF, "out of order");
_Static_assert(WORKER_FD_CONTROL + CRASH == WORKER_FD_CRASH, "out of order");

struct worker_process {
    struct loop *loop;
    const struct worker_handlers *handlers;
    void *arg;
    int fds[CHANNEL_COUNT];
    struct connection *control; /* on a copy of its descriptor */
    pid_t pid;
    int pidfd;
    struct event *watch;
    struct timer *grace;
    bool control_ended, reaped;
    siginfo_t end;
};

static void close_all(const int *fds, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fds[i] >= 0)
            close(fds[i]);
}

/* The parent has threads, so only what is safe in a signal handler may be called. */
static _Noreturn void become_worker(const char *executable,
                                    struct relay *const relays[TRANSCRIPT_COUNT],
                                    int fds[CHANNEL_COUNT], pid_t parent)
{
    const char *const arguments[] = {executable, "worker", NULL};
    const int first_free = WORKER_FD_CONTROL + CHANNEL_COUNT;
    bool ready = prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent && setpgid(0, 0) == 0;
    sigset_t none;

    for (int i = 0; i < TRANSCRIPT_COUNT; i++)
        ready = ready && (relays[i] == NULL || dup2(relay_fd(relays[i]), STDOUT_FILENO + i) >= 0);
    /* In two steps, since one may lie where another belongs. */
    for (int i = 0; i < CHANNEL_COUNT; i++)
        fds[i] = fcntl(fds[i], F_DUPFD, first_free);
    for (int i = 0; i < CHANNEL_COUNT; i++)
        ready = ready && dup2(fds[i], WORKER_FD_CONTROL + i) >= 0;
    /* Not all libraries mark their descriptors to be closed on exec. */
    closefrom(first_free);
    close(STDIN_FILENO);
    ready = ready && open("/dev/null", O_RDONLY) == STDIN_FILENO;
    sigemptyset(&none);
    if (ready && pthread_sigmask(SIG_SETMASK, &none, NULL) == 0)
        execv(executable, (char *const *)arguments);
    _exit(STATUS_NOT_EXECUTED);
}

/* Returns 0 or an errno value. */
static int spawn(struct worker_process *process, const char *executable,
                 struct relay *const relays[TRANSCRIPT_COUNT], int *control_copy)
{
    int control[] = {-1, -1}, handoff[] = {-1, -1}, crash[] = {-1, -1};
    bool ready = access(executable, X_OK) == 0 &&
                 socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control) == 0 &&
                 socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, handoff) == 0 &&
                 pipe2(crash, O_CLOEXEC | O_NONBLOCK) == 0;
    int theirs[CHANNEL_COUNT] = {control[1], handoff[1], crash[1]};
    pid_t parent = getpid();
    int number;

    memcpy(process->fds, (int[]){control[0], handoff[0], crash[0]}, sizeof process->fds);
    *control_copy = ready ? fcntl(control[0], F_DUPFD_CLOEXEC, 0) : -1;
    process->pid = *control_copy >= 0 ? fork() : -1;
    if (process->pid == 0)
        become_worker(executable, relays, theirs, parent);
    number = process->pid < 0 ? errno : 0;
    close_all(theirs, CHANNEL_COUNT);
    if (number != 0) {
        close_all(process->fds, CHANNEL_COUNT);
        close_all(control_copy, 1);
    }
    return number;
}

void worker_process_kill(struct worker_process *process)
{
    /* Until it is reaped, its id and its group's cannot pass to another process. */
    if (!process->reaped) {
        kill(process->pid, SIGKILL);
        kill(-process->pid, SIGKILL);
    }
}

void worker_process_dismiss(struct worker_process *process)
{
    shutdown(process->fds[CONTROL], SHUT_WR);
    timer_start(process->grace, GRACE_MS);
}

static void kill_and_reap(struct worker_process *process)
{
    worker_process_kill(process);
    TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)process->pid, &process->end, WEXITED));
    process->reaped = true;
}

static void report_exit(struct worker_process *process)
{
    char place[CRASH_REPORT_BYTES_MAX + 1];
    ssize_t size = read(process->fds[CRASH], place, CRASH_REPORT_BYTES_MAX);
    bool by_itself = process->end.si_code == CLD_EXITED;
    char *backtrace;

    place[size > 0 ? size : 0] = '\0';
    backtrace = strchrnul(place, '\n');
    if (*backtrace != '\0')
        *backtrace++ = '\0';
    process->handlers->exited(process->arg, &(struct worker_exit){
                                                .signal = by_itself ? 0 : process->end.si_status,
                                                .status = by_itself ? process->end.si_status : 0,
                                                .place = place,
                                                .backtrace = backtrace,
                                            });
}

static void on_watch(evutil_socket_t fd, short what, void *arg)
{
    struct worker_process *process = arg;
    siginfo_t news = {0};

    (void)fd, (void)what;
    if (waitid(P_PID, (id_t)process->pid, &news, WEXITED | WNOHANG | WNOWAIT) == 0 &&
        news.si_pid == 0)
        return;
    event_del(process->watch);
    kill_and_reap(process);
    /* What it sent is read first. The end then comes even if a child of it holds the socket. */
    if (process->control_ended)
        report_exit(process);
    else
        shutdown(process->fds[CONTROL], SHUT_RD);
}

static void on_received(void *arg, uint32_t kind, skink_bytes body)
{
    struct worker_process *process = arg;

    process->handlers->received(process->arg, kind, body);
}

static void on_lost(void *arg, const struct error *why)
{
    struct worker_process *process = arg;

    (void)why;
    process->control_ended = true;
    if (process->reaped)
        report_exit(process);
    else
        timer_start(process->grace, GRACE_MS);
}

static void on_grace_over(void *arg)
{
    worker_process_kill(arg);
}

struct worker_process *worker_process_start(struct loop *loop, const char *executable,
                                            struct relay *const relays[TRANSCRIPT_COUNT],
                                            const struct worker_handlers *handlers, void *arg,
                                            struct error *error)
{
    static const struct connection_handlers control = {.received = on_received, .lost = on_lost};
    struct worker_process *process = NEW(struct worker_process);
    int fd, number;

    *process = (struct worker_process){.loop = loop, .handlers = handlers, .arg = arg};
    number = spawn(process, executable, relays, &fd);
    if (number != 0) {
        free(process);
        error_system(error, number, "cannot start \"%s\" as a worker", executable);
        return NULL;
    }
    process->control = tcp_take_plain(loop, fd, &control, process);
    process->grace = timer_new(loop, on_grace_over, process);
    process->pidfd = (int)syscall(SYS_pidfd_open, process->pid, 0);
    process->watch =
        event_new(event_loop_base(loop), process->pidfd,
                  process->pidfd >= 0 ? EV_READ | EV_PERSIST : EV_PERSIST, on_watch, process);
    CHECK(process->watch != NULL);
    event_add(process->watch, process->pidfd >= 0 ? NULL : &(struct timeval){.tv_usec = POLL_US});
    return process;
}

struct connection *worker_process_control(struct worker_process *process)
{
    return process->control;
}

pid_t worker_process_id(const struct worker_process *process)
{
    return process->reaped ? 0 : process->pid;
}

void worker_process_hand_over(struct worker_process *process, int fd)
{
    _Alignas(struct cmsghdr) char space[CMSG_SPACE(sizeof fd)] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){"", 1},
                             .msg_iovlen = 1,
                             .msg_control = space,
                             .msg_controllen = sizeof space};
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);

    rights->cmsg_len = CMSG_LEN(sizeof fd);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(rights), &fd, sizeof fd);
    sendmsg(process->fds[HANDOFF], &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void see_out(void *arg)
{
    struct worker_process *process = arg;

    poll(&(struct pollfd){.fd = process->pidfd, .events = POLLIN}, 1, GRACE_MS);
    kill_and_reap(process);
}

static void destroy(void *arg)
{
    struct worker_process *process = arg;

    close_all(process->fds, CHANNEL_COUNT);
    close_all(&process->pidfd, 1);
    free(process);
}

void worker_process_close(struct worker_process *process)
{
    if (process == NULL)
        return;
    connection_close(process->control);
    shutdown(process->fds[CONTROL], SHUT_RDWR);
    event_free(process->watch);
    timer_free(process->grace);
    if (process->reaped)
        destroy(process);
    else
        loop_offload(process->loop, see_out, destroy, process);
}
