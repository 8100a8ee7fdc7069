#include <endian.h>
#include <malloc.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/limits.h"
#include "net/address.h"
#include "rig.h"

static void send_text(struct end *end, uint32_t kind, const char *text)
{
    connection_send_parts(end->connection, kind, &(skink_bytes){(const void *)text, strlen(text)},
                          1);
}

static void assert_same(const struct buffer *got, struct buffer *expected)
{
    assert_int_equal(got->size, expected->size);
    assert_true(memcmp(got->data, expected->data, got->size) == 0);
    buffer_free(expected);
}

/* Sizes of every order of magnitude, in up to three parts, with turns of the loop at random. */
static void exchange_at_random(struct rig *rig, struct end *from, struct end *to)
{
    enum { MESSAGES = 600, SIZE_BITS = 20 };
    uint8_t *pool = xmalloc(2 << SIZE_BITS);
    struct buffer expected = {0};
    unsigned seed = 7;

    for (size_t i = 0; i < 2 << SIZE_BITS; i++)
        pool[i] = (uint8_t)rand_r(&seed);
    for (uint32_t kind = 0; kind < MESSAGES; kind++) {
        size_t size = (size_t)rand_r(&seed) % ((size_t)1 << rand_r(&seed) % (SIZE_BITS + 1));
        size_t second = (size_t)rand_r(&seed) % (size + 1);
        size_t first = (size_t)rand_r(&seed) % (second + 1);
        const uint8_t *body = pool + rand_r(&seed) % (1 << SIZE_BITS);
        skink_bytes parts[] = {
            {body, first}, {body + first, second - first}, {body + second, size - second}};

        connection_send_parts(from->connection, kind, parts, COUNT_OF(parts));
        transcript_note(&expected, kind, bytes_of(body, size));
        if (kind > MESSAGES / 10 && rand_r(&seed) % 8 == 0)
            rig_turn(rig);
    }
    RIG_AWAIT(rig, to->messages == MESSAGES);
    assert_same(&to->transcript, &expected);
    free(pool);
}

/* Returns the socket's other end. */
static int take_plain(struct rig *rig, struct end *end)
{
    int pair[2];

    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0);
    end->connection = tcp_take_plain(rig->loop, pair[0], &end_handlers, end);
    return pair[1];
}

static void messages_arrive_whole_and_in_order(void **state)
{
    struct rig *rig = *state;

    rig_dial(rig, rig->address);
    exchange_at_random(rig, &rig->client, &rig->server);
    exchange_at_random(rig, &rig->server, &rig->client);
    assert_true(rig->client.opened);
}

static void a_socket_pair_carries_the_same_frames(void **state)
{
    struct rig *rig = *state;

    rig->server.connection =
        tcp_take_plain(rig->loop, take_plain(rig, &rig->client), &end_handlers, &rig->server);
    exchange_at_random(rig, &rig->client, &rig->server);
}

static void a_message_may_be_larger_than_the_socket_buffers(void **state)
{
    struct rig *rig = *state;
    struct buffer expected = {0};
    skink_bytes body = {xcalloc(24, MIB), 24 * MIB};

    rig_connect(rig);
    connection_send_parts(rig->client.connection, 9, &body, 1);
    transcript_note(&expected, 9, body);
    RIG_AWAIT(rig, rig->server.messages == 1);
    assert_same(&rig->server.transcript, &expected);
    free((void *)body.ptr);
}

static void closing_writes_what_is_queued(void **state)
{
    struct rig *rig = *state;

    rig_connect(rig);
    send_text(&rig->client, 1, "goodbye");
    connection_close(rig->client.connection);
    rig->client.connection = NULL;
    RIG_AWAIT(rig, rig->server.lost);
    assert_int_equal(rig->server.messages, 1);
    assert_int_equal(rig->server.why.code, ERROR_UNAVAILABLE);
    send_text(&rig->server, 1, "to nobody");
}

