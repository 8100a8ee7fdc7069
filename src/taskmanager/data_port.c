#include "taskmanager/data_port.h"

#include <errno.h>
#include <event2/event.h>
#include <unistd.h>
#include <utlist.h>

#include "base/event_loop.h"
#include "base/limits.h"
#include "net/acceptor.h"
#include "worker/worker.h"

struct data_port {
    struct loop *loop;
    struct acceptor *acceptor;
    data_port_fn *called;
    void *arg;
    struct caller *callers; /* oldest first */
    size_t caller_count;
};

struct caller {
    struct data_port *port;
    struct event *readable; /* owns the socket */
    struct timer *deadline;
    char job_id[JOB_ID_LENGTH];
    size_t length;
    struct caller *prev, *next;
};

static void drop(struct data_port *port, struct caller *caller)
{
    int fd = event_get_fd(caller->readable);

    DL_DELETE(port->callers, caller);
    port->caller_count--;
    event_free(caller->readable);
    timer_free(caller->deadline);
    close(fd);
    free(caller);
}

static void on_deadline(void *arg)
{
    struct caller *caller = arg;

    drop(caller->port, caller);
}

static void on_readable(evutil_socket_t fd, short what, void *arg)
{
    struct caller *caller = arg;
    struct data_port *port = caller->port;
    ssize_t size = read(fd, caller->job_id + caller->length, JOB_ID_LENGTH - caller->length);

    (void)what;
    if (size < 0 && errno == EAGAIN)
        return;
    if (size > 0) {
        caller->length += (size_t)size;
        if (caller->length < JOB_ID_LENGTH)
            return;
        port->called(port->arg, (skink_str){caller->job_id, JOB_ID_LENGTH}, fd);
    }
    drop(port, caller);
}

static void on_accepted(void *arg, int fd)
{
    struct data_port *port = arg;
    struct caller *caller = NEW(struct caller);

    if (port->caller_count == LIMIT_INTERNAL_STRANGERS)
        drop(port, port->callers);
    caller->port = port;
    caller->readable =
        event_new(event_loop_base(port->loop), fd, EV_READ | EV_PERSIST, on_readable, caller);
    CHECK(caller->readable != NULL);
    event_add(caller->readable, NULL);
    caller->deadline = timer_new(port->loop, on_deadline, caller);
    timer_start(caller->deadline, LIMIT_STRANGER_MS);
    DL_APPEND(port->callers, caller);
    port->caller_count++;
}

struct data_port *data_port_new(struct loop *loop, const char *host, uint16_t number,
                                data_port_fn *called, void *arg, struct error *error)
{
    struct data_port *port = NEW(struct data_port);

    *port = (struct data_port){.loop = loop, .called = called, .arg = arg};
    port->acceptor = acceptor_new(loop, host, number, on_accepted, port, error);
    if (port->acceptor != NULL)
        return port;
    free(port);
    return NULL;
}

uint16_t data_port_number(const struct data_port *port)
{
    return acceptor_port(port->acceptor);
}

void data_port_free(struct data_port *port)
{
    if (port == NULL)
        return;
    while (port->callers != NULL)
        drop(port, port->callers);
    acceptor_free(port->acceptor);
    free(port);
}
