/* The HTTP server with its gate, on a thread of the test, and the HTTP client. */
#include <pthread.h>
#include <stdatomic.h>

#include "base/event_loop.h"
#include "base/limits.h"
#include "rest/http_client.h"
#include "rest/http_server.h"
#include "rest/tls.h"
#include "tests/rest/wire.h"

#define TOKEN     "0123456789abcdef"
#define KEPT_HEAD "POST / HTTP/1.1\r\nAuthorization: Bearer " TOKEN "\r\n"
#define POST_HEAD KEPT_HEAD "Connection: close\r\n"

enum { CONNECTIONS = 4, BODY_BYTES = 100000, ALL_BODIES_BYTES = 250000 };

/* Answers with the size of the body, but keeps a request for /hold until it is told otherwise. */
struct host {
    struct scene *scene;
    struct loop *loop;
    struct http_server *server;
    uint16_t port;
    pthread_t thread;
    struct exchange *held[CONNECTIONS];
    atomic_int held_count, handled;
};

static void answer(struct exchange *exchange)
{
    exchange_answer_take(exchange, HTTP_OK,
                         JSON_OBJECT_OF({"size", json_count(exchange->body.len)}));
}

static void handle(void *arg, struct exchange *exchange)
{
    struct host *host = arg;

    host->handled++;
    if (strcmp(exchange->path, "/hold") == 0)
        host->held[host->held_count++] = exchange;
    else
        answer(exchange);
}

static void release_held(void *arg)
{
    struct host *host = arg;

    while (host->held_count > 0)
        answer(host->held[--host->held_count]);
}

static void *serve(void *loop)
{
    event_loop_run(loop);
    return NULL;
}

static void stop_loop(void *loop)
{
    event_loop_stop(loop);
}

static void stop_host(void *arg)
{
    struct host *host = arg;

    loop_post(host->loop, stop_loop, host->loop);
    pthread_join(host->thread, NULL);
    http_server_free(host->server);
    release_held(host);
    event_loop_drain_and_free(host->loop);
}

static struct http_server_settings settings_of(const char *address, SSL_CTX *tls)
{
    return (struct http_server_settings){
        .host = address,
        .gate = {TOKEN, tls, {CONNECTIONS, BODY_BYTES, ALL_BODIES_BYTES, PATIENCE_MS}, NULL, NULL},
        .handle = handle,
    };
}

static struct host *start_with(struct scene *scene, struct http_server_settings settings)
{
    struct host *host = ARENA_NEW(&scene->arena, struct host, 1);
    struct error error;

    host->scene = scene;
    host->loop = event_loop_new();
    settings.handle_arg = host;
    host->server = http_server_new(host->loop, &settings, &error);
    REQUIRE(host->server != NULL, &error);
    host->port = http_server_port(host->server);
    assert_int_equal(pthread_create(&host->thread, NULL, serve, host->loop), 0);
    scene_defer(scene, stop_host, host);
    return host;
}

static struct host *start(struct scene *scene)
{
    return start_with(scene, settings_of("127.0.0.1", NULL));
}

static struct wire *begin(struct host *host, const char *text)
{
    struct wire *wire = wire_open(host->scene, host->port);

    assert_true(wire_send(wire, text));
    return wire;
}

static struct reply post(struct host *host, const char *token, size_t size)
{
    return wire_reply(
        wire_request(host->scene, host->port, token, "POST /", filler(host->scene, size)));
}

/* ---- The token ---- */

static void only_the_exact_token_gets_through(void **state)
{
    static const char *const wrong[] = {NULL, "", "0123456789abcde", "0123456789abcdef0",
                                        "0123456789ABCDEF"};
    struct host *host = start(*state);

    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        struct reply reply = post(host, wrong[i], 0);

        assert_int_equal(reply.status, 401);
        assert_contains(reply.text, "WWW-Authenticate: Bearer\r\n");
        assert_contains(reply_error(reply), wrong[i] == NULL ? "Authorization" : "token");
    }
    assert_int_equal(
        wire_reply(begin(host, "GET / HTTP/1.1\r\nAuthorization: Basic " TOKEN "\r\n\r\n")).status,
        401);
    assert_int_equal(host->handled, 0);
    assert_int_equal(post(host, TOKEN, 0).status, 200);
    assert_int_equal(
        wire_reply(begin(host, "GET / HTTP/1.0\nauthorization:  bearer " TOKEN " \n\n")).status,
        200);
}

