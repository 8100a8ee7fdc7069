/* The socket source and sink, with the test as their server on loopback. */
#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/connectors/jobs.h"

#define PORT skink_arg_int(env, "port", 0)

struct server {
    int listener, peer;
    const char *const *arguments;
    struct buffer heard;
};

static void hang_up(struct server *server)
{
    if (server->peer >= 0)
        close(server->peer);
    server->peer = -1;
}

static void server_free(void *arg)
{
    struct server *server = arg;

    hang_up(server);
    close(server->listener);
    buffer_free(&server->heard);
}

/* It has its port, and refuses connections until it listens. */
static struct server *server_new(struct scene *scene)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct server *server = ARENA_NEW(&scene->arena, struct server, 1);
    const char **arguments = ARENA_NEW(&scene->arena, const char *, 3);
    socklen_t size = sizeof address;

    *server = (struct server){socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), -1, arguments, {0}};
    scene_defer(scene, server_free, server);
    assert_int_equal(bind(server->listener, (struct sockaddr *)&address, size), 0);
    assert_int_equal(getsockname(server->listener, (struct sockaddr *)&address, &size), 0);
    arguments[0] = "--port";
    arguments[1] = scene_printf(scene, "%u", ntohs(address.sin_port));
    return server;
}

static void take_call(struct server *server, struct rig *rig)
{
    hang_up(server);
    server->heard.size = 0;
    assert_int_equal(listen(server->listener, 8), 0);
    RIG_WAIT(rig, (server->peer = accept(server->listener, NULL, NULL)) >= 0);
}

static struct rig *start_with_call(struct scene *scene, struct server *server, const char *entry)
{
    struct rig *rig = RIG(scene, entry, .arguments = server->arguments);

    assert_int_equal(listen(server->listener, 8), 0);
    take_call(server, set_going(rig));
    return rig;
}

static void say(struct server *server, const char *text)
{
    assert_int_equal(send(server->peer, text, strlen(text), MSG_NOSIGNAL), strlen(text));
}

static bool has_heard(struct server *server, size_t size)
{
    enum { READ_BYTES = 64 << 10 };
    ssize_t got = 1;

    while (server->heard.size < size && got > 0) {
        got = recv(server->peer, buffer_reserve(&server->heard, READ_BYTES), READ_BYTES,
                   MSG_DONTWAIT);
        server->heard.size += got > 0 ? (size_t)got : 0;
    }
    return server->heard.size >= size;
}

