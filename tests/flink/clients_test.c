/* Flink's own command line and dashboard, against a cluster of Skink. */
#include "tests/rest/touring.h"
#include "tests/support/browser.h"

#define FLINK(tour, jobmanager, ...) start_flink(tour, jobmanager, NULL, WORDS(__VA_ARGS__))

static const char *fetched(struct scene *scene, const char *name)
{
    const char *folder = getenv("SKINK_TEST_FETCHED");

    assert_non_null(folder);
    return scene_printf(scene, "%s/flink/%s", folder, name);
}

/* With the cluster's token, unless another is given. */
static struct command *start_flink(struct tour *tour, size_t jobmanager, const char *token,
                                   const char *const *arguments)
{
    struct scene *scene = tour->scene;
    const char *words[16] = {
        "java",
        "-Xmx128m",
        "-XX:TieredStopAtLevel=1",
        "-XX:+UseSerialGC",
        "-cp",
        fetched(scene, "*"),
        "org.apache.flink.client.cli.CliFrontend",
        *arguments++,
        "-m",
        scene_printf(scene, "127.0.0.1:%u", tour->cluster->jobmanagers[jobmanager]->port.number)};
    const char *const *variables =
        WORDS(scene_printf(scene, "FLINK_CONF_DIR=%s", scene_path(scene, "flink")),
              scene_printf(scene, "FLINK_REST_CLIENT_HEADERS=Authorization:Bearer %s",
                           token != NULL ? token : tour->cluster->token));
    size_t count = 0;

    while (words[count] != NULL)
        count++;
    while (*arguments != NULL)
        words[count++] = *arguments++;
    return scene_start(scene, variables, words);
}

static void assert_says(struct scene *scene, struct command *command, int status, const char *text)
{
    assert_status(scene_finish(scene, command), status);
    assert_contains(status == 0 ? command->out : command->err, text);
}

static void assert_savepoint_made(struct scene *scene, struct command *command)
{
    const char *label = "Savepoint completed. Path: file:", *path;

    assert_says(scene, command, 0, label);
    path = strstr(command->out, label) + strlen(label);
    path = scene_printf(scene, "%.*s/_metadata", (int)strcspn(path, "\n"), path);
    assert_true(scene_read(scene, path)[0] != '\0');
}

/* Most of the time goes into starting JVMs, so those that can run side by side do. */
static void the_command_line_works_at_the_leader_and_at_a_standby(void **state)
{
    struct scene *scene = *state;
    struct tour *tour = tour_prepare(scene, 2, 1);
    const char *saved = scene_path(scene, "saved");
    struct command *first, *second;

    scene_write(scene, "flink/config.yaml", "rest.retry.max-attempts: 0\n");
    for (size_t jobmanager = 0; jobmanager < 2; jobmanager++) {
        const char *stopped;

        tour_run(tour, "2");
        stopped = tour->id;
        first = FLINK(tour, jobmanager, "list");
        second = FLINK(tour, jobmanager, "savepoint", stopped, saved);
        tour_run(tour, "1");
        assert_says(scene, first, 0, scene_printf(scene, " : %s : Tour (RUNNING)", stopped));
        assert_savepoint_made(scene, second);

        first = FLINK(tour, jobmanager, "stop", "-p", saved, stopped);
        second = FLINK(tour, jobmanager, "cancel", tour->id);
        assert_savepoint_made(scene, first);
        assert_says(scene, second, 0, scene_printf(scene, "Cancelled job %s.", tour->id));
        WAIT_UNTIL(job_is(tour->cluster, stopped, "FINISHED") &&
                   job_is(tour->cluster, tour->id, "CANCELED"));
    }
    tour_run(tour, "1");
    first = start_flink(tour, 0, "wrong", WORDS("list"));
    second = FLINK(tour, 0, "savepoint", tour->id, "/dev/null/saved");
    assert_says(scene, first, 1, "the token is wrong");
    assert_says(scene, second, 1, "\"/dev/null\" is a file, not a folder");
}

/* ---- The dashboard ---- */

#define TAB    "[role=tab]"
#define FOLDED ".ant-table-row-expand-icon-collapsed"

