/* What the program says before any job runs: help, bad arguments, and nobody to talk to. */
#include "tests/cli/probing.h"

/* Well under rest.connection-timeout, which is for a cluster that may be there. */
enum { QUICK_MS = 10000 };

static void help_and_version_go_to_stdout(void **state)
{
    struct command *command = ALONE(*state, "--help");

    assert_status(command, 0);
    assert_contains(command->out, "cluster step-down");
    assert_null(strstr(command->out, "worker"));
    command = ALONE(*state, "run", "-h");
    assert_status(command, 0);
    assert_contains(command->out, "-p, --parallelism N");
    assert_string_equal(ALONE(*state, "--version")->out, PACKAGE_STRING "\n");
}

static void bad_usage_is_named(void **state)
{
    const struct {
        const char *const *words;
        const char *message;
    } cases[] = {
        {(const char *const[]){NULL}, "Usage: skink VERB"},
        {WORDS("frobnicate"), "unknown verb \"frobnicate\""},
        {WORDS("cluster"), "needs a second word"},
        {WORDS("cluster", "dance"), "unknown verb \"cluster dance\""},
        {WORDS("run"), "needs a JOB.so"},
        {WORDS("run", "-x", "path", "job.so"), "unknown option \"-x\""},
        {WORDS("run", "-s", "", "job.so"), "option \"-s\" has an empty value"},
        {WORDS("savepoint", "7"), "is not a job id"},
        {WORDS("run", "-p"), "option \"-p\" needs a value"},
        {WORDS("run", "-p", "0", "job.so"), "option \"-p\""},
        {WORDS("run", "--target=mars", "job.so"), "\"mars\""},
        {WORDS("run", "-t", "local", "-d", "job.so"), "\"-d\" needs a cluster"},
        {WORDS("run", "-t", "local", "-m", "127.0.0.1:1", "job.so"), "the target is local"},
        {WORDS("run", "-Dparallelism.default=many", "job.so"), "\"many\""},
        {WORDS("list", "everything"), "unexpected argument \"everything\""},
        {WORDS("cancel", "../config"), "\"../config\" is not a job id"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct command *command = scene_finish(*state, start_alone(*state, cases[i].words));

        assert_status(command, 2);
        assert_contains(command->err, cases[i].message);
        assert_string_equal(command->out, "");
    }
}

static void a_bad_config_value_stops_the_start_with_file_and_line(void **state)
{
    struct scene *scene = *state;
    static const char *const verbs[] = {"jobmanager", "taskmanager", "list"};

    scene_write(
        scene, "conf/config.yaml",
        scene_printf(scene, "rest.port: %u\nheartbeat:\n  timeout: soon\n", scene_port(scene)));

    for (size_t i = 0; i < COUNT_OF(verbs); i++) {
        struct command *command =
            scene_finish(scene, scene_start(scene, WORDS("SKINK_CONF_DIR=conf"),
                                            WORDS(scene_installed(scene, "bin/skink"), verbs[i])));

        assert_status(command, 2);
        assert_contains(command->err, "conf/config.yaml:3");
        assert_contains(command->err, "heartbeat.timeout");
        assert_contains(command->err, "\"soon\"");
    }
}

static void a_file_that_is_no_job_is_refused_by_name_and_cause(void **state)
{
    struct scene *scene = *state;
    const char *cases[][2] = {
        {scene_path(scene, "absent.so"), "No such file"},
        {scene_write(scene, "notes.txt", "To be, or not to be\n"), "shared object"},
        {scene_write(scene, "empty.so", ""), "shared object"},
        {test_job(scene, "no_job"), "job"},
        {test_job(scene, "other_abi"), "ABI"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct command *command = ALONE(scene, "run", "-t", "local", cases[i][0]);

        assert_status(command, 1);
        assert_contains(command->err, cases[i][0]);
        assert_contains(command->err, cases[i][1]);
    }
}

static void no_cluster_is_a_quick_error_that_names_the_local_target(void **state)
{
    struct scene *scene = *state;
    uint16_t port = scene_port(scene);
    const char *address = scene_printf(scene, "127.0.0.1:%u", port);
    int64_t began_ns = clock_monotonic_ns();
    struct command *command = ALONE(scene, "run", "-Drest.address=127.0.0.1",
                                    scene_printf(scene, "-Drest.port=%u", port), word_count(scene));

    assert_status(command, 1);
    assert_contains(command->err, "no cluster answers");
    assert_contains(command->err, address);
    assert_contains(command->err, "-t local");
    assert_status(ALONE(scene, "list", "-m", address), 1);
    command = ALONE(scene, "cluster", "status", "--json", "-m", address);
    assert_status(command, 2);
    assert_contains(command->out, "\"health\": \"down\"");
    assert_true(elapsed_ms(began_ns) < QUICK_MS);
}

static void no_zookeeper_is_a_quick_error_that_names_it(void **state)
{
    struct scene *scene = *state;
    const char *quorum = scene_printf(scene, "127.0.0.1:%u", scene_port(scene));
    int64_t began_ns = clock_monotonic_ns();
    struct command *command = ALONE(
        scene, "run", "-Dhigh-availability.type=zookeeper", "-D",
        scene_printf(scene, "high-availability.zookeeper.quorum=%s", quorum), "-D",
        scene_printf(scene, "high-availability.storageDir=%s", scene->folder), word_count(scene));

    assert_status(command, 1);
    assert_contains(command->err, scene_printf(scene, "leader: ZooKeeper at %s does not", quorum));
    assert_contains(command->err, "-t local");
    assert_null(strstr(command->err, "start-cluster.sh"));
    assert_true(elapsed_ms(began_ns) < QUICK_MS);
}

static void a_copy_of_the_installation_runs_with_no_variable_set(void **state)
{
    struct scene *scene = *state;
    struct command *command;

    assert_status(RUN(scene, "cp", "-a", scene_installed(scene, "."), "moved"), 0);
    assert_contains(RUN(scene, "ldd", "moved/bin/skink")->out, "/moved/");
    command = RUN(scene, "env", "-i", "moved/bin/skink", "run", "-t", "local", "WordCount.so");
    assert_status(command, 0);
    assert_contains(command->err, "/moved/lib/skink/examples/WordCount.so");
    assert_contains(command->out, "(question,1)\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(help_and_version_go_to_stdout),
        SCENE_TEST(bad_usage_is_named),
        SCENE_TEST(a_bad_config_value_stops_the_start_with_file_and_line),
        SCENE_TEST(a_file_that_is_no_job_is_refused_by_name_and_cause),
        SCENE_TEST(no_cluster_is_a_quick_error_that_names_the_local_target),
        SCENE_TEST(no_zookeeper_is_a_quick_error_that_names_it),
        SCENE_TEST(a_copy_of_the_installation_runs_with_no_variable_set),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
