/*
 * The dashboard in Chromium, worked by keyboard. The tests share a cluster and a browser, and each
 * goes on where the one before it ended. They leave screenshots in the scene's folder.
 */
#include "tests/cli/probing.h"
#include "tests/support/browser.h"

#define MARKUP "<img src=x onerror=alert(1)><b>shop</b>"

enum { TABS_MAX = 60 };

struct desk {
    struct scene *scene;
    struct cluster *cluster;
    struct browser *browser;
    const char *job_id;
};

static const char *url_of(struct desk *desk, size_t jobmanager)
{
    return scene_printf(desk->scene, "http://127.0.0.1:%u/",
                        desk->cluster->jobmanagers[jobmanager]->port.number);
}

static const char *shop(struct scene *scene)
{
    return scene_built(scene, "tests/web/jobs/.libs/shop.so");
}

static int open_desk(void **state)
{
    const char *const *lines =
        WORDS("taskmanager.numberOfTaskSlots: 4", "execution.checkpointing.interval: 1s");
    struct scene *scene;
    struct desk *desk;

    scene_setup(state);
    scene = *state;
    desk = *state = ARENA_NEW(&scene->arena, struct desk, 1);
    desk->scene = scene;
    desk->browser = browser_start(scene);
    desk->cluster = cluster_start(scene, &(struct cluster_plan){1, 2, 1, lines});
    desk->job_id =
        job_id_of(scene, SKINK(desk->cluster, "run", "-d", "-p", "2", shop(scene), "--name",
                               "Order fulfilment", "--crash", scene_path(scene, "crash")));
    return 0;
}

static int close_desk(void **state)
{
    return scene_teardown(&(void *){((struct desk *)*state)->scene});
}

static bool holds(struct desk *desk, const char *expression)
{
    return json_is_true(browser_eval(desk->browser, "Boolean(%s)", expression));
}

/* An expression: whether the focus is on a control whose text or label begins so. */
static const char *focus_on(struct desk *desk, const char *text)
{
    return scene_printf(desk->scene,
                        "(it => it.tabIndex >= 0 && "
                        "(it.ariaLabel ?? (it.labels?.[0] ?? it).textContent).startsWith('%s'))"
                        "(document.activeElement)",
                        text);
}

/* Tabs to such a control. False if there is none to be reached. */
static bool reaches(struct desk *desk, const char *text)
{
    const char *has_focus = focus_on(desk, text);

    for (int i = 0; i < TABS_MAX && !holds(desk, has_focus); i++)
        browser_press(desk->browser, "Tab");
    return holds(desk, has_focus);
}

/* The page is live, so the key counts only if the control is still there when it arrives. */
static bool presses(struct desk *desk, const char *text)
{
    browser_eval(desk->browser,
                 "addEventListener('keydown', key => {"
                 "  window.hasHit = %s;"
                 "  if (!hasHit) key.preventDefault(), key.stopPropagation();"
                 "}, {once: true, capture: true})",
                 focus_on(desk, text));
    browser_press(desk->browser, "Enter");
    return holds(desk, "hasHit");
}

static void choose(struct desk *desk, const char *text)
{
    WAIT_UNTIL(reaches(desk, text) && presses(desk, text));
}

/* Types into a field of a form, and sends that. */
static void enter(struct desk *desk, const char *label, const char *text)
{
    WAIT_UNTIL(reaches(desk, label));
    browser_eval(desk->browser, "document.activeElement.select()");
    browser_type(desk->browser, text);
    browser_press(desk->browser, "Enter");
}

static void photograph(struct desk *desk, const char *name)
{
    for (int is_dark = 0; is_dark < 2; is_dark++) {
        const char *theme = is_dark ? "dark" : "light";

        assert_true(
            holds(desk, scene_printf(desk->scene, "document.documentElement.dataset.theme == '%s'",
                                     theme)));
        browser_screenshot(desk->browser, scene_printf(desk->scene, "%s-%s.png", name, theme));
        browser_press(desk->browser, "t");
    }
}

/* Requests may fail, as in a takeover; scripts and the content security policy may not. */
static void assert_no_errors(struct desk *desk)
{
    skink_str rest = str_of(browser_take_problems(desk->browser)), line;

    while (str_cut(&rest, '\n', &line))
        if (strncmp(line.ptr, "network: ", strlen("network: ")) != 0)
            fail_msg(STR_FORMAT, STR_ARG(line));
}

