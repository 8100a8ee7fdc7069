/* What a line of the log looks like, and what it never holds. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/redact.h"
#include "base/transcript.h"
#include "tests/cli/probing.h"

#define JOB "0123456789abcdef0123456789abcdef"

/* Returns the descriptor that `captured` puts back. */
static int capture_stderr(struct scene *scene, enum log_format format, bool to_journal)
{
    const char *path = scene_write(scene, "stderr", "");
    int before = dup(STDERR_FILENO), file = open(path, O_WRONLY | O_CLOEXEC);
    struct stat status;

    assert_int_equal(fstat(file, &status), 0);
    setenv("JOURNAL_STREAM",
           scene_printf(scene, "%ju:%ju", (uintmax_t)status.st_dev,
                        (uintmax_t)status.st_ino + !to_journal),
           1);
    dup2(file, STDERR_FILENO);
    log_set_format(format);
    close(file);
    return before;
}

static const char *captured(struct scene *scene, int before)
{
    dup2(before, STDERR_FILENO);
    close(before);
    unsetenv("JOURNAL_STREAM");
    log_set_format(LOG_FORMAT_TEXT);
    return scene_read(scene, scene_path(scene, "stderr"));
}

/* What a warning from a task's thread puts on stderr. */
static const char *warning_of_task(struct scene *scene, enum log_format format, bool to_journal)
{
    int before = capture_stderr(scene, format, to_journal);

    log_enter_task(JOB, "Map\n\"x\" (1/2)");
    log_warn("bad \xff\nbyte");
    log_enter_task(NULL, NULL);
    return captured(scene, before);
}

static void a_tasks_line_names_its_job_and_task(void **state)
{
    const size_t stamp = strlen("2027-01-01T00:00:00.000Z");

    assert_string_equal(warning_of_task(*state, LOG_FORMAT_TEXT, false) + stamp,
                        " WARN  job " JOB ", task \"Map \"x\" (1/2)\": bad \xff byte\n");
    assert_string_equal(warning_of_task(*state, LOG_FORMAT_TEXT, true),
                        "<4>job " JOB ", task \"Map \"x\" (1/2)\": bad \xff byte\n");
    assert_string_equal(
        warning_of_task(*state, LOG_FORMAT_JSON, false) + strlen("{\"time\":\"") + stamp,
        "\",\"level\":\"WARN\",\"job\":\"" JOB "\",\"task\":\"Map\\n\\\"x\\\" (1/2)\","
        "\"message\":\"bad ? byte\"}\n");
}

static void a_childs_lines_reach_the_journal_with_their_priority(void **state)
{
    static const char lines[] = "2027-01-01T00:00:00.000Z ERROR one\nits own\n"
                                "{\"time\":\"2027-01-01T00:00:00.000Z\",\"level\":\"DEBUG\"}\nhalf";
    int before = capture_stderr(*state, LOG_FORMAT_TEXT, true);
    struct relay *relay = relay_new(TRANSCRIPT_STDERR, &(struct error){0});
    ssize_t size = write(relay_fd(relay), lines, strlen(lines));

    relay_free(relay);
    assert_string_equal(captured(*state, before),
                        "<3>one\nits own\n"
                        "<7>{\"time\":\"2027-01-01T00:00:00.000Z\",\"level\":\"DEBUG\"}\nhalf");
    assert_int_equal(size, strlen(lines));
}

static void secrets_are_found_by_value_and_by_place(void **state)
{
    static const char *const cases[][2] = {
        {"a remembered-value, a remembered-value-too", "a ******, a ******"},
        {"cannot reach \"mysql://ann:p@ss:w@db:3306/x\"",
         "cannot reach \"mysql://ann:******@db:3306/x\""},
        {"http://h/?user=ann&Password=hunter2&x=1", "http://h/?user=ann&Password=******&x=1"},
        {"-Ds3.secret-key=abc next", "-Ds3.secret-key=****** next"},
        {"required password=\"two words\";", "required password=******;"},
        {"rest.token-file=/etc/token http://db:3306/a@b key=7",
         "rest.token-file=/etc/token http://db:3306/a@b key=7"},
        {"", ""},
    };

    (void)state;
    redact_remember("remembered-value");
    redact_remember("remembered-value-too");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *clean = redact(cases[i][0]);

        assert_string_equal(clean, cases[i][1]);
        free(clean);
    }
}

/* Returns how many of its events are of the job. */
static size_t assert_json_lines(const char *log, const char *job_id)
{
    skink_str rest = str_of(log), line;
    size_t count = 0;

    while (str_cut(&rest, '\n', &line)) {
        json_t *event = json_loadb(line.ptr, line.len, 0, NULL);

        if (json_text_at(event, "level")[0] == '\0' || json_text_at(event, "time")[0] == '\0')
            fail_msg("not an event: " STR_FORMAT, STR_ARG(line));
        count += strcmp(json_text_at(event, "job"), job_id) == 0;
        json_decref(event);
    }
    return count;
}

static void daemons_log_json_and_no_secret_even_at_the_debug_level(void **state)
{
    struct scene *scene = *state;
    const char *const *lines =
        WORDS("env.log.level: debug", "env.log.format: json", "my.db.password: hunter2");
    struct cluster *cluster = cluster_start(scene, &(struct cluster_plan){0, 1, 1, lines});
    const char *secret =
        scene_read(scene, scene_printf(scene, "%s/secret", cluster->sandbox->folder));
    const char *name = scene_printf(scene, "%.64s db://ann:hunter2@host\nforged", secret);
    const char *logs[] = {cluster->jobmanagers[0]->log, cluster->taskmanagers[0]->log};
    const char *job_id = job_id_of(
        scene, SKINK(cluster, "run", "-d", scene_built(scene, "tests/web/jobs/.libs/shop.so"),
                     "--name", name, "--fail", scene_write(scene, "fail", "")));

    WAIT_UNTIL(file_contains(logs[0], "cannot score ****** db://ann:******@host forged"));
    assert_status(SKINK(cluster, "cancel", job_id), 0);
    process_kill(&cluster->taskmanagers[0]->process);
    process_kill(&cluster->jobmanagers[0]->process);
    for (size_t i = 0; i < COUNT_OF(logs); i++) {
        const char *log = scene_read(scene, logs[i]);

        assert_true(assert_json_lines(log, job_id) > 0);
        assert_contains(log, "unknown option \\\"my.db.password\\\"");
        assert_null(strstr(log, "hunter2"));
        assert_null(strstr(log, cluster->token));
        assert_null(strstr(log, scene_printf(scene, "%.32s", secret)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_tasks_line_names_its_job_and_task),
        SCENE_TEST(a_childs_lines_reach_the_journal_with_their_priority),
        SCENE_TEST(secrets_are_found_by_value_and_by_place),
        SCENE_TEST(daemons_log_json_and_no_secret_even_at_the_debug_level),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
