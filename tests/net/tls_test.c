/* Who gets in, and who does not. */
#include <event2/util.h>
#include <openssl/ssl.h>
#include <unistd.h>

#include "base/limits.h"
#include "net/address.h"
#include "net/tls.h"
#include "rig.h"

static void expect_denial(struct rig *rig, const struct internal_key *key)
{
    struct error error;
    struct net *other = tcp_net_new(rig->loop, key, &error);
    struct connection *connection = net_connect(other, rig->address, &end_handlers, &rig->client);

    connection_send_parts(connection, 1, NULL, 0);
    RIG_AWAIT(rig, rig->client.lost);
    assert_int_equal(rig->client.why.code, ERROR_DENIED);
    assert_false(rig->client.opened || rig->server.opened);
    connection_close(connection);
    tcp_net_free(other);
}

static void another_cluster_is_denied(void **state)
{
    expect_denial(*state, &(struct internal_key){.id = {1}, .secret = {2}});
}

static void the_key_id_alone_is_denied(void **state)
{
    struct internal_key key = ((struct rig *)*state)->key;

    key.secret[31] ^= 1;
    expect_denial(*state, &key);
}

/* Plain OpenSSL with a self-signed certificate, which knows nothing of the key. */
static SSL *certified_peer(int fd)
{
    SSL_CTX *context = SSL_CTX_new(TLS_method());
    SSL *ssl = SSL_new(context);
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *certificate = X509_new();

    X509_gmtime_adj(X509_getm_notBefore(certificate), 0);
    X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
    assert_true(X509_set_pubkey(certificate, key) && X509_sign(certificate, key, EVP_sha256()));
    assert_true(SSL_use_cert_and_key(ssl, certificate, key, NULL, 1));
    evutil_make_socket_nonblocking(fd);
    SSL_set_fd(ssl, fd);
    X509_free(certificate);
    EVP_PKEY_free(key);
    SSL_CTX_free(context);
    return ssl;
}

static void a_server_with_a_certificate_is_denied(void **state)
{
    struct rig *rig = *state;
    uint16_t port;
    int listening = raw_bind(&port), fd;
    char *address = address_join("127.0.0.1", port);
    SSL *server;

    assert_int_equal(listen(listening, 1), 0);
    rig_dial(rig, address);
    rig_turn(rig);
    fd = accept(listening, NULL, NULL);
    server = certified_peer(fd);
    RIG_AWAIT(rig, SSL_accept(server) == 1 || rig->client.lost);
    assert_int_equal(rig->client.why.code, ERROR_DENIED);
    assert_false(rig->client.opened);
    SSL_free(server);
    free(address);
    close(fd);
    close(listening);
}

static void a_client_with_a_certificate_is_denied(void **state)
{
    struct rig *rig = *state;
    int fd = raw_connect(rig->listener->port);
    SSL *client = certified_peer(fd);

    RIG_AWAIT(rig, SSL_connect(client) == 1 || SSL_get_error(client, -1) != SSL_ERROR_WANT_READ);
    assert_false(SSL_is_init_finished(client) || rig->server.opened);
    SSL_free(client);
    close(fd);
}

static void frames_in_the_clear_are_turned_away(void **state)
{
    struct rig *rig = *state;
    int fd = raw_connect(rig->listener->port);

    assert_int_equal(write(fd, "\0\0\0\0\1\0\0\0", 8), 8);
    RIG_AWAIT(rig, raw_is_closed(fd));
    assert_false(rig->server.opened);
    close(fd);
}

static void idle_strangers_cannot_lock_a_peer_out(void **state)
{
    struct rig *rig = *state;
    int idle[LIMIT_INTERNAL_STRANGERS + 20];
    size_t open = 0;

    for (size_t i = 0; i < COUNT_OF(idle); i++)
        idle[i] = raw_connect(rig->listener->port);
    rig_connect(rig);
    for (size_t i = 0; i < COUNT_OF(idle); i++) {
        open += !raw_is_closed(idle[i]);
        close(idle[i]);
    }
    assert_in_range(open, 1, LIMIT_INTERNAL_STRANGERS);
}