static void the_token_opens_it_and_is_not_kept(void **state)
{
    struct desk *desk = *state;

    browser_open(desk->browser, url_of(desk, 0));
    assert_string_equal(browser_take_problems(desk->browser), "");
    enter(desk, "Token", "not-the-token-at-all");
    AWAIT_TEXT(desk->browser, "the token is wrong");
    browser_screenshot(desk->browser, "login.png");
    enter(desk, "Token", desk->cluster->token);
    AWAIT_TEXT(desk->browser, "Order fulfilment");
    AWAIT_TEXT(desk->browser, "2 of 4");
    assert_false(
        holds(desk, scene_printf(desk->scene,
                                 "JSON.stringify([localStorage, sessionStorage, document.cookie, "
                                 "location.href, performance.getEntries()]).includes('%s')",
                                 desk->cluster->token)));
    browser_screenshot(desk->browser, "overview.png");
    assert_no_errors(desk);
}

static void the_graph_names_what_holds_a_job_back(void **state)
{
    struct desk *desk = *state;

    choose(desk, "Order fulfilment");
    AWAIT_TEXT(desk->browser, "“Score risk -> Select -> Select” is busy");
    AWAIT_TEXT(desk->browser, ", and keeps “Source: Orders -> event time” waiting");
    WAIT_UNTIL(holds(
        desk, "/“Source: Payments -> event time”, subtask . of 2, holds “Match.*, 1 min .* behind/"
              ".test(document.body.innerText)"));
    WAIT_UNTIL(holds(desk, "document.querySelector('.vertex > rect.pressured[opacity^=\"0.\"]')"));
    WAIT_UNTIL(holds(
        desk, "Chart.getChart('throughput').data.datasets[0].data.filter(p => p.y > 0).length > 1"
              "&& Chart.getChart('durations').data.datasets[0].data.length > 1"));
    assert_int_equal(json_integer_value(
                         browser_eval(desk->browser, "document.querySelectorAll('.edge').length")),
                     3);
    photograph(desk, "job");
    choose(desk, "Score risk");
    AWAIT_TEXT(desk->browser, "Subtasks of Score risk");
    choose(desk, "Checkpoints");
    AWAIT_TEXT(desk->browser, "8 of 8");
    browser_screenshot(desk->browser, "checkpoints.png");
    assert_no_errors(desk);
}

/* A vertex is task(NAME, BUSY OF EACH SUBTASK, BACK PRESSURE, INPUTS), and an input from(NAME,
 * WATERMARK, IDLE). */
static const char *finding(struct desk *desk, const char *function, const char *vertices)
{
    return json_string_value(browser_eval(
        desk->browser,
        "import('./app/diagnosis.js').then(diagnosis => {"
        "const from = (id, watermark, idle) => ({id, watermark, idle, producer: 0});"
        "const task = (id, loads, pressure, ...inputs) => ({id, name: id, status: 'RUNNING', "
        "inputs,"
        "  busy: Math.max(...loads), 'back-pressured': pressure, parallelism: loads.length,"
        "  operators: [{kind: id.startsWith('timed') ? 'time' : ''}],"
        "  subtasks: loads.map((busy, subtask) => ({busy, subtask}))});"
        "return diagnosis.%s([%s]).text})",
        function, vertices));
}

