#include "net/tcp.h"

#include <event2/util.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <utlist.h>

#include "base/limits.h"
#include "base/log.h"
#include "net/acceptor.h"
#include "net/dial.h"
#include "net/stream.h"

enum {
    /* A peer whose machine has gone silent, where no heartbeat tells sooner. */
    KEEPALIVE_S = 5,
    UNACKNOWLEDGED_MS_MAX = 30000,

    WARNING_INTERVAL_MS = 10000,
};

struct tcp_net {
    struct net net;
    struct loop *loop;
    struct stream_commons commons;
    struct stranger *strangers; /* oldest first */
    size_t stranger_count;
    int64_t next_warning_ms;
};

struct tcp_listener {
    struct listener listener;
    struct acceptor *acceptor;
    listener_accept_fn *accept;
    void *arg;
};

/* An incoming connection that has not proved the key yet. */
struct stranger {
    struct tcp_net *net;
    const struct tcp_listener *listener; /* NULL if it was accepted elsewhere */
    struct stream *stream;
    listener_accept_fn *accept;
    void *arg;
    struct stranger *prev, *next;
};

/* An outgoing connection that has no socket yet. */
struct call {
    struct tcp_net *net;
    struct stream *stream;
    struct dial *dial;
    struct buffer preamble;
};

static struct tcp_net *self_of(struct net *net)
{
    return CONTAINER_OF(net, struct tcp_net, net);
}

static void tune(int fd)
{
    static const struct {
        int level, name, value;
    } settings[] = {
        {IPPROTO_TCP, TCP_NODELAY, 1},
        {SOL_SOCKET, SO_KEEPALIVE, 1},
        {IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_S},
        {IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_S},
        {IPPROTO_TCP, TCP_USER_TIMEOUT, UNACKNOWLEDGED_MS_MAX},
    };

    for (size_t i = 0; i < COUNT_OF(settings); i++)
        setsockopt(fd, settings[i].level, settings[i].name, &settings[i].value, sizeof(int));
}

static void end_call(struct call *call)
{
    buffer_free(&call->preamble);
    free(call);
}

static void on_call_abandoned(void *arg)
{
    struct call *call = arg;

    dial_cancel(call->dial);
    end_call(call);
}

static void on_dialled(void *arg, int fd, const struct error *why)
{
    struct call *call = arg;

    stream_await(call->stream, NULL, NULL);
    if (fd >= 0) {
        tune(fd);
        stream_start_tls(call->stream, fd, &call->net->commons, TLS_CLIENT,
                         buffer_bytes(&call->preamble));
    } else {
        stream_fail(call->stream, why);
    }
    end_call(call);
}

struct connection *tcp_connect_with_preamble(struct net *net, const char *address,
                                             skink_bytes preamble,
                                             const struct connection_handlers *handlers, void *arg)
{
    struct call *call = NEW(struct call);
    struct connection *connection;

    call->net = self_of(net);
    call->stream = stream_new(net, call->net->loop, address);
    call->dial = dial_start(call->net->loop, address, on_dialled, call);
    buffer_append(&call->preamble, preamble.ptr, preamble.len);
    stream_await(call->stream, on_call_abandoned, call);
    connection = stream_connection(call->stream);
    connection->handlers = handlers;
    connection->arg = arg;
    return connection;
}

static struct connection *connect_to(struct net *net, const char *address)
{
    return tcp_connect_with_preamble(net, address, bytes_of(NULL, 0), NULL, NULL);
}

static struct connection *release(struct tcp_net *net, struct stranger *stranger)
{
    struct connection *connection = stream_connection(stranger->stream);

    DL_DELETE(net->strangers, stranger);
    net->stranger_count--;
    free(stranger);
    return connection;
}

static void on_stranger_opened(void *arg)
{
    struct stranger stranger = *(struct stranger *)arg;

    stranger.accept(stranger.arg, release(stranger.net, arg));
}

/* A wrong secret is worth a line; a port scan or a health check is not. */
static void on_stranger_lost(void *arg, const struct error *why)
{
    struct stranger *stranger = arg;
    struct tcp_net *net = stranger->net;
    int64_t now_ms = loop_now_ms(net->loop);

    if (why->code == ERROR_DENIED && now_ms >= net->next_warning_ms) {
        net->next_warning_ms = now_ms + WARNING_INTERVAL_MS;
        log_warn("%s", why->message);
    }
    connection_close(release(net, stranger));
}

/*
 * Turning newcomers away would let idle sockets lock the cluster out. So the oldest goes, and one
 * whose first message showed the key goes last.
 */
