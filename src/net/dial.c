#include "net/dial.h"

#include <errno.h>
#include <event2/event.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

#include "base/check.h"
#include "base/event_loop.h"
#include "base/memory.h"
#include "net/address.h"

/* How long one address may keep the host's others waiting. */
enum { ATTEMPT_TIMEOUT_S = 3 };

struct dial {
    struct loop *loop;
    dial_done_fn *done; /* NULL when it was cancelled during the look-up */
    void *arg;
    char *host;
    uint16_t port;
    struct addrinfo *addresses, *next;
    struct event *attempt; /* owns its socket; NULL during the look-up */
    struct error why;
};

/* Returns the socket. */
static int end_attempt(struct dial *dial)
{
    int fd = event_get_fd(dial->attempt);

    event_free(dial->attempt);
    dial->attempt = NULL;
    return fd;
}

static void finish(struct dial *dial, int fd)
{
    if (dial->done != NULL)
        dial->done(dial->arg, fd, fd < 0 ? &dial->why : NULL);
    if (dial->addresses != NULL)
        freeaddrinfo(dial->addresses);
    free(dial->host);
    free(dial);
}

/* A refusal says that the process is gone, so any other failure outweighs it. */
static void note_failure(struct dial *dial, int number)
{
    char text[128];

    if (dial->why.code != ERROR_UNAVAILABLE)
        error_set(&dial->why, number == ECONNREFUSED ? ERROR_REFUSED : ERROR_UNAVAILABLE, "%s",
                  strerror_r(number, text, sizeof text));
}

/* With nothing listening on a local port, TCP may pick that very port and meet itself. */
static bool has_met_itself(int fd)
{
    struct sockaddr_storage own = {0}, peer = {0};

    return getsockname(fd, (struct sockaddr *)&own, &(socklen_t){sizeof own}) == 0 &&
           getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) == 0 &&
           memcmp(&own, &peer, sizeof own) == 0;
}

static void try_next(void *arg);

static void on_attempt(evutil_socket_t fd, short what, void *arg)
{
    struct dial *dial = arg;
    int number = ETIMEDOUT;

    end_attempt(dial);
    if ((what & EV_WRITE) != 0)
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &number, &(socklen_t){sizeof number});
    if (number == 0 && !has_met_itself(fd)) {
        finish(dial, fd);
        return;
    }
    close(fd);
    note_failure(dial, number != 0 ? number : ECONNREFUSED);
    try_next(dial);
}

static void try_next(void *arg)
{
    struct dial *dial = arg;

    while (dial->done != NULL && dial->next != NULL) {
        const struct addrinfo *address = dial->next;
        int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

        dial->next = address->ai_next;
        if (fd >= 0 &&
            (connect(fd, address->ai_addr, address->ai_addrlen) == 0 || errno == EINPROGRESS)) {
            dial->attempt = event_new(event_loop_base(dial->loop), fd, EV_WRITE, on_attempt, dial);
            CHECK(dial->attempt != NULL);
            event_add(dial->attempt,
                      dial->next != NULL ? &(struct timeval){.tv_sec = ATTEMPT_TIMEOUT_S} : NULL);
            return;
        }
        note_failure(dial, errno);
        if (fd >= 0)
            close(fd);
    }
    finish(dial, -1);
}

static void look_up(void *arg)
{
    struct dial *dial = arg;

    dial->next = dial->addresses = address_resolve(dial->host, dial->port, &dial->why);
}

struct dial *dial_start(struct loop *loop, const char *address, dial_done_fn *done, void *arg)
{
    struct dial *dial = NEW(struct dial);

    *dial = (struct dial){.loop = loop, .done = done, .arg = arg};
    dial->host = address_split(address, &dial->port, &dial->why);
    if (dial->host == NULL)
        error_set(&dial->why, ERROR_UNAVAILABLE, "%s", dial->why.message);
    else
        dial->next = dial->addresses = address_resolve_at_once(dial->host, dial->port);
    if (dial->host != NULL && dial->addresses == NULL)
        loop_offload(loop, look_up, try_next, dial);
    else
        loop_post(loop, try_next, dial);
    return dial;
}

void dial_cancel(struct dial *dial)
{
    dial->done = NULL;
    if (dial->attempt != NULL) {
        close(end_attempt(dial));
        finish(dial, -1);
    }
}