static void a_failed_write_does_not_hide_the_last_words(void **state)
{
    struct rig *rig = *state;
    uint32_t frame[] = {0, htole32(5)};
    int peer = take_plain(rig, &rig->server);

    assert_int_equal(write(peer, frame, sizeof frame), sizeof frame);
    close(peer);
    send_text(&rig->server, 1, "too late");
    RIG_AWAIT(rig, rig->server.lost);
    assert_int_equal(rig->server.messages, 1);
}

static void a_handler_may_close_its_connection(void **state)
{
    struct rig *rig = *state;

    rig->server.close_on_message = true;
    rig_connect(rig);
    send_text(&rig->client, 1, "first");
    send_text(&rig->client, 2, "second");
    RIG_AWAIT(rig, rig->client.lost);
    assert_int_equal(rig->server.messages, 1);
}

static void a_closed_port_is_refused(void **state)
{
    struct rig *rig = *state;
    uint16_t port;
    int reserved = raw_bind(&port);
    char *address = address_join("localhost", port);

    rig_dial(rig, address);
    assert_false(rig->client.lost);
    RIG_AWAIT(rig, rig->client.lost);
    assert_int_equal(rig->client.why.code, ERROR_REFUSED);
    assert_non_null(strstr(rig->client.why.message, address));
    free(address);
    close(reserved);
}

static void a_bad_address_is_not_a_refusal(void **state)
{
    /* A name with an empty label cannot be put to a DNS server, so none is asked. */
    static const char *const addresses[] = {"no port", "no..such:1"};
    struct rig *rig = *state;

    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        rig_dial(rig, addresses[i]);
        RIG_AWAIT(rig, rig->client.lost);
        assert_int_equal(rig->client.why.code, ERROR_UNAVAILABLE);
        connection_close(rig->client.connection);
        rig->client = (struct end){0};
        connection_close(net_connect(rig->net, addresses[i], &end_handlers, NULL));
    }
}

static void a_connection_may_be_closed_at_each_stage(void **state)
{
    struct rig *rig = *state;

    for (int turns = 0; !rig->server.opened; turns++) {
        rig_dial(rig, rig->address);
        for (int i = 0; i < turns && !rig->server.opened; i++)
            rig_turn(rig);
        connection_close(rig->client.connection);
        rig->client.connection = NULL;
        assert_false(rig->client.lost);
    }
    RIG_AWAIT(rig, rig->server.lost);
}

static void a_port_in_use_is_named(void **state)
{
    struct rig *rig = *state;
    struct error error;

    assert_null(net_listen(rig->net, "127.0.0.1", rig->listener->port, rig_accept, NULL, &error));
    assert_non_null(strstr(error.message, strchr(rig->address, ':') + 1));
    assert_non_null(strstr(error.message, "in use"));
}

static void a_preamble_precedes_the_handshake(void **state)
{
    struct rig *rig = *state;
    uint16_t port;
    int listening = raw_bind(&port), fd;
    char *address = address_join("127.0.0.1", port);
    char preamble[4];

    assert_int_equal(listen(listening, 1), 0);
    rig->client.connection = tcp_connect_with_preamble(rig->net, address, bytes_of("job!", 4),
                                                       &end_handlers, &rig->client);
    send_text(&rig->client, 1, "hello");
    rig_turn(rig);
    fd = accept(listening, NULL, NULL);
    RIG_AWAIT(rig, recv(fd, preamble, sizeof preamble, MSG_DONTWAIT) == sizeof preamble);
    assert_memory_equal(preamble, "job!", sizeof preamble);
    tcp_take_accepted(rig->net, fd, rig_accept, &rig->server);
    RIG_AWAIT(rig, rig->server.messages == 1);
    free(address);
    close(listening);
}

static void an_oversized_frame_ends_the_connection(void **state)
{
    struct rig *rig = *state;
    uint32_t header[] = {htole32(LIMIT_FRAME_BYTES + 1), 0};
    int peer = take_plain(rig, &rig->server);

    assert_int_equal(write(peer, header, sizeof header), sizeof header);
    RIG_AWAIT(rig, rig->server.lost);
    assert_int_equal(rig->server.why.code, ERROR_LIMIT);
    close(peer);
}

static size_t heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();

    return heap.uordblks + heap.hblkhd;
}

