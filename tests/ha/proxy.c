#include "tests/ha/proxy.h"

#include <arpa/inet.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/listener.h>
#include <utlist.h>

#include "base/event_loop.h"

/* After the handshake a request is its size, id and type, and a reply starts with size and id. */
enum { WORD = 4, HEADER = 3 * WORD, TYPE_MULTI = 14 };

struct link {
    struct proxy *proxy;
    struct bufferevent *client, *server;
    bool greeted;
    uint32_t doomed; /* the id of the reply to lose, or 0 */
    struct link *prev, *next;
};

static void cut(struct link *link)
{
    DL_DELETE(link->proxy->links, link);
    bufferevent_free(link->client);
    bufferevent_free(link->server);
    free(link);
}

void proxy_cut(struct proxy *proxy)
{
    struct link *link, *next;

    DL_FOREACH_SAFE (proxy->links, link, next)
        cut(link);
}

static uint32_t word_at(const uint8_t *frame, size_t index)
{
    uint32_t word;

    memcpy(&word, frame + index * WORD, WORD);
    return ntohl(word);
}

/* Empty unless a whole one has come. */
static skink_bytes next_frame(struct evbuffer *input)
{
    size_t length = evbuffer_get_length(input);
    const uint8_t *bytes = evbuffer_pullup(input, -1);
    size_t size = length >= WORD ? WORD + (size_t)word_at(bytes, 0) : SIZE_MAX;

    return bytes_of(bytes, size <= length ? size : 0);
}

static bool strikes(struct proxy *proxy, skink_bytes frame)
{
    skink_bytes body = {frame.ptr + HEADER, frame.len - HEADER};

    if (proxy->loss == LOSE_NOTHING || word_at(frame.ptr, 2) != TYPE_MULTI ||
        (body.len == proxy->struck.size && memcmp(body.ptr, proxy->struck.data, body.len) == 0))
        return false;
    proxy->struck.size = 0;
    buffer_append(&proxy->struck, body.ptr, body.len);
    proxy->losses++;
    return true;
}

static void on_request(struct bufferevent *client, void *arg)
{
    struct link *link = arg;
    struct evbuffer *input = bufferevent_get_input(client);

    for (skink_bytes frame; (frame = next_frame(input)).len > 0; link->greeted = true) {
        if (link->greeted && strikes(link->proxy, frame)) {
            if (link->proxy->loss == LOSE_REQUESTS) {
                cut(link);
                return;
            }
            link->doomed = word_at(frame.ptr, 1);
        }
        evbuffer_remove_buffer(input, bufferevent_get_output(link->server), frame.len);
    }
}

static void on_reply(struct bufferevent *server, void *arg)
{
    struct link *link = arg;
    struct evbuffer *input = bufferevent_get_input(server);

    for (skink_bytes frame; (frame = next_frame(input)).len > 0;) {
        if (link->doomed != 0 && word_at(frame.ptr, 1) == link->doomed) {
            cut(link);
            return;
        }
        if (link->proxy->deaf)
            evbuffer_drain(input, frame.len);
        else
            evbuffer_remove_buffer(input, bufferevent_get_output(link->client), frame.len);
    }
}

/* The last words of a server, such as that the session has expired, must still get through. */
static void on_event(struct bufferevent *side, short what, void *arg)
{
    struct link *link = arg;

    if ((what & BEV_EVENT_CONNECTED) == 0 &&
        (side == link->client || evbuffer_get_length(bufferevent_get_output(link->client)) == 0))
        cut(link);
}

static struct sockaddr_in loopback(uint16_t port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

static void on_accept(struct evconnlistener *listener, evutil_socket_t fd, struct sockaddr *peer,
                      int size, void *arg)
{
    struct proxy *proxy = arg;
    struct event_base *base = evconnlistener_get_base(listener);
    struct sockaddr_in address = loopback(proxy->rig->ensemble->servers[0].client.number);
    struct link *link;

    (void)peer, (void)size;
    if (proxy->severed) {
        evutil_closesocket(fd);
        return;
    }
    link = NEW(struct link);
    link->proxy = proxy;
    link->client = bufferevent_socket_new(base, fd, BEV_OPT_CLOSE_ON_FREE);
    link->server = bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
    DL_APPEND(proxy->links, link);
    bufferevent_setcb(link->client, on_request, NULL, on_event, link);
    bufferevent_setcb(link->server, on_reply, NULL, on_event, link);
    bufferevent_enable(link->client, EV_READ);
    bufferevent_enable(link->server, EV_READ);
    bufferevent_socket_connect(link->server, (struct sockaddr *)&address, sizeof address);
}

/* Before its nodes quit, which would otherwise wait for a proxy that no longer turns. */
static void close_proxy(void *arg)
{
    struct proxy *proxy = arg;

    if (proxy->listener == NULL)
        return;
    evconnlistener_free(proxy->listener);
    proxy->listener = NULL;
    proxy_cut(proxy);
    rig_turn(proxy->rig);
    buffer_free(&proxy->struck);
}

struct proxy *proxy_new(struct rig *rig)
{
    struct proxy *proxy = ARENA_NEW(&rig->scene->arena, struct proxy, 1);
    uint16_t port = scene_port(rig->scene);
    struct sockaddr_in address = loopback(port);

    proxy->rig = rig;
    proxy->address = scene_printf(rig->scene, "127.0.0.1:%u", port);
    proxy->listener =
        evconnlistener_new_bind(event_loop_base(rig->loop), on_accept, proxy, LEV_OPT_CLOSE_ON_FREE,
                                -1, (struct sockaddr *)&address, sizeof address);
    assert_non_null(proxy->listener);
    scene_defer(rig->scene, close_proxy, proxy);
    return proxy;
}

struct node *proxy_join(struct proxy *proxy, const char *name)
{
    struct rig *rig = proxy->rig;
    struct node *node;

    rig->settings.quorum = proxy->address;
    node = rig_join(rig, name);
    rig->settings.quorum = rig->ensemble->quorum;
    scene_defer(rig->scene, close_proxy, proxy);
    return node;
}