static void a_silent_peer_is_dropped_by_both_sides(void **state)
{
    struct rig *rig = *state;
    uint16_t port;
    int listening = raw_bind(&port), silent = raw_connect(rig->listener->port);
    char *address = address_join("127.0.0.1", port);

    assert_int_equal(listen(listening, 1), 0);
    rig_dial(rig, address);
    RIG_AWAIT(rig, rig->client.lost && raw_is_closed(silent));
    assert_int_equal(rig->client.why.code, ERROR_UNAVAILABLE);
    free(address);
    close(silent);
    close(listening);
}

/* A client and a server with buffers for a network. */
struct pair {
    struct tls_context *context;
    struct tls *ends[2];
    struct buffer outputs[2], plaintext;
    struct error error;
};

/* Returns the last step of the end that receives. */
static enum tls_step carry(struct pair *pair, enum tls_role to)
{
    skink_bytes input = buffer_bytes(&pair->outputs[!to]);
    enum tls_step step;

    do
        step = tls_advance(pair->ends[to], &input, &pair->plaintext, &pair->error);
    while (step > TLS_STARVED);
    pair->outputs[!to].size = 0;
    return step;
}

static int pair_set_up(void **state)
{
    struct pair *pair = NEW(struct pair);

    pair->context = tls_context_new(&(struct internal_key){.secret = {1}}, &pair->error);
    for (enum tls_role role = TLS_CLIENT; role <= TLS_SERVER; role++)
        pair->ends[role] = tls_new(pair->context, role, &pair->outputs[role]);
    for (int flight = 0; flight < 4; flight++)
        assert_int_equal(carry(pair, flight % 2 == 0 ? TLS_CLIENT : TLS_SERVER), TLS_STARVED);
    *state = pair;
    return 0;
}

static int pair_tear_down(void **state)
{
    struct pair *pair = *state;

    for (size_t i = 0; i < COUNT_OF(pair->ends); i++) {
        tls_free(pair->ends[i]);
        buffer_free(&pair->outputs[i]);
    }
    tls_context_free(pair->context);
    buffer_free(&pair->plaintext);
    free(pair);
    return 0;
}

static void records_are_secret_and_tamper_proof(void **state)
{
    struct pair *pair = *state;
    struct buffer *wire = &pair->outputs[TLS_CLIENT];

    assert_int_equal(tls_write(pair->ends[TLS_CLIENT], bytes_of("payroll", 7), &pair->error), 0);
    assert_null(memmem(wire->data, wire->size, "payroll", 7));
    wire->data[wire->size / 2] ^= 1;
    assert_int_equal(carry(pair, TLS_SERVER), TLS_FAILED);
    assert_int_equal(pair->error.code, ERROR_CORRUPT);
    assert_int_equal(pair->plaintext.size, 0);
}

static void a_long_session_renews_its_key(void **state)
{
    enum { RECORDS = 70000, RECORD_OF_ONE_BYTE = 23 };
    struct pair *pair = *state;
    size_t renewals = 0;

    for (int i = 0; i < RECORDS; i++) {
        assert_int_equal(tls_write(pair->ends[TLS_CLIENT], bytes_of("x", 1), &pair->error), 0);
        renewals += pair->outputs[TLS_CLIENT].size > RECORD_OF_ONE_BYTE;
        assert_int_equal(carry(pair, TLS_SERVER), TLS_STARVED);
    }
    assert_int_equal(renewals, 1);
    assert_int_equal(pair->plaintext.size, RECORDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(another_cluster_is_denied),
        RIG_TEST(the_key_id_alone_is_denied),
        RIG_TEST(a_server_with_a_certificate_is_denied),
        RIG_TEST(a_client_with_a_certificate_is_denied),
        RIG_TEST(frames_in_the_clear_are_turned_away),
        RIG_TEST(idle_strangers_cannot_lock_a_peer_out),
        RIG_TEST(a_silent_peer_is_dropped_by_both_sides),
        cmocka_unit_test_setup_teardown(records_are_secret_and_tamper_proof, pair_set_up,
                                        pair_tear_down),
        cmocka_unit_test_setup_teardown(a_long_session_renews_its_key, pair_set_up, pair_tear_down),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