static const char *serve_dashboard(struct tour *tour)
{
    struct scene *scene = tour->scene;
    const char *port = scene_printf(scene, "%u", scene_port(scene));
    struct command *server =
        scene_start(scene, WORDS(scene_printf(scene, "TOKEN=%s", tour->cluster->token)),
                    WORDS("python3", scene_source(scene, "tests/flink/serve_dashboard.py"),
                          fetched(scene, "flink-runtime-web-2.2.0.jar"), port,
                          scene_printf(scene, "%u", tour->port)));

    WAIT_UNTIL(file_contains(server->out_path, "serving"));
    return scene_printf(scene, "http://127.0.0.1:%s/", port);
}

static int64_t count_of(struct browser *browser, const char *selector)
{
    return json_integer_value(
        browser_eval(browser, "document.querySelectorAll('%s').length", selector));
}

/* Clicks until the page shows the outcome, since a click that comes as a page opens is lost. */
static void click(struct browser *browser, const char *selector, const char *text,
                  const char *outcome)
{
    WAIT_UNTIL(browser_shows(browser, outcome) ||
               json_is_true(browser_eval(browser,
                                         "[...document.querySelectorAll('%s')].find(one => "
                                         "one.innerText.includes('%s'))?.click(),"
                                         "new Promise(later => setTimeout(later, 200, false))",
                                         selector, text)));
}

static void look_at_vertices(struct browser *browser, struct tour *tour)
{
    WAIT_UNTIL(count_of(browser, "g[flink-node]") == 3);
    AWAIT_TEXT(browser, "HASH");
    AWAIT_TEXT(browser, "Low Watermark: 500");
    AWAIT_TEXT(browser, "2,020");
    browser_screenshot(browser, "graph.png");
    click(browser, "td", "Source: Left", "Max Parallelism");
    click(browser, TAB, "SubTasks", "1,000");
    AWAIT_TEXT(browser, scene_printf(tour->scene, "127.0.0.1:%u",
                                     tour->cluster->taskmanagers[0]->port.number));
    browser_screenshot(browser, "subtasks.png");
    click(browser, TAB, "BackPressure", "Back Pressure Status");
}

/* Flink's graph throws if it is taken off the page while it moves, so each page is loaded anew. */
static void leave(struct browser *browser)
{
    assert_string_equal(browser_take_problems(browser), "");
    browser_open(browser, "data:text/html,");
    browser_take_problems(browser);
}

static void look_at_checkpoints(struct browser *browser, const char *url)
{
    browser_open(browser, url);
    AWAIT_TEXT(browser, "/chk-");
    click(browser, TAB, "Summary", "99.9% percentile");
    click(browser, TAB, "History", "6/6");
}

static void the_dashboard_shows_graph_subtasks_and_checkpoints(void **state)
{
    struct tour *tour = tour_prepare(*state, 1, 1);
    struct browser *browser = browser_start(*state);
    const char *url = serve_dashboard(tour);

    tour_run(tour, "2");
    await_checkpoint(tour->cluster, tour->id);
    browser_open(browser, url);
    click(browser, "td", "Tour", "Job Type");
    look_at_vertices(browser, tour);
    leave(browser);
    look_at_checkpoints(browser,
                        scene_printf(*state, "%s#/job/running/%s/checkpoints", url, tour->id));
    leave(browser);

    /* The details of a checkpoint go with the tenth after it, unless the job has ended. */
    scene_write(*state, "end", "");
    WAIT_UNTIL(tour_has(tour, "/status", "status", "\"FINISHED\""));
    look_at_checkpoints(browser,
                        scene_printf(*state, "%s#/job/completed/%s/checkpoints", url, tour->id));
    click(browser, "flink-job-checkpoints " FOLDED, "", "Source: Left");
    click(browser, "flink-job-checkpoints-detail " FOLDED, "", "Start Delay");
    browser_screenshot(browser, "checkpoints.png");
    leave(browser);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(the_command_line_works_at_the_leader_and_at_a_standby),
        SCENE_TEST(the_dashboard_shows_graph_subtasks_and_checkpoints),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