static void a_stranger_is_refused_before_its_body(void **state)
{
    struct host *host = start(*state);

    assert_int_equal(
        wire_reply(begin(host, "POST / HTTP/1.1\r\nContent-Length: 999\r\n\r\n")).status, 401);
    /* One that sends it all first still gets to read why. */
    assert_int_equal(post(host, "wrong", 8 * MIB).status, 401);
}

static void a_second_request_does_not_ride_on_the_first(void **state)
{
    struct host *host = start(*state);
    struct wire *wire =
        begin(host, KEPT_HEAD "\r\n" KEPT_HEAD "Content-Length: 2\r\n\r\nabGET / HTTP/1.1\r\n\r\n");

    assert_int_equal(wire_next_reply(wire).status, 200);
    assert_int_equal(json_integer_at(wire_next_reply(wire).json, "size"), 2);
    assert_int_equal(wire_reply(wire).status, 401);
    assert_int_equal(host->handled, 2);
}

static void a_connection_is_kept_alive_and_holds_no_place_between_requests(void **state)
{
    const char *request = scene_printf(*state, KEPT_HEAD "Content-Length: %d\r\n\r\n%s", BODY_BYTES,
                                       filler(*state, BODY_BYTES));
    struct host *host = start(*state);
    struct wire *wire = NULL;

    for (size_t i = 0; i < (size_t)6 * CONNECTIONS; i++) {
        if (i % 3 == 0)
            wire = wire_open(*state, host->port);
        assert_true(wire_send(wire, request));
        assert_int_equal(json_integer_at(wire_next_reply(wire).json, "size"), BODY_BYTES);
    }
    assert_true(wire_send(wire, KEPT_HEAD "Content-Length: 100001\r\n\r\n"));
    assert_contains(reply_error(wire_reply(wire)), "the limit is 100000");
}

/* ---- Limits ---- */

static void a_head_may_come_in_pieces_but_has_a_limit(void **state)
{
    struct host *host = start(*state);
    struct wire *wire = begin(host, "GET / HTTP/1.1\r\nAuthoriz");

    assert_int_equal(post(host, TOKEN, 0).status, 200);
    assert_true(wire_send(wire, "ation: Bearer " TOKEN "\r\n\r\n"));
    assert_int_equal(wire_next_reply(wire).status, 200);

    wire = begin(host, POST_HEAD "Cookie: ");
    assert_true(wire_send(wire, filler(*state, LIMIT_HTTP_HEAD_BYTES)));
    assert_int_equal(wire_reply(wire).status, 431);
}

static void a_body_has_a_limit(void **state)
{
    struct host *host = start(*state);
    struct reply reply = post(host, TOKEN, BODY_BYTES + 1);

    assert_int_equal(reply.status, 413);
    assert_contains(reply_error(reply), "100001 bytes, and the limit is 100000");
    assert_int_equal(json_integer_at(post(host, TOKEN, BODY_BYTES).json, "size"), BODY_BYTES);
    reply = wire_reply(begin(host, POST_HEAD "Content-Length: 18446744073709551617\r\n\r\n"));
    assert_int_equal(reply.status, 413);
    assert_int_equal(wire_reply(begin(host, POST_HEAD "Content-Length: -1\r\n\r\n")).status, 400);
}

static void a_body_in_chunks_has_the_same_limit(void **state)
{
    const char *head = POST_HEAD "Transfer-Encoding: chunked\r\n\r\n";
    struct host *host = start(*state);
    struct wire *wire = begin(host, head);

    assert_true(wire_send(wire, "2\r\nab\r\n3\r\ncde\r\n0\r\n\r\n"));
    assert_int_equal(json_integer_at(wire_reply(wire).json, "size"), 5);

    wire = begin(host, head);
    assert_true(wire_send(wire, "186a1\r\n"));
    assert_int_equal(wire_reply(wire).status, 413);

    /* The line that gives a chunk's size never ends. */
    wire = begin(host, head);
    wire_send(wire, filler(*state, (size_t)2 * BODY_BYTES));
    assert_int_equal(wire_reply(wire).status, 0);
    assert_int_equal(host->handled, 1);
}