static void reset_connection(struct server *server)
{
    setsockopt(server->peer, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    hang_up(server);
}

/* ---- The source ---- */

JOB(lines, skink_print(skink_read_socket(env, "localhost", PORT)))

static void lines_come_as_they_are_sent_until_the_server_closes(void **state)
{
    struct server *server = server_new(*state);
    struct rig *rig = start_with_call(*state, server, "lines");

    say(server, "one\r\n\na\rb\ntw");
    RIG_WAIT(rig, has_printed(rig, "a\rb\n"));
    take_checkpoint(rig);
    assert_in_range(polls_used(rig), 1, 20);
    say(server, "o\nlast");
    hang_up(server);
    rig_finish(rig);
    assert_string_equal(buffer_text(&rig->printed), "one\n\na\rb\ntwo\nlast\n");
}

static void many_lines_and_a_long_one_arrive_whole(void **state)
{
    struct server *server = server_new(*state);
    struct rig *rig = start_with_call(*state, server, "lines");
    struct buffer text = {0};

    for (int i = 0; i < 30000; i++)
        buffer_printf(&text, "%*d\n", i == 777 ? 300000 : i % 9, i);
    say(server, buffer_text(&text));
    hang_up(server);
    rig_finish(rig);
    assert_true(strcmp(buffer_text(&rig->printed), buffer_text(&text)) == 0);
    buffer_free(&text);
}

JOB(pieces, skink_print(skink_read_socket(env, "127.0.0.1", PORT, .delimiter = "<>")))

static void a_delimiter_may_be_cut_in_two(void **state)
{
    struct server *server = server_new(*state);
    struct rig *rig = start_with_call(*state, server, "pieces");

    say(server, "a\r<>b<");
    RIG_WAIT(rig, has_printed(rig, "a\r\n"));
    say(server, "><><c<>");
    hang_up(server);
    rig_finish(rig);
    assert_string_equal(buffer_text(&rig->printed), "a\r\nb\n\n<c\n");
}

JOB(retried,
    skink_print(skink_read_socket(env, "localhost", PORT, .retries = 2, .retry_delay_ms = 1)))
JOB(patient, skink_print(skink_read_socket(env, "localhost", PORT, .retries = SKINK_ENDLESS,
                                           .retry_delay_ms = 1)))

static void a_refused_connection_ends_the_job_and_names_the_address(void **state)
{
    struct server *server = server_new(*state);
    const char *cause = scene_printf(
        *state, "cannot connect to \"localhost:%s\": Connection refused", server->arguments[1]);
    struct rig *rig = RIG(*state, "lines", .arguments = server->arguments);

    assert_contains(rig_run_to_failure(rig), cause);
    assert_int_equal(rig->retry, RETRY_NEVER);
    assert_contains(rig_run_to_failure(RIG(*state, "retried", .arguments = server->arguments)),
                    scene_printf(*state, "after 3 attempts: %s", cause));
}

static void the_source_connects_again_as_often_as_it_may(void **state)
{
    struct server *server = server_new(*state);
    struct rig *rig = start_with_call(*state, server, "retried");

    say(server, "one");
    take_call(server, rig);
    say(server, "two\nbroken");
    RIG_WAIT(rig, has_printed(rig, "two\n"));
    reset_connection(server);
    take_call(server, rig);
    say(server, "three\n");
    hang_up(server);
    rig_finish(rig);
    assert_string_equal(buffer_text(&rig->printed), "one\ntwo\nthree\n");
}

static void the_source_waits_for_a_server_and_checkpoints_meanwhile(void **state)
{
    struct server *server = server_new(*state);
    struct rig *rig = set_going(RIG(*state, "patient", .arguments = server->arguments));

    RIG_WAIT(rig, polls_used(rig) > 3);
    take_checkpoint(rig);
    take_call(server, rig);
    say(server, "at last\n");
    RIG_WAIT(rig, has_printed(rig, "at last\n"));
}

static void a_broken_connection_fails_the_task_for_a_restart(void **state)
{
    struct server *server = server_new(*state);
    struct rig *rig = start_with_call(*state, server, "lines");

    say(server, "one\n");
    RIG_WAIT(rig, has_printed(rig, "one\n"));
    reset_connection(server);
    RIG_WAIT(rig, rig->failure != NULL);
    assert_contains(rig->failure, "cannot read from \"localhost:");
    assert_int_equal(rig->retry, RETRY_ALWAYS);
}

/* ---- The sink ---- */

enum { COUNT = 200000 };

JOB(counted, skink_write_socket(skink_from_sequence(env, 1, COUNT), "localhost", PORT))

static void the_sink_sends_every_line_in_order(void **state)
{
    struct server *server = server_new(*state);
    struct rig *rig = start_with_call(*state, server, "counted");
    struct buffer expected = {0};

    for (int i = 1; i <= COUNT; i++)
        buffer_printf(&expected, "%d\n", i);
    RIG_WAIT(rig, has_heard(server, expected.size));
    rig_finish(rig);
    assert_true(strcmp(buffer_text(&server->heard), buffer_text(&expected)) == 0);
    buffer_free(&expected);
    assert_contains(
        rig_run_to_failure(RIG(*state, "counted", .arguments = server_new(*state)->arguments)),
        "Connection refused");
}

/* Longer than any socket's buffers, so that the sink waits in the middle of one. */
enum { LONG_LINE_BYTES = 16 << 20 };

static skink_status long_lines(skink_ctx *ctx, skink_out(skink_str) out)
{
    char *text = memset(skink_alloc(ctx, LONG_LINE_BYTES), '-', LONG_LINE_BYTES);

    text[0] = '[';
    skink_emit(out, text, LONG_LINE_BYTES);
    return SKINK_MORE;
}
SKINK_SOURCE(long_lines, skink_str);

JOB(flood, skink_write_socket(skink_add_source(env, long_lines), "localhost", PORT, .retries = 1,
                              .retry_delay_ms = 1))

static void the_sink_repeats_a_broken_line_and_can_be_stopped_while_it_waits(void **state)
{
    struct server *server = server_new(*state);
    struct rig *rig = start_with_call(*state, server, "flood");

    RIG_WAIT(rig, has_heard(server, 100));
    reset_connection(server);
    take_call(server, rig);
    RIG_WAIT(rig, has_heard(server, 100));
    assert_memory_equal(server->heard.data, "[--", 3);
    rig_stop(rig);
    assert_null(rig->failure);
    assert_int_equal(polls_used(rig), 1);
}

static void the_sink_fails_when_its_retries_are_used_up(void **state)
{
    struct server *server = server_new(*state);
    struct rig *rig = start_with_call(*state, server, "flood");

    RIG_WAIT(rig, has_heard(server, 1));
    take_call(server, rig);
    RIG_WAIT(rig, has_heard(server, 1));
    reset_connection(server);
    RIG_WAIT(rig, rig->failure != NULL);
    assert_contains(rig->failure, "after 2 attempts: cannot write to \"localhost:");
}

/* ---- Formats ---- */

SKINK_RECORD(pair, (int64_t, key), (skink_str, value));

JOB(rows, skink_stream(pair) pairs = skink_read_socket_as(env, pair, "csv", "localhost", PORT,
                                                          .retries = 1, .retry_delay_ms = 1);
    skink_print(pairs); skink_print(skink_dead_letters(pairs)))

static void each_connection_has_its_own_header_and_lines(void **state)
{
    struct server *server = server_new(*state);
    struct rig *rig = start_with_call(*state, server, "rows");

    say(server, "Value;Key\r\na;1\r\n\"b\n");
    RIG_WAIT(rig, has_printed(rig, "(1,a)\n"));
    say(server, "c\";2");
    take_call(server, rig);
    say(server, "key,value\nx,d\n");
    hang_up(server);
    rig_finish(rig);
    assert_contains(buffer_text(&rig->printed), "(1,a)\n(2,b\nc)\n");
    assert_contains(buffer_text(&rig->printed),
                    scene_printf(*state, "(localhost:%s,-1,2,key,", server->arguments[1]));
}

JOB(relay, skink_write_socket_as(skink_read_socket_as(env, pair, "msgpack", "localhost", PORT),
                                 "csv", "localhost", skink_arg_int(env, "to", 0)))

static void records_come_in_one_format_and_leave_in_another(void **state)
{
    struct server *from = server_new(*state), *to = server_new(*state);
    struct rig *rig =
        RIG(*state, "relay", WORDS("--port", from->arguments[1], "--to", to->arguments[1]));
    const char *expected = "key,value\n1,a\n10,\"\n\"\n";

    assert_int_equal(listen(to->listener, 8), 0);
    assert_int_equal(listen(from->listener, 8), 0);
    take_call(from, set_going(rig));
    say(from, "\x92\x01\xa1\x61\x92\n\xa1\n");
    take_call(to, rig);
    RIG_WAIT(rig, has_heard(to, strlen(expected)));
    assert_string_equal(buffer_text(&to->heard), expected);
    say(from, "\x91\x03");
    RIG_WAIT(rig, rig->failure != NULL);
    assert_contains(rig->failure, "cannot read record 3 of \"localhost:");
    assert_int_equal(rig->retry, RETRY_NEVER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(lines_come_as_they_are_sent_until_the_server_closes),
        SCENE_TEST(many_lines_and_a_long_one_arrive_whole),
        SCENE_TEST(a_delimiter_may_be_cut_in_two),
        SCENE_TEST(a_refused_connection_ends_the_job_and_names_the_address),
        SCENE_TEST(the_source_connects_again_as_often_as_it_may),
        SCENE_TEST(the_source_waits_for_a_server_and_checkpoints_meanwhile),
        SCENE_TEST(a_broken_connection_fails_the_task_for_a_restart),
        SCENE_TEST(the_sink_sends_every_line_in_order),
        SCENE_TEST(the_sink_repeats_a_broken_line_and_can_be_stopped_while_it_waits),
        SCENE_TEST(the_sink_fails_when_its_retries_are_used_up),
        SCENE_TEST(each_connection_has_its_own_header_and_lines),
        SCENE_TEST(records_come_in_one_format_and_leave_in_another),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
