/* `skink drill` on its own sandbox. */
#include <unistd.h>

#include "drill/faults.h"
#include "tests/support/scene.h"

enum { DRILL_TIMEOUT_MS = 400000 };

static struct command *run_drill(struct scene *scene, const char *const *words)
{
    struct command *drill =
        scene_start(scene, WORDS(scene_printf(scene, "TMPDIR=%s", scene->folder)), words);

    process_wait(&drill->process, DRILL_TIMEOUT_MS);
    return scene_finish(scene, drill);
}

#define DRILL(scene, ...) \
    run_drill(scene, WORDS(scene_installed(scene, "bin/skink"), "drill", __VA_ARGS__))

static void free_json(void *json)
{
    json_decref(json);
}

static json_t *parse(struct scene *scene, const char *text)
{
    json_t *json = json_loads(text, 0, NULL);

    assert_non_null(json);
    scene_defer(scene, free_json, json);
    return json;
}

static bool has_event(const json_t *fault, const char *name)
{
    const json_t *event;
    size_t i;

    json_array_foreach (json_object_get(fault, "timeline"), i, event)
        if (strcmp(json_text_at(event, "event"), name) == 0)
            return true;
    return false;
}

/* The first line ends with it. */
static const char *sandbox_folder(struct scene *scene, const char *said)
{
    const char *folder = strchr(said, '/');

    assert_non_null(folder);
    return scene_printf(scene, "%.*s", (int)strcspn(folder, "\n"), folder);
}

static void a_cluster_survives_every_fault(void **state)
{
    struct scene *scene = *state;
    struct command *drill = DRILL(scene, "--json", "report.json", "--junit", "report.xml");
    const json_t *report, *fault;
    size_t i;

    assert_status(drill, 0);
    assert_contains(drill->out, "PASSED: 17 of 17 faults survived, 0 of ");
    assert_int_not_equal(access(sandbox_folder(scene, drill->out), F_OK), 0);
    assert_contains(scene_read(scene, scene_path(scene, "report.xml")),
                    "tests=\"23\" failures=\"0\"");

    report = parse(scene, scene_read(scene, scene_path(scene, "report.json")));
    assert_string_equal(json_text_at(report, "verdict"), "passed");
    assert_true(json_integer_at(json_object_get(report, "records"), "committed") > 0);
    assert_int_equal(json_array_size(json_object_get(report, "faults")), FAULT_COUNT);
    json_array_foreach (json_object_get(report, "faults"), i, fault) {
        assert_string_equal(json_text_at(fault, "name"), faults[i].name);
        assert_true(has_event(fault, "fault") && has_event(fault, "first commit"));
        assert_int_equal(has_event(fault, "takeover"),
                         (faults[i].hits & (HITS_LEADER | HITS_ALL)) != 0);
        assert_int_equal(json_integer_at(fault, "restarts") > 0,
                         (faults[i].hits & HITS_TASKS) != 0);
    }
}

static void a_random_drill_misses_a_limit_that_is_too_tight(void **state)
{
    struct scene *scene = *state;
    struct command *drill =
        DRILL(scene, "--random", "3s", "--seed", "7", "--faults", "kill-worker,stop-leader",
              "--max-recovery", "1ms", "--json", "-");
    const json_t *report = parse(scene, drill->out);
    const json_t *first = json_array_get(json_object_get(report, "faults"), 0);

    assert_status(drill, 1);
    assert_string_equal(json_text_at(report, "verdict"), "failed");
    assert_int_equal(json_integer_at(report, "seed"), 7);
    assert_contains(json_text_at(first, "detail"), "over the limit");
    assert_contains(drill->err, "ok    exactly once");
    assert_true(
        file_contains(scene_printf(scene, "%s/jobmanager-1.log", sandbox_folder(scene, drill->err)),
                      "ZooKeeper"));
}

static void bad_usage_is_refused_before_anything_starts(void **state)
{
    static const char *const cases[][3] = {
        {"--faults", "kill-leader,flood", "unknown fault \"flood\""},
        {"--random", "soon", "--random"},
        {"--seed", "-1", "the seed \"-1\""},
        {"--via", "env", "need --live"},
        {"--json", "no/such/folder", "cannot write report \"no/such/folder\""},
        {"--keep", "--junit", "\"--junit\" needs a value"},
        {"--keep", "--brutal", "unknown option \"--brutal\""},
        {"--keep", "now", "unexpected argument \"now\""},
        {"--live", "--yes", "not highly available"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct command *drill = DRILL(*state, cases[i][0], cases[i][1]);

        assert_status(drill, 2);
        assert_contains(drill->err, cases[i][2]);
        assert_string_equal(drill->out, "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(bad_usage_is_refused_before_anything_starts),
        SCENE_TEST(a_random_drill_misses_a_limit_that_is_too_tight),
        SCENE_TEST(a_cluster_survives_every_fault),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
