#include "rig.h"

#include <errno.h>
#include <event2/event.h>
#include <netinet/in.h>

#include "net/address.h"

enum { WAIT_MS_MAX = 60000, TURN_US = 2000 };

void transcript_note(struct buffer *transcript, uint32_t kind, skink_bytes body)
{
    BUFFER_PUSH(transcript, uint32_t, (uint32_t)body.len);
    BUFFER_PUSH(transcript, uint32_t, kind);
    buffer_append(transcript, body.ptr, body.len);
}

static void on_opened(void *arg)
{
    ((struct end *)arg)->opened = true;
}

static void on_received(void *arg, uint32_t kind, skink_bytes body)
{
    struct end *end = arg;

    assert_false(end->lost);
    end->messages++;
    if (end->close_on_message) {
        connection_close(end->connection);
        end->connection = NULL;
    }
    transcript_note(&end->transcript, kind, body);
}

static void on_lost(void *arg, const struct error *why)
{
    struct end *end = arg;

    assert_false(end->lost);
    end->lost = true;
    end->why = *why;
}

const struct connection_handlers end_handlers = {
    .opened = on_opened, .received = on_received, .lost = on_lost};

void rig_accept(void *end, struct connection *connection)
{
    struct end *server = end;

    assert_null(server->connection);
    server->connection = connection;
    server->opened = true;
    connection->handlers = &end_handlers;
    connection->arg = server;
}

int rig_set_up(void **state)
{
    struct rig *rig = NEW(struct rig);
    struct error error;

    rig->loop = event_loop_new();
    loop_random(rig->loop, &rig->key, sizeof rig->key);
    rig->net = tcp_net_new(rig->loop, &rig->key, &error);
    assert_non_null(rig->net);
    rig->listener = net_listen(rig->net, "127.0.0.1", 0, rig_accept, &rig->server, &error);
    assert_non_null(rig->listener);
    rig->address = address_join("127.0.0.1", rig->listener->port);
    *state = rig;
    return 0;
}

int rig_tear_down(void **state)
{
    struct rig *rig = *state;

    connection_close(rig->client.connection);
    connection_close(rig->server.connection);
    listener_close(rig->listener);
    tcp_net_free(rig->net);
    event_loop_free(rig->loop);
    buffer_free(&rig->client.transcript);
    buffer_free(&rig->server.transcript);
    free(rig->address);
    free(rig);
    return 0;
}

static void wake(evutil_socket_t fd, short what, void *arg)
{
    (void)fd, (void)what, (void)arg;
}

void rig_turn(struct rig *rig)
{
    struct event_base *base = event_loop_base(rig->loop);

    event_base_once(base, -1, EV_TIMEOUT, wake, NULL, &(struct timeval){.tv_usec = TURN_US});
    event_base_loop(base, EVLOOP_ONCE);
}

void rig_turn_since(struct rig *rig, int64_t began_ms)
{
    assert_true(loop_now_ms(rig->loop) - began_ms < WAIT_MS_MAX);
    rig_turn(rig);
}

void rig_dial(struct rig *rig, const char *address)
{
    rig->client.connection = net_connect(rig->net, address, &end_handlers, &rig->client);
}

void rig_connect(struct rig *rig)
{
    rig_dial(rig, rig->address);
    RIG_AWAIT(rig, rig->client.lost || (rig->client.opened && rig->server.opened));
    assert_string_equal(rig->client.why.message, "");
}

static struct sockaddr_in loopback(uint16_t port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

int raw_connect(uint16_t port)
{
    struct sockaddr_in address = loopback(port);
    int fd = socket(AF_INET, SOCK_STREAM, 0);

    assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    return fd;
}

int raw_bind(uint16_t *port)
{
    struct sockaddr_in address = loopback(0);
    int fd = socket(AF_INET, SOCK_STREAM, 0);

    assert_int_equal(bind(fd, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}), 0);
    *port = ntohs(address.sin_port);
    return fd;
}

bool raw_is_closed(int fd)
{
    char space[4096];
    ssize_t size = recv(fd, space, sizeof space, MSG_DONTWAIT);

    return size == 0 || (size < 0 && errno != EAGAIN);
}