static void bodies_share_a_budget_that_small_requests_do_not_need(void **state)
{
    struct host *host = start(*state);
    const char *body = filler(*state, BODY_BYTES);
    struct wire *first = wire_request(*state, host->port, TOKEN, "POST /hold", body);
    struct wire *second = wire_request(*state, host->port, TOKEN, "POST /hold", body);

    WAIT_UNTIL(host->held_count == 2);
    assert_int_equal(post(host, TOKEN, BODY_BYTES).status, 503);
    assert_int_equal(post(host, TOKEN, 100).status, 200);
    loop_post(host->loop, release_held, host);
    assert_int_equal(wire_reply(first).status, 200);
    assert_int_equal(wire_reply(second).status, 200);
    assert_int_equal(post(host, TOKEN, BODY_BYTES).status, 200);
}

static void connections_have_a_limit_and_those_that_left_are_forgotten(void **state)
{
    struct host *host = start(*state);
    struct wire *wires[CONNECTIONS];

    for (size_t i = 0; i < CONNECTIONS; i++)
        wires[i] = wire_request(*state, host->port, TOKEN, "GET /hold", "");
    WAIT_UNTIL(host->held_count == CONNECTIONS);
    assert_int_equal(post(host, TOKEN, 0).status, 503);
    for (size_t i = 0; i < CONNECTIONS; i++)
        wire_close(wires[i]);
    loop_post(host->loop, release_held, host);
    WAIT_UNTIL(post(host, TOKEN, 0).status == 200);
}

static void idle_strangers_push_out_only_each_other(void **state)
{
    struct host *host = start(*state);
    struct wire *held = wire_request(*state, host->port, TOKEN, "GET /hold", ""), *oldest;

    WAIT_UNTIL(host->held_count == 1);
    oldest = begin(host, "GET");
    for (size_t i = 0; i < LIMIT_HTTP_STRANGERS; i++)
        begin(host, "POST / HTTP/1.1\r\nContent-Length: 100000\r\n");
    assert_int_equal(post(host, TOKEN, BODY_BYTES).status, 200);
    assert_true(wire_has_news(oldest));
    assert_int_equal(wire_reply(oldest).status, 0);
    loop_post(host->loop, release_held, host);
    assert_int_equal(wire_reply(held).status, 200);
}

static void silence_ends_a_connection(void **state)
{
    struct http_server_settings settings = settings_of("127.0.0.1", NULL);
    struct host *host;
    struct wire *stranger;

    settings.gate.limits.silence_ms = 50;
    host = start_with(*state, settings);
    stranger = begin(host, "GET / HT");
    assert_int_equal(wire_reply(begin(host, POST_HEAD "Content-Length: 9\r\n\r\nabc")).status, 0);
    assert_int_equal(wire_reply(stranger).status, 0);
}

static void plain_text_stays_on_loopback_unless_a_proxy_is_declared(void **state)
{
    /* No machine has this address, so nothing is ever bound. */
    struct http_server_settings settings = settings_of("192.0.2.1", NULL);
    struct loop *loop = event_loop_new();
    struct error error;

    (void)state;
    assert_null(http_server_new(loop, &settings, &error));
    assert_contains(error.message, "plain text on \"192.0.2.1\"");
    assert_contains(error.hint, "rest.behind-tls-proxy");
    settings.behind_proxy = true;
    assert_null(http_server_new(loop, &settings, &error));
    assert_contains(error.message, "cannot listen");
    event_loop_drain_and_free(loop);
}

/* ---- The client, and TLS ---- */

struct outcome {
    struct loop *loop;
    struct http_answer answer;
};

static void on_done(void *arg, const struct http_answer *answer)
{
    struct outcome *outcome = arg;

    outcome->answer = *answer;
    event_loop_stop(outcome->loop);
}

/* The answer's body is gone. */
static struct http_answer call(const char *address, SSL_CTX *tls, const char *target,
                               int64_t silence_ms)
{
    struct outcome outcome = {.loop = event_loop_new()};
    struct http_request request = {
        address, tls, TOKEN, EVHTTP_REQ_PATCH, target, bytes_of("ab", 2), .silence_ms = silence_ms};
    struct http_call *made = http_call_new(outcome.loop, &request, on_done, &outcome);

    event_loop_run(outcome.loop);
    http_call_free(made);
    event_loop_drain_and_free(outcome.loop);
    return outcome.answer;
}

static const char *address_of(struct scene *scene, uint16_t port)
{
    return scene_printf(scene, "127.0.0.1:%u", port);
}