static void each_kind_of_trouble_has_its_words(void **state)
{
    static const char *const cases[][3] = {
        {"findBottleneck", "task('a', [100], 0), task('b', [200], 0, from('a'))", "None: "},
        {"findBottleneck", "task('a', [990], 0), task('b', [200], 0, from('a'))",
         "“a” is busy 99% of the time, and sets the pace"},
        {"findBottleneck",
         "task('a', [10], 900), task('b', [450], 550, from('a')), task('c', [50, 990], 0, "
         "from('b'))",
         "“c” is busy 99% of the time, and keeps “b” waiting 55% of the time. Subtask 2 of 2 has "
         "most"},
        {"findBottleneck", "task('a', [10], 900), task('b', [5], 0, from('a'))",
         "“a” waits 90% of the time, though"},
        {"findWatermarkHolder", "task('a', [0], 0), task('b', [0], 0, from('a', null))",
         "does not use event time"},
        {"findWatermarkHolder",
         "task('timed', [0], 0), task('rules', [0], 0), task('map', [0], 0, from('rules', null)),"
         "task('join', [0], 0, from('timed', 5), from('map', null))",
         "“rules” has sent no watermark, so event time stands still in “join”"},
        {"findWatermarkHolder",
         "task('timed 1', [0], 0), task('timed 2', [0], 0),"
         "task('join', [0], 0, from('timed 1', 0, true), from('timed 2', 60000))",
         "“timed 2” holds “join” at 1970-01-01 00:01:00Z."},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(finding(*state, cases[i][0], cases[i][1]), cases[i][2]);
}

static void a_crash_shows_its_operator_and_backtrace(void **state)
{
    struct desk *desk = *state;

    scene_write(desk->scene, "crash", "");
    choose(desk, "Failures");
    AWAIT_TEXT(desk->browser, "Operator\nScore risk");
    assert_true(holds(desk, "document.querySelector('.failure pre').textContent.includes('.so(')"));
    browser_screenshot(desk->browser, "failures.png");
    assert_no_errors(desk);
}

static void what_a_job_says_stays_text(void **state)
{
    struct desk *desk = *state;
    struct browser *browser = desk->browser;
    const char *has_markup = "document.querySelector('main img, main b')";
    const char *job_id =
        job_id_of(desk->scene, SKINK(desk->cluster, "run", "-d", shop(desk->scene), "--name",
                                     MARKUP, "--fail", scene_write(desk->scene, "fail", "")));

    browser_press(browser, "3");
    AWAIT_TEXT(browser, "3 of 4");
    AWAIT_TEXT(browser, "MiB");
    browser_screenshot(browser, "taskmanagers.png");
    choose(desk, MARKUP);
    AWAIT_TEXT(browser, "Match -> Sink: " MARKUP);
    assert_false(holds(desk, has_markup));
    choose(desk, "Failures");
    AWAIT_TEXT(browser, "cannot score " MARKUP);
    assert_false(holds(desk, has_markup));

    choose(desk, "Cancel");
    choose(desk, "Cancel job");
    WAIT_UNTIL(job_is(desk->cluster, job_id, "CANCELED") &&
               !holds(desk, "document.querySelector('dialog')"));
    browser_press(browser, "4");
    AWAIT_TEXT(browser, "(" MARKUP ") is accepted");
    AWAIT_TEXT(browser, "cannot score " MARKUP);
    assert_false(holds(desk, has_markup));
    browser_screenshot(browser, "logs.png");
    browser_press(browser, "/");
    browser_type(browser, "is accepted");
    WAIT_UNTIL(!browser_shows(browser, "cannot score"));
    AWAIT_TEXT(browser, "(Order fulfilment) is accepted");
    assert_no_errors(desk);
}

/* The page knows the JobManager's address, and the browser is logged in there. */
static void a_page_of_another_origin_cannot_act(void **state)
{
    struct desk *desk = *state;
    const char *job = scene_printf(desk->scene, "%sjobs/%s", url_of(desk, 0), desk->job_id);

    browser_open(desk->browser, url_of(desk, 1));
    AWAIT_TEXT(desk->browser, "Log in");
    assert_string_equal(json_string_value(browser_eval(
                            desk->browser,
                            "Promise.allSettled([fetch('%1$s', {credentials: 'include'}),"
                            "fetch('%1$s', {method: 'PATCH', credentials: 'include'}),"
                            "fetch('%1$s/stop', {method: 'POST', mode: 'no-cors', credentials: "
                            "'include', body: '{}'})])"
                            ".then(all => all.map(one => one.value?.type ?? one.status).join())",
                            job)),
                        "rejected,rejected,opaque");
    WAIT_UNTIL(strstr(browser_take_problems(desk->browser), "status of 401") != NULL);
    browser_open(desk->browser, url_of(desk, 0));
    AWAIT_TEXT(desk->browser, "RUNNING");
    browser_take_problems(desk->browser);
}

static void it_outlives_the_jobmanager_that_served_it(void **state)
{
    struct desk *desk = *state;

    browser_press(desk->browser, "2");
    AWAIT_TEXT(desk->browser, "Standby, next to lead");
    process_kill(&desk->cluster->jobmanagers[0]->process);
    AWAIT_TEXT(desk->browser, "stopped answering");
    AWAIT_TEXT(desk->browser, "No standby");
    AWAIT_TEXT(desk->browser, scene_printf(desk->scene, ":%u → 127.0.0.1:%u",
                                           desk->cluster->jobmanagers[0]->port.number,
                                           desk->cluster->jobmanagers[1]->port.number));
    photograph(desk, "takeover");
    assert_no_errors(desk);
}

static void await_done(struct desk *desk, const char *text)
{
    AWAIT_TEXT(desk->browser, text);
    choose(desk, "Close");
    WAIT_UNTIL(!holds(desk, "document.querySelector('dialog')"));
}

static void a_job_is_saved_rescaled_and_stopped(void **state)
{
    struct desk *desk = *state;
    const char *folder = scene_path(desk->scene, "savepoints");

    browser_press(desk->browser, "1");
    choose(desk, "Order fulfilment");
    choose(desk, "Savepoint");
    enter(desk, "Folder", "relative");
    AWAIT_TEXT(desk->browser, "That did not work");
    enter(desk, "Folder", folder);
    AWAIT_TEXT(desk->browser, "The savepoint is at");
    browser_screenshot(desk->browser, "savepoint.png");
    await_done(desk, folder);

    choose(desk, "Rescale");
    enter(desk, "Parallelism", "3");
    await_done(desk, "The parallelism is now 3.");
    AWAIT_TEXT(desk->browser, "× 3");
    WAIT_UNTIL(job_is(desk->cluster, desk->job_id, "RUNNING"));

    choose(desk, "Stop");
    enter(desk, "Folder", folder);
    await_done(desk, "The job has stopped.");
    AWAIT_TEXT(desk->browser, "Ran for");
    assert_no_errors(desk);
}

static void a_job_is_uploaded_and_run(void **state)
{
    struct desk *desk = *state;
    struct browser *browser = desk->browser;
    json_t *input;

    browser_press(browser, "5");
    choose(desk, "Upload");
    WAIT_UNTIL(reaches(desk, "Shared object"));
    input = browser_call(browser, "Runtime.evaluate",
                         json_pack("{ss}", "expression", "document.activeElement"));
    assert_non_null(
        browser_call(browser, "DOM.setFileInputFiles",
                     json_pack("{sss[s]}", "objectId",
                               json_text_at(json_object_get(input, "result"), "objectId"), "files",
                               shop(desk->scene))));
    choose(desk, "Upload");
    choose(desk, "Run");
    enter(desk, "Arguments", "--name 'Two words'");
    AWAIT_TEXT(browser, "Match -> Sink: Two words");
    assert_no_errors(desk);
}

static void logging_out_leaves_nothing_behind(void **state)
{
    struct desk *desk = *state;

    choose(desk, "Log out");
    AWAIT_TEXT(desk->browser, "Log in");
    assert_true(holds(desk, "localStorage.length == 0"));
    assert_no_errors(desk);
}

static void a_local_run_prints_a_link_that_only_watches(void **state)
{
    struct desk *desk = *state;
    struct scene *scene = desk->scene;
    const char *moved = scene_path(scene, "moved"), *link;
    struct command *run;

    assert_status(RUN(scene, "cp", "-a", scene_installed(scene, "."), moved), 0);
    run = scene_start(scene, NULL,
                      WORDS(scene_printf(scene, "%s/bin/skink", moved), "run", "-t", "local",
                            shop(scene), "--name", "At home"));
    job_id_of(scene, run);
    link = strstr(scene_read(scene, run->err_path), "http://");
    assert_non_null(link);
    browser_open(desk->browser, scene_printf(scene, "%.*s", (int)strcspn(link, " \n"), link));
    choose(desk, "At home");
    AWAIT_TEXT(desk->browser, "Match -> Sink: At home");
    assert_false(holds(desk, "location.href.includes('pass')"));
    assert_int_equal(
        json_integer_value(browser_eval(
            desk->browser,
            "import('./app/api.js').then(api => api.call('PATCH', location.hash.slice(2)))"
            ".catch(error => error.status)")),
        403);

    choose(desk, "Cancel");
    link = strstr(link, "is in ") + strlen("is in ");
    enter(desk, "Token",
          scene_read(scene, scene_printf(scene, "%.*s", (int)strcspn(link, ")\n"), link)));
    assert_int_not_equal(scene_finish(scene, run)->status, 0);
    AWAIT_TEXT(desk->browser, "Not live");
    AWAIT_TEXT(desk->browser, "Match -> Sink: At home");
    assert_no_errors(desk);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_token_opens_it_and_is_not_kept),
        cmocka_unit_test(the_graph_names_what_holds_a_job_back),
        cmocka_unit_test(each_kind_of_trouble_has_its_words),
        cmocka_unit_test(a_crash_shows_its_operator_and_backtrace),
        cmocka_unit_test(what_a_job_says_stays_text),
        cmocka_unit_test(a_page_of_another_origin_cannot_act),
        cmocka_unit_test(it_outlives_the_jobmanager_that_served_it),
        cmocka_unit_test(a_job_is_saved_rescaled_and_stopped),
        cmocka_unit_test(a_job_is_uploaded_and_run),
        cmocka_unit_test(logging_out_leaves_nothing_behind),
        cmocka_unit_test(a_local_run_prints_a_link_that_only_watches),
    };

    return cmocka_run_group_tests(tests, open_desk, close_desk);
}
