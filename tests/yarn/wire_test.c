/* What Hadoop's own servers do not bring about: odd input, and the refusals of a secure cluster. */
#include <arpa/inet.h>
#include <unistd.h>

#include "base/event_loop.h"
#include "tests/support/scene.h"
#include "yarn/channel.h"
#include "yarn/tokens.h"

#define NONCE "HW6T7fVFdUBbAnmlXfKOhZVVBA1me7FCnCM7FYpy"

static void ids_are_read_as_they_are_written(void **state)
{
    static const char *const good[] = {"container_1700000000000_0001_01_000002",
                                       "container_e17_1700000000000_12345_123_1099511627775"};
    static const char *const bad[] = {"",
                                      "container",
                                      "container_e_1_1_1_1",
                                      "container_1_1_1",
                                      "container_1_1_1_1x",
                                      "container_1_2147483648_1_1",
                                      "container_1_1_1_1099511627776",
                                      "application_1_1_1_1"};
    struct scene *scene = *state;
    char text[YARN_ID_BYTES];
    ApplicationId id;

    for (size_t i = 0; i < COUNT_OF(good); i++) {
        container_id_format(container_id_parse(good[i], &scene->arena), text);
        assert_string_equal(text, good[i]);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_null(container_id_parse(bad[i], &scene->arena));
        assert_false(application_id_parse(bad[i], &id));
    }
}

/* The identifier is long enough for a length of three bytes. */
static void a_token_is_found_in_a_whole_file_only(void **state)
{
    struct buffer file = {0};
    struct error error;
    Token *token;

    (void)state;
    buffer_append(&file,
                  "HDTS\0\2"
                  "\0\1i\1p\5OTHER\0"
                  "\0\x8e\x01\x2c",
                  22);
    buffer_printf(&file, "%300s\2pw\4MINE\1s", "");
    token = token_find(buffer_bytes(&file), "MINE", &error);
    assert_non_null(token);
    assert_int_equal(token->identifier.len, 300);
    assert_memory_equal(token->password.data, "pw", 2);
    message_free(token);
    while (file.size-- > 0) {
        void *cut = xmemdup(file.data, file.size);

        assert_null(token_find(bytes_of(cut, file.size), "MINE", &error));
        free(cut);
    }
    buffer_free(&file);
}

/* The JDK's server has accepted this response, and given this proof. */
static void a_challenge_is_answered_unless_it_demands_protection(void **state)
{
    uint8_t identifier[70], password[20];
    const Token *token = MESSAGE(Token, token, .identifier = {sizeof identifier, identifier},
                                 .password = {sizeof password, password});
    char proof[TOKEN_PROOF_BYTES];
    struct buffer response = {0};
    struct error error;

    (void)state;
    for (size_t i = 0; i < sizeof identifier; i++)
        identifier[i] = (uint8_t)i;
    for (size_t i = 0; i < sizeof password; i++)
        password[i] = (uint8_t)(0xe0 + i);
    assert_int_equal(token_respond(token, str_of("nonce=\"" NONCE "\",qop=\"auth-conf,auth\""),
                                   "c2tpbmstY25vbmNl", &response, proof, &error),
                     0);
    assert_contains(buffer_text(&response), ",response=3aa37c2fcf9aefb50d98316baf4a0adc,");
    assert_string_equal(proof, "rspauth=1f7c0e48d8fe09442f9cdfe93f5eb117");
    assert_int_equal(token_respond(token, str_of("nonce=\"" NONCE "\",qop=\"auth-conf\""), "x",
                                   &response, proof, &error),
                     -1);
    assert_contains(error.message, "hadoop.rpc.protection");
    buffer_free(&response);
}

struct exchange {
    struct loop *loop;
    struct timer *timer;
    int listener, peer;
    skink_bytes reply;
    struct error error;
};

static void answer_once(void *arg)
{
    struct exchange *exchange = arg;

    exchange->peer = accept4(exchange->listener, NULL, NULL, SOCK_CLOEXEC);
    if (exchange->peer < 0)
        timer_start(exchange->timer, 1);
    else
        assert_int_equal(write(exchange->peer, exchange->reply.ptr, exchange->reply.len),
                         exchange->reply.len);
}

static void on_done(void *arg, void *answer, const struct error *error)
{
    struct exchange *exchange = arg;

    assert_null(answer);
    exchange->error = *error;
    event_loop_stop(exchange->loop);
}

/* Nothing listens at the first address. */
static struct error call_server_that_says(struct scene *scene, skink_bytes reply)
{
    struct exchange exchange = {event_loop_new(), .reply = reply};
    uint16_t port = scene_port(scene);
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    struct channel *channel = channel_new(
        exchange.loop, "Protocol",
        scene_printf(scene, "127.0.0.1:%u,127.0.0.1:%u", scene_port(scene), port), "me");

    exchange.listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    setsockopt(exchange.listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    assert_int_equal(bind(exchange.listener, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(listen(exchange.listener, 1), 0);
    exchange.timer = timer_new(exchange.loop, answer_once, &exchange);
    timer_start(exchange.timer, 0);
    channel_call(
        channel,
        &(struct channel_call){"ask", &(Nothing)NOTHING__INIT, &report__descriptor, PATIENCE_MS},
        on_done, &exchange);
    event_loop_run(exchange.loop);
    channel_free(channel);
    timer_free(exchange.timer);
    event_loop_free(exchange.loop);
    close(exchange.peer);
    close(exchange.listener);
    return exchange.error;
}

static struct error call_server_with_head(struct scene *scene, const RpcReplyHead *head)
{
    struct buffer frame = {0};
    struct error error;

    BUFFER_PUSH(&frame, uint32_t, 0);
    message_append(&frame, head);
    *BUFFER_ITEMS(&frame, uint32_t) = htonl((uint32_t)(frame.size - sizeof(uint32_t)));
    error = call_server_that_says(scene, buffer_bytes(&frame));
    buffer_free(&frame);
    return error;
}

static void a_server_of_another_kind_is_named(void **state)
{
    struct error error = call_server_with_head(
        *state, MESSAGE(RpcReplyHead, rpc_reply_head, 0, 2, "AccessControlException",
                        "SIMPLE authentication is not enabled.  Available:[TOKEN, KERBEROS]"));

    assert_contains(error.message, "demands Kerberos");
    error = call_server_with_head(*state, MESSAGE(RpcReplyHead, rpc_reply_head, .call_id = 1));
    assert_int_equal(error.code, ERROR_CORRUPT);
    error = call_server_that_says(*state, bytes_of("HTTP/1.1 400", 12));
    assert_contains(error.message, "does not speak Hadoop's RPC");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(ids_are_read_as_they_are_written),
        cmocka_unit_test(a_token_is_found_in_a_whole_file_only),
        cmocka_unit_test(a_challenge_is_answered_unless_it_demands_protection),
        SCENE_TEST(a_server_of_another_kind_is_named),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