static void the_client_tells_a_refusal_from_silence(void **state)
{
    const char *address = address_of(*state, start(*state)->port);
    struct http_answer answer =
        call(address_of(*state, scene_port(*state)), NULL, "/", PATIENCE_MS);

    assert_int_equal(answer.error.code, ERROR_REFUSED);
    assert_false(answer.timed_out);
    assert_int_equal(call(address, NULL, "/", PATIENCE_MS).status, 200);
    answer = call(address, NULL, "/hold", 50);
    assert_true(answer.timed_out);
    assert_contains(answer.error.message, "has not answered for 0.05 s");
}

static void free_tls(void *tls)
{
    SSL_CTX_free(tls);
}

typedef SSL_CTX *tls_new_fn(const struct config *config, struct error *error);

static SSL_CTX *tls_of(struct scene *scene, tls_new_fn *make, const char *certificate,
                       const char *key, struct error *error)
{
    struct config config = {.rest_tls_cert_file = scene_path(scene, certificate),
                            .rest_tls_ca_file = scene_path(scene, certificate),
                            .rest_tls_key_file = scene_path(scene, key)};
    SSL_CTX *tls = make(&config, error);

    scene_defer(scene, free_tls, tls);
    return tls;
}

static struct host *start_with_tls(struct scene *scene, const char *address)
{
    struct error error;
    SSL_CTX *tls = tls_of(scene, rest_tls_server_new, "own.pem", "own.key", &error);

    REQUIRE(tls != NULL, &error);
    return start_with(scene, settings_of(address, tls));
}

static void tls_is_verified_and_never_falls_back(void **state)
{
    struct scene *scene = *state;
    struct error error;
    struct host *host;
    SSL_CTX *trusting, *wary;
    const char *address;

    make_certificate(scene, "own");
    make_certificate(scene, "other");
    trusting = tls_of(scene, rest_tls_client_new, "own.pem", "", &error);
    wary = tls_of(scene, rest_tls_client_new, "other.pem", "", &error);
    host = start_with_tls(scene, "127.0.0.1");
    address = address_of(scene, host->port);

    assert_int_equal(post(host, TOKEN, 0).status, 0);
    error = call(address, wary, "/", PATIENCE_MS).error;
    assert_int_equal(error.code, ERROR_DENIED);
    assert_contains(error.message, "cannot trust the certificate");
    assert_int_equal(host->handled, 0);
    assert_int_equal(call(address, trusting, "/", PATIENCE_MS).status, 200);

    address = scene_printf(scene, "127.0.0.2:%u", start_with_tls(scene, "127.0.0.2")->port);
    error = call(address, trusting, "/", PATIENCE_MS).error;
    assert_contains(error.message, "IP address mismatch");

    error = call(address_of(scene, start(scene)->port), trusting, "/", PATIENCE_MS).error;
    assert_contains(error.message, "cannot set up TLS");
    error = call(address_of(scene, scene_port(scene)), trusting, "/", PATIENCE_MS).error;
    assert_contains(error.message, "cannot connect");
}

static void unusable_tls_files_are_named(void **state)
{
    struct error error;

    make_certificate(*state, "own");
    make_certificate(*state, "other");
    assert_null(tls_of(*state, rest_tls_server_new, "none.pem", "own.key", &error));
    assert_contains(error.message, "none.pem\": No such file");
    assert_null(tls_of(*state, rest_tls_server_new, "own.pem", "other.key", &error));
    assert_contains(error.message, "other.key\": key values mismatch");
    assert_null(tls_of(*state, rest_tls_client_new, "own.key", "", &error));
    assert_contains(error.message, "own.key");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(only_the_exact_token_gets_through),
        SCENE_TEST(a_stranger_is_refused_before_its_body),
        SCENE_TEST(a_second_request_does_not_ride_on_the_first),
        SCENE_TEST(a_connection_is_kept_alive_and_holds_no_place_between_requests),
        SCENE_TEST(a_head_may_come_in_pieces_but_has_a_limit),
        SCENE_TEST(a_body_has_a_limit),
        SCENE_TEST(a_body_in_chunks_has_the_same_limit),
        SCENE_TEST(bodies_share_a_budget_that_small_requests_do_not_need),
        SCENE_TEST(connections_have_a_limit_and_those_that_left_are_forgotten),
        SCENE_TEST(idle_strangers_push_out_only_each_other),
        SCENE_TEST(silence_ends_a_connection),
        SCENE_TEST(plain_text_stays_on_loopback_unless_a_proxy_is_declared),
        SCENE_TEST(the_client_tells_a_refusal_from_silence),
        SCENE_TEST(tls_is_verified_and_never_falls_back),
        SCENE_TEST(unusable_tls_files_are_named),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