static void memory_follows_the_bytes_that_came(void **state)
{
    struct rig *rig = *state;
    uint32_t frames[] = {0, 0, htole32(LIMIT_FRAME_BYTES), 0};
    int peer = take_plain(rig, &rig->server);
    size_t before = heap_bytes();

    assert_int_equal(write(peer, frames, sizeof frames), sizeof frames);
    RIG_AWAIT(rig, rig->server.messages == 1);
    assert_true(heap_bytes() < before + MIB);
    assert_false(rig->server.lost);
    close(peer);
}

static void an_idle_connection_gives_its_buffers_back(void **state)
{
    struct rig *rig = *state;
    size_t before;

    rig_connect(rig);
    before = heap_bytes();
    exchange_at_random(rig, &rig->client, &rig->server);
    buffer_free(&rig->server.transcript);
    RIG_AWAIT(rig, heap_bytes() < before + 256 * KIB);
}

static void a_peer_that_does_not_read_is_dropped(void **state)
{
    struct rig *rig = *state;
    int peer = take_plain(rig, &rig->client);
    skink_bytes body = {xcalloc(16, MIB), 16 * MIB};

    for (size_t sent = 0; sent <= 2 * LIMIT_FRAME_BYTES + body.len; sent += body.len)
        connection_send_parts(rig->client.connection, 1, &body, 1);
    assert_false(rig->client.lost);
    RIG_AWAIT(rig, rig->client.lost);
    assert_int_equal(rig->client.why.code, ERROR_LIMIT);
    free((void *)body.ptr);
    close(peer);
}

static void a_paced_sender_may_have_any_backlog(void **state)
{
    struct rig *rig = *state;
    int peer = take_plain(rig, &rig->client);
    skink_bytes body = {xcalloc(16, MIB), 16 * MIB};

    rig->client.connection->paced = true;
    for (size_t sent = 0; sent <= 2 * LIMIT_FRAME_BYTES + body.len; sent += body.len)
        connection_send_parts(rig->client.connection, 1, &body, 1);
    assert_false(rig->client.lost);
    rig_turn(rig);
    assert_false(rig->client.lost);
    free((void *)body.ptr);
    close(peer);
}

static void addresses_split_and_join(void **state)
{
    static const char *const good[] = {"host:1", "10.0.0.1:65535", "[::1]:0"};
    static const char *const bad[] = {"",        "host",    ":1",    "host:", "host:65536",
                                      "host:-1", "host:1x", "::1:1", "[::1]"};
    struct error error;
    uint16_t port;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        char *host = address_split(good[i], &port, &error);
        char *again = address_join(host, port);

        assert_string_equal(again, good[i]);
        free(again);
        free(host);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_null(address_split(bad[i], &port, &error));
    assert_true(address_is_loopback("127.8.8.8") && address_is_loopback("::1") &&
                address_is_loopback("localhost"));
    assert_false(address_is_loopback("0.0.0.0") || address_is_loopback("127.0.0.1.example"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(messages_arrive_whole_and_in_order),
        RIG_TEST(a_socket_pair_carries_the_same_frames),
        RIG_TEST(a_message_may_be_larger_than_the_socket_buffers),
        RIG_TEST(closing_writes_what_is_queued),
        RIG_TEST(a_failed_write_does_not_hide_the_last_words),
        RIG_TEST(a_handler_may_close_its_connection),
        RIG_TEST(a_closed_port_is_refused),
        RIG_TEST(a_bad_address_is_not_a_refusal),
        RIG_TEST(a_connection_may_be_closed_at_each_stage),
        RIG_TEST(a_port_in_use_is_named),
        RIG_TEST(a_preamble_precedes_the_handshake),
        RIG_TEST(an_oversized_frame_ends_the_connection),
        RIG_TEST(memory_follows_the_bytes_that_came),
        RIG_TEST(an_idle_connection_gives_its_buffers_back),
        RIG_TEST(a_peer_that_does_not_read_is_dropped),
        RIG_TEST(a_paced_sender_may_have_any_backlog),
        cmocka_unit_test(addresses_split_and_join),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
