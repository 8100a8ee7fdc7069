/* What a person at a terminal gets: completion, help and the progress line. */
#include "tests/cli/probing.h"

static const char *completions(struct scene *scene, const char *line)
{
    static const char script[] = ". \"$1\"; COMP_LINE=$3; COMP_POINT=${#3}; _skink \"$2\"; "
                                 "echo \"${COMPREPLY[*]}\"";

    return RUN(scene, "bash", "-c", script, "-",
               scene_installed(scene, "share/bash-completion/completions/skink"),
               scene_installed(scene, "bin/skink"), line)
        ->out;
}

static void bash_completes_verbs_flags_and_settings(void **state)
{
    static const char *const cases[][2] = {
        {"skink ru", "run run-application\n"},
        {"skink clu", "cluster\n"},
        {"skink wor", "\n"},
        {"skink cluster st", "status step-down\n"},
        {"skink list --js", "--json\n"},
        {"skink run -t local-", "local-per-job local-application\n"},
        {"skink run -Dparallelism.d", "-Dparallelism.default=\n"},
        {"skink run -Dhigh-availability.type=z", "zookeeper\n"},
        {"skink run job.so --de", "\n"},
        {"skink run ", "\n"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(completions(*state, cases[i][0]), cases[i][1]);
}

static void every_verb_has_an_example_and_is_in_the_manual(void **state)
{
    struct scene *scene = *state;
    const char *manual;
    skink_str rest = str_of(ALONE(scene, "--help")->out), line;
    size_t count = 0;

    manual =
        RUN(scene, "sed", "s/\\\\-/-/g", scene_installed(scene, "share/man/man1/skink.1"))->out;
    while (str_cut(&rest, '\n', &line)) {
        const char *verb;

        if (line.len < 3 || line.ptr[0] != ' ')
            continue;
        verb = scene_printf(scene, "%.*s", (int)(strstr(line.ptr + 2, "  ") - line.ptr) - 2,
                            line.ptr + 2);
        assert_contains(RUN(scene, "sh", "-c", "exec \"$0\" $1 --help",
                            scene_installed(scene, "bin/skink"), verb)
                            ->out,
                        scene_printf(scene, "\n  skink %s", verb));
        assert_contains(manual, scene_printf(scene, "skink %s", verb));
        count++;
    }
    assert_true(count > 15);
}

static void a_terminal_shows_progress(void **state)
{
    struct scene *scene = *state;
    const char *line = scene_printf(
        scene,
        "exec '%s' run -t local -Dexecution.checkpointing.interval=100ms '%s' --count 20000 "
        "--until end --output out",
        scene_installed(scene, "bin/skink"), test_job(scene, "probe"));
    struct command *run = scene_start(scene, WORDS("TERM=xterm", "SHELL=/bin/sh"),
                                      WORDS("script", "-qfec", line, "/dev/null"));

    WAIT_UNTIL(file_contains(run->out_path, "k records") &&
               file_contains(run->out_path, "/s  checkpoint "));
    scene_write(scene, "end", "");
    assert_status(scene_finish(scene, run), 0);
    assert_contains(run->out, "\r\033[KProgram execution finished");
    assert_null(strchr(run->out, '%'));
}

static void a_bounded_input_shows_its_percentage(void **state)
{
    struct scene *scene = *state;
    const char *line = scene_printf(scene, "exec '%s' run -t local -c halfway '%s'",
                                    scene_installed(scene, "bin/skink"),
                                    scene_built(scene, "tests/deploy/jobs/.libs/steps.so"));
    struct command *run = scene_start(scene, WORDS("TERM=xterm", "SHELL=/bin/sh"),
                                      WORDS("script", "-qfec", line, "/dev/null"));

    WAIT_UNTIL(file_contains(run->out_path, "RUNNING  50%  "));
    scene_write(scene, "end", "");
    assert_status(scene_finish(scene, run), 0);
}

/* The keys that Flink's distributions set, in each of the two formats. */
static void a_config_of_flinks_starts_a_cluster(void **state)
{
    static const char *const files[][2] = {
        {"new/config.yaml",
         "env:\n  java:\n    opts:\n      all: --add-opens=java.base/java.lang=ALL-UNNAMED\n"
         "jobmanager:\n  bind-host: localhost\n  rpc:\n    address: localhost\n    port: 6123\n"
         "  memory:\n    process:\n      size: 1600m\n  execution:\n    failover-strategy: region\n"
         "taskmanager:\n  bind-host: localhost\n  host: localhost\n  numberOfTaskSlots: 1\n"
         "  memory:\n    process:\n      size: 1728m\nparallelism:\n  default: 1\n"
         "rest:\n  address: localhost\n  bind-address: localhost\n"},
        {"old/flink-conf.yaml", "jobmanager.rpc.address: localhost\njobmanager.rpc.port: 6123\n"
                                "jobmanager.heap.size: 1024m\ntaskmanager.heap.size: 1024m\n"
                                "taskmanager.numberOfTaskSlots: 1\nparallelism.default: 1\n"
                                "jobmanager.execution.failover-strategy: region\n"}};
    struct scene *scene = *state;

    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct command *run;

        scene_write(scene, files[i][0], files[i][1]);
        run = scene_finish(
            scene,
            scene_start(scene, WORDS(scene_printf(scene, "SKINK_CONF_DIR=%.3s", files[i][0])),
                        WORDS(scene_installed(scene, "bin/skink"), "standalone-job",
                              "-Dresourcemanager.driver=local", "-Drest.port=0",
                              "-Djobmanager.rpc.port=0", word_count(scene))));
        assert_status(run, 0);
        assert_contains(run->out, "(be,");
        assert_null(strstr(run->err, "unknown option"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(bash_completes_verbs_flags_and_settings),
        SCENE_TEST(every_verb_has_an_example_and_is_in_the_manual),
        SCENE_TEST(a_terminal_shows_progress),
        SCENE_TEST(a_bounded_input_shows_its_percentage),
        SCENE_TEST(a_config_of_flinks_starts_a_cluster),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