static void make_room(struct tcp_net *net)
{
    struct stranger *victim = net->strangers;

    while (victim != NULL && stream_is_greeted(victim->stream))
        victim = victim->next;
    connection_close(release(net, victim != NULL ? victim : net->strangers));
}

static char *peer_of(int fd)
{
    struct sockaddr_storage peer;
    socklen_t size = sizeof peer;
    char host[NI_MAXHOST];

    if (getpeername(fd, (struct sockaddr *)&peer, &size) != 0 ||
        getnameinfo((struct sockaddr *)&peer, size, host, sizeof host, NULL, 0, NI_NUMERICHOST) !=
            0)
        return xstrdup("a caller");
    return xprintf("a caller from %s", host);
}

static void admit(struct tcp_net *net, int fd, const struct tcp_listener *listener,
                  listener_accept_fn *accept, void *arg)
{
    static const struct connection_handlers handlers = {.opened = on_stranger_opened,
                                                        .lost = on_stranger_lost};
    struct stranger *stranger = NEW(struct stranger);
    char *peer = peer_of(fd);

    if (net->stranger_count == LIMIT_INTERNAL_STRANGERS)
        make_room(net);
    *stranger = (struct stranger){.net = net, .listener = listener, .accept = accept, .arg = arg};
    stranger->stream = stream_new(&net->net, net->loop, peer);
    free(peer);
    stream_connection(stranger->stream)->handlers = &handlers;
    stream_connection(stranger->stream)->arg = stranger;
    DL_APPEND(net->strangers, stranger);
    net->stranger_count++;
    tune(fd);
    stream_start_tls(stranger->stream, fd, &net->commons, TLS_SERVER, bytes_of(NULL, 0));
}

static void dismiss_strangers(struct tcp_net *net, const struct tcp_listener *listener)
{
    struct stranger *stranger, *next;

    DL_FOREACH_SAFE (net->strangers, stranger, next)
        if (stranger->listener == listener)
            connection_close(release(net, stranger));
}

static void on_accepted(void *arg, int fd)
{
    struct tcp_listener *listener = arg;

    admit(self_of(listener->listener.net), fd, listener, listener->accept, listener->arg);
}

static struct listener *listen_on(struct net *net, const char *host, uint16_t port,
                                  listener_accept_fn *accept, void *arg, struct error *error)
{
    struct tcp_listener *listener = NEW(struct tcp_listener);

    *listener = (struct tcp_listener){.listener.net = net, .accept = accept, .arg = arg};
    listener->acceptor = acceptor_new(self_of(net)->loop, host, port, on_accepted, listener, error);
    if (listener->acceptor == NULL) {
        free(listener);
        return NULL;
    }
    listener->listener.port = acceptor_port(listener->acceptor);
    return &listener->listener;
}

static void unlisten(struct listener *base)
{
    struct tcp_listener *listener = CONTAINER_OF(base, struct tcp_listener, listener);

    dismiss_strangers(self_of(base->net), listener);
    acceptor_free(listener->acceptor);
    free(listener);
}

static void adopt_socket(int fd)
{
    evutil_make_socket_nonblocking(fd);
    evutil_make_socket_closeonexec(fd);
}

void tcp_take_accepted(struct net *net, int fd, listener_accept_fn *accept, void *arg)
{
    adopt_socket(fd);
    admit(self_of(net), fd, NULL, accept, arg);
}

struct connection *tcp_take_plain(struct loop *loop, int fd,
                                  const struct connection_handlers *handlers, void *arg)
{
    static const struct net_ops ops = {.send = stream_send, .close = stream_close};
    static const struct net no_net = {&ops};
    struct stream *stream = stream_new((struct net *)&no_net, loop, "the other process");
    struct connection *connection = stream_connection(stream);

    connection->handlers = handlers;
    connection->arg = arg;
    adopt_socket(fd);
    stream_start_plain(stream, fd);
    return connection;
}

struct net *tcp_net_new(struct loop *loop, const struct internal_key *key, struct error *error)
{
    static const struct net_ops ops = {listen_on, unlisten, connect_to, stream_send, stream_close};
    struct tls_context *tls = tls_context_new(key, error);
    struct tcp_net *net;

    if (tls == NULL)
        return NULL;
    net = NEW(struct tcp_net);
    *net = (struct tcp_net){
        .net.ops = &ops, .loop = loop, .commons = {tls, xmalloc(STREAM_READ_BYTES)}};
    return &net->net;
}

void tcp_net_free(struct net *net)
{
    struct tcp_net *self;

    if (net == NULL)
        return;
    self = self_of(net);
    dismiss_strangers(self, NULL);
    tls_context_free(self->commons.tls);
    free(self->commons.ciphertext);
    free(self);
}
