/* The dashboard's files and passes, at a real JobManager. */
#include "rest/pass.h"
#include "tests/cli/probing.h"
#include "tests/rest/wire.h"

#define OWN     "Origin: http://127.0.0.1:1\r\n"
#define FOREIGN "Origin: http://127.0.0.1:2\r\n"
#define ALLOWED "Access-Control-Allow-Origin"

static struct cluster *start(void **state)
{
    return cluster_start(*state, &(struct cluster_plan){0, 1, 0, NULL});
}

static struct reply ask(struct cluster *cluster, const char *line, const char *credential,
                        const char *headers)
{
    struct scene *scene = cluster->scene;
    struct wire *wire = wire_open(scene, cluster->jobmanagers[0]->port.number);

    wire_send(wire,
              scene_printf(scene, "%s HTTP/1.1\r\nConnection: close\r\nContent-Length: 0\r\n%s",
                           line, headers));
    if (credential != NULL)
        wire_send(wire, scene_printf(scene, "Authorization: Bearer %s\r\n", credential));
    wire_send(wire, "\r\n");
    return wire_reply(wire);
}

static void anyone_gets_the_page_and_nothing_beside_it(void **state)
{
    static const char *const others[] = {"GET /app/../../../etc/skink/config.yaml", "GET /app/",
                                         "GET /app/%2e%2e/examples/WordCount.so", "POST /",
                                         "GET /overview"};
    struct cluster *cluster = start(state);
    struct reply page = ask(cluster, "GET /", NULL, "");

    assert_int_equal(page.status, 200);
    assert_contains(page.text, "default-src 'none'; script-src 'self'; style-src 'self'; ");
    assert_contains(page.text, "connect-src 'self';");
    assert_contains(page.text, "frame-ancestors 'none'");
    assert_contains(ask(cluster, "GET /app/lib-chart.js", NULL, "").text, "Chart.js");
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_int_equal(ask(cluster, others[i], NULL, "").status, 401);
}

static void a_pass_acts_but_begets_no_other(void **state)
{
    struct cluster *cluster = start(state);
    struct reply login = ask(cluster, "POST /session", cluster->token, OWN);
    const char *pass = json_text_at(login.json, "pass");

    assert_null(strstr(login.text, cluster->token));
    assert_null(strcasestr(login.text, "Set-Cookie"));
    assert_int_equal(ask(cluster, "GET /overview", pass, "").status, 200);
    assert_int_equal(ask(cluster, "PATCH /jobs/00000000000000000000000000000000", pass, "").status,
                     404);
    assert_int_equal(ask(cluster, "POST /session", pass, "").status, 403);
    assert_int_equal(ask(cluster, "POST /session", "not-the-token-at-all", "").status, 401);
}

static void a_pass_for_watching_runs_no_code(void **state)
{
    struct cluster *cluster = start(state);
    struct pass_key key = pass_key_of(str_of(cluster->token));
    char *issued = pass_issue(&key, ACCESS_WATCH, INT64_MAX);
    const char *pass = scene_printf(*state, "%s", issued);

    free(issued);
    assert_int_equal(ask(cluster, "GET /jars", pass, "").status, 200);
    assert_int_equal(ask(cluster, "GET /jars/any/plan", pass, "").status, 403);
    assert_int_equal(ask(cluster, "POST /jars/any/run", pass, "").status, 403);
}

static void only_an_origin_that_has_logged_in_is_let_through(void **state)
{
    struct cluster *cluster = start(state);
    json_t *session = ask(cluster, "POST /session", cluster->token, OWN).json;
    const char *pass = json_text_at(session, "pass");
    const char *target =
        scene_printf(*state, "/overview?origin-proof=%s", json_text_at(session, "origin-proof"));
    const char *preflight = scene_printf(*state, "OPTIONS %s", target);
    const char *get = scene_printf(*state, "GET %s", target);

    assert_contains(ask(cluster, preflight, NULL, OWN).text, ALLOWED ": http://127.0.0.1:1\r\n");
    assert_contains(ask(cluster, get, pass, OWN).text, ALLOWED ": http://127.0.0.1:1\r\n");
    assert_int_equal(ask(cluster, get, NULL, OWN).status, 401);
    assert_null(strstr(ask(cluster, preflight, NULL, FOREIGN).text, ALLOWED));
    assert_null(strstr(ask(cluster, get, pass, FOREIGN).text, ALLOWED));
    assert_null(strstr(ask(cluster, "OPTIONS /overview", NULL, OWN).text, ALLOWED));
}

static void a_pass_is_void_once_changed_expired_or_under_another_token(void **state)
{
    struct pass_key key = pass_key_of(str_of("one")), other = pass_key_of(str_of("another"));
    char *pass = pass_issue(&key, ACCESS_WATCH, 2000);

    assert_int_equal(pass_access(&key, str_of("one"), 0), ACCESS_TOKEN);
    assert_int_equal(pass_access(&key, str_of(pass), 1999), ACCESS_WATCH);
    assert_int_equal(pass_access(&key, str_of(pass), 2000), ACCESS_NONE);
    assert_int_equal(pass_access(&other, str_of(pass), 0), ACCESS_NONE);
    assert_int_equal(pass_access(&key, str_of(scene_printf(*state, "act%s", strchr(pass, '.'))), 0),
                     ACCESS_NONE);
    for (size_t i = 0; pass[i] != '\0'; i++) {
        assert_int_equal(pass_access(&key, (skink_str){pass, i}, 0), ACCESS_NONE);
        pass[i] ^= 1;
        assert_int_equal(pass_access(&key, str_of(pass), 0), ACCESS_NONE);
        pass[i] ^= 1;
    }
    free(pass);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(anyone_gets_the_page_and_nothing_beside_it),
        SCENE_TEST(a_pass_acts_but_begets_no_other),
        SCENE_TEST(a_pass_for_watching_runs_no_code),
        SCENE_TEST(only_an_origin_that_has_logged_in_is_let_through),
        SCENE_TEST(a_pass_is_void_once_changed_expired_or_under_another_token),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
