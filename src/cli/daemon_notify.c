#include "cli/daemon_notify.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "ha/ha.h"
#include "jobmanager/jobmanager.h"
#include "taskmanager/taskmanager.h"

enum {
    STATUS_BYTES = 400,
    STARTING_TICK_MS = 10,
    TICK_MS = 250,
    REPEAT_MS = 1000, /* a datagram may be dropped, so the state is said again and again */
    REPEATS_PER_WATCHDOG = 4,
};

struct notifier {
    int socket, file; /* either may be -1 */
    struct sockaddr_un address;
    socklen_t address_size;
    int64_t repeat_ms, sent_ms;

    const struct node *node;
    struct timer *tick;
    bool is_ready, is_stopping;
    char status[STATUS_BYTES];
};

static long long take_number(const char *name, long long otherwise)
{
    const char *text = getenv(name);
    long long number = text != NULL ? strtoll(text, NULL, 10) : otherwise;

    unsetenv(name);
    return number;
}

/* An abstract name is written with "@" for its first byte, and has no NUL at its end. */
static void open_socket(struct notifier *self, const char *name)
{
    size_t length = strlen(name);

    if ((name[0] != '/' && name[0] != '@') || length >= sizeof self->address.sun_path) {
        log_warn("NOTIFY_SOCKET \"%s\" does not name a local socket", name);
        return;
    }
    self->address.sun_family = AF_UNIX;
    memcpy(self->address.sun_path, name, length);
    if (name[0] == '@')
        self->address.sun_path[0] = '\0';
    self->address_size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
    self->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

struct notifier *notifier_new(void)
{
    struct notifier *self = NEW(struct notifier);
    const char *name = getenv("NOTIFY_SOCKET");
    int64_t feeding_ms = take_number("WATCHDOG_USEC", 0) / 1000 / REPEATS_PER_WATCHDOG;

    self->socket = -1;
    if (name != NULL)
        open_socket(self, name);
    unsetenv("NOTIFY_SOCKET");
    unsetenv("WATCHDOG_PID");
    self->repeat_ms = feeding_ms > 0 && feeding_ms < REPEAT_MS ? feeding_ms : REPEAT_MS;
    self->file = (int)take_number("SKINK_STATUS_FD", -1);
    if (self->file <= STDERR_FILENO || fcntl(self->file, F_SETFD, FD_CLOEXEC) != 0)
        self->file = -1;
    return self;
}

static void tell_systemd(const struct notifier *self)
{
    const char *state = self->is_stopping ? "STOPPING=1\n" : self->is_ready ? "READY=1\n" : "";
    char text[STATUS_BYTES + 64];
    int size = snprintf(text, sizeof text, "%sSTATUS=%s\n%s", state, self->status,
                        self->tick != NULL ? "WATCHDOG=1\n" : "");

    if (self->socket >= 0)
        sendto(self->socket, text, (size_t)size, MSG_NOSIGNAL,
               (const struct sockaddr *)&self->address, self->address_size);
}

/* Returns whether it is news. The file is never truncated, so a reader always finds a line. */
static bool set_status(struct notifier *self, const char *status)
{
    char text[STATUS_BYTES], line[STATUS_BYTES + 16];
    int size;

    snprintf(text, sizeof text, "%s", status);
    for (char *at = text; *at != '\0'; at++)
        if ((unsigned char)*at < ' ' || (unsigned char)*at > '~')
            *at = '?';
    if (strcmp(text, self->status) == 0)
        return false;
    memcpy(self->status, text, sizeof text);
    size = snprintf(line, sizeof line, "%s %s\n", self->is_ready ? "ready" : "starting", text);
    if (self->file >= 0 && pwrite(self->file, line, (size_t)size, 0) < 0)
        log_warn("cannot write the status file: %m");
    return true;
}

void notifier_waiting(struct notifier *notifier, const char *why)
{
    char *status = xprintf("waiting: %s", why);

    set_status(notifier, status);
    tell_systemd(notifier);
    free(status);
}

/* Each returns whether the daemon has its place in the cluster. */
static bool describe_jobmanager(const struct node *node, struct buffer *status)
{
    const struct ha_view *view = ha_view(node->contender);
    enum jobmanager_role role = jobmanager_role(node->jobmanager);
    bool is_standby = role == JOBMANAGER_STANDBY && view->rank >= 0 && view->has_leader;

    if (role != JOBMANAGER_LEADER && !is_standby) {
        buffer_printf(status, "waiting: %s",
                      view->problem != NULL ? view->problem : "the election is not over");
        return false;
    }
    buffer_printf(status, "%s, epoch %" PRIu64 "%s", is_standby ? "standby" : "leader",
                  view->epoch.number, view->connected ? "" : ", cut off from ZooKeeper");
    return true;
}

static bool describe_taskmanager(const struct node *node, struct buffer *status)
{
    const struct ha_view *view = ha_view(node->follower);

    if (taskmanager_is_registered(node->taskmanager)) {
        buffer_printf(status, "registered with %s", view->leader.rpc_address.ptr);
        if (view->backend != HA_BACKEND_NONE)
            buffer_printf(status, ", epoch %" PRIu64, view->epoch.number);
        return true;
    }
    if (view->problem == NULL && view->has_leader)
        buffer_printf(status, "waiting: the leader at %s has not answered",
                      view->leader.rpc_address.ptr);
    else
        buffer_printf(status, "waiting: %s",
                      view->problem != NULL ? view->problem : "there is no leader");
    return false;
}

static void on_tick(void *arg)
{
    struct notifier *self = arg;
    int64_t now_ms = loop_now_ms(self->node->loop);
    int64_t tick_ms = self->is_ready ? TICK_MS : STARTING_TICK_MS;
    struct buffer status = {0};

    if (self->is_stopping)
        buffer_printf(&status, "stopping");
    else if (self->node->jobmanager != NULL)
        self->is_ready |= describe_jobmanager(self->node, &status);
    else
        self->is_ready |= describe_taskmanager(self->node, &status);
    if (set_status(self, buffer_text(&status)) || now_ms - self->sent_ms >= self->repeat_ms) {
        tell_systemd(self);
        self->sent_ms = now_ms;
    }
    buffer_free(&status);
    timer_start(self->tick, tick_ms < self->repeat_ms ? tick_ms : self->repeat_ms);
}

void notifier_watch(struct notifier *notifier, const struct node *node)
{
    if (notifier->socket < 0 && notifier->file < 0)
        return;
    notifier->node = node;
    notifier->tick = timer_new(node->loop, on_tick, notifier);
    timer_start(notifier->tick, 0);
}

void notifier_stopping(struct notifier *notifier)
{
    notifier->is_stopping = true;
    set_status(notifier, "stopping");
    tell_systemd(notifier);
}

void notifier_free(struct notifier *notifier)
{
    timer_free(notifier->tick);
    if (notifier->socket >= 0)
        close(notifier->socket);
    if (notifier->file >= 0)
        close(notifier->file);
    free(notifier);
}
