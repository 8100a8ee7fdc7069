#include "net/acceptor.h"

#include <errno.h>
#include <event2/event.h>
#include <netdb.h>
#include <unistd.h>

#include "base/check.h"
#include "base/event_loop.h"
#include "base/log.h"
#include "base/memory.h"
#include "net/address.h"

enum {
    /* A few a turn, so that the handshakes under way get on while a crowd arrives. */
    ACCEPTS_PER_TURN = 16,
    PAUSE_MS = 100,
};

struct acceptor {
    struct event *readable; /* owns the socket */
    struct timer *pause;
    acceptor_fn *accepted;
    void *arg;
    bool starved;
};

static void resume(void *arg)
{
    event_add(((struct acceptor *)arg)->readable, NULL);
}

/* The connection stays in the kernel's queue, so without a pause the loop would spin. */
static void starve(struct acceptor *acceptor, int number)
{
    struct error why;

    error_system(&why, number, "cannot accept connections on port %u", acceptor_port(acceptor));
    if (!acceptor->starved)
        log_warn("%s", why.message);
    acceptor->starved = true;
    event_del(acceptor->readable);
    timer_start(acceptor->pause, PAUSE_MS);
}

static void on_readable(evutil_socket_t listening, short what, void *arg)
{
    struct acceptor *acceptor = arg;

    (void)what;
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        int fd = accept4(listening, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

        if (fd < 0) {
            if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM)
                starve(acceptor, errno);
            return;
        }
        acceptor->starved = false;
        acceptor->accepted(acceptor->arg, fd);
    }
}

/* Returns the socket, or a negated errno value. */
static int listen_at(const struct addrinfo *address)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int number;

    if (fd < 0)
        return -errno;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    number = errno;
    close(fd);
    return -number;
}

static int open_socket(const char *host, uint16_t port, struct error *error)
{
    struct addrinfo *found = address_resolve(host, port, error);
    int fd = -EADDRNOTAVAIL;

    if (found == NULL)
        return -1;
    /* A port in use is no reason to settle for another of the host's addresses. */
    for (const struct addrinfo *each = found;
         each != NULL && (fd == -EADDRNOTAVAIL || fd == -EAFNOSUPPORT); each = each->ai_next)
        fd = listen_at(each);
    freeaddrinfo(found);
    return fd >= 0 ? fd : error_system(error, -fd, "cannot listen on port %u of %s", port, host);
}

struct acceptor *acceptor_new(struct loop *loop, const char *host, uint16_t port,
                              acceptor_fn *accepted, void *arg, struct error *error)
{
    int fd = open_socket(host, port, error);
    struct acceptor *acceptor;

    if (fd < 0)
        return NULL;
    acceptor = NEW(struct acceptor);
    *acceptor = (struct acceptor){
        .readable =
            event_new(event_loop_base(loop), fd, EV_READ | EV_PERSIST, on_readable, acceptor),
        .pause = timer_new(loop, resume, acceptor),
        .accepted = accepted,
        .arg = arg,
    };
    CHECK(acceptor->readable != NULL);
    resume(acceptor);
    return acceptor;
}

uint16_t acceptor_port(const struct acceptor *acceptor)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } own = {.v6 = {0}};

    CHECK(getsockname(event_get_fd(acceptor->readable), &own.any, &(socklen_t){sizeof own}) == 0);
    return ntohs(own.any.sa_family == AF_INET ? own.v4.sin_port : own.v6.sin6_port);
}

void acceptor_free(struct acceptor *acceptor)
{
    int fd;

    if (acceptor == NULL)
        return;
    fd = event_get_fd(acceptor->readable);
    event_free(acceptor->readable);
    close(fd);
    timer_free(acceptor->pause);
    free(acceptor);
}
