/*
 * The page of limits, and the refusals that a user meets first. Each of the others is tested beside
 * the code that enforces it.
 */
#include "base/limits.h"
#include "config/option.h"
#include "tests/cli/probing.h"
#include "tests/hardening/gauges.h"

/* ---- The page ---- */

static const char *with_commas(struct scene *scene, size_t number)
{
    return number < 1000
               ? scene_printf(scene, "%zu", number)
               : scene_printf(scene, "%s,%03zu", with_commas(scene, number / 1000), number % 1000);
}

/* `value` is the rest of a line of the header. */
static const char *as_shown(struct scene *scene, const char *name, const char *value)
{
    char *unit;
    size_t number = strtoul(value + strcspn(value, "0123456789"), &unit, 10);

    if (strncmp(unit, " * MIB)", strlen(" * MIB)")) == 0)
        return number % 1024 == 0 ? scene_printf(scene, "%zu GiB", number / 1024)
                                  : scene_printf(scene, "%zu MiB", number);
    if (strncmp(unit, " * KIB)", strlen(" * KIB)")) == 0)
        return scene_printf(scene, "%zu KiB", number);
    if (strcmp(strrchr(name, '_'), "_MS") == 0)
        return scene_printf(scene, "%zu s", number / 1000);
    return scene_printf(scene, "%s%s", with_commas(scene, number),
                        strcmp(strrchr(name, '_'), "_BYTES") == 0 ? " bytes" : "");
}

static skink_str lines_of(struct scene *scene, const char *pattern, const char *file)
{
    return str_trim(str_of(RUN(scene, "grep", "-E", pattern, scene_source(scene, file))->out));
}

static void assert_row(struct scene *scene, const char *name, const char *value)
{
    const skink_str row = lines_of(scene, scene_printf(scene, "`%s` \\|$", name), "docs/limits.md");

    if (row.len == 0)
        fail_msg("docs/limits.md has no row for %s", name);
    assert_contains(row.ptr, scene_printf(scene, "| %s |", value));
}

static void the_page_has_each_limit_of_the_header_and_no_other(void **state)
{
    skink_str rest = lines_of(*state, "^(#define|enum \\{| +) ?LIMIT_", "src/base/limits.h"), line;
    size_t limits = 0, rows = 0;

    for (; str_cut(&rest, '\n', &line); limits++) {
        const char *start = strstr(line.ptr, "LIMIT_");
        const char *name = scene_printf(*state, "%.*s", (int)strcspn(start, " "), start);

        assert_row(*state, name, as_shown(*state, name, start + strlen(name)));
    }
    for (rest = lines_of(*state, "`LIMIT_", "docs/limits.md"); str_cut(&rest, '\n', &line);)
        rows++;
    assert_true(limits > 0);
    assert_int_equal(rows, limits);
    assert_string_equal(
        RUN(*state, "grep", "-rlE", "#define LIMIT_|\\<LIMIT_[A-Z_]* = ", "--include=*.[ch]",
            "--exclude=limits.h", scene_source(*state, "src"), scene_source(*state, "ha"))
            ->out,
        "");
}

static void the_page_has_the_defaults_of_those_that_can_be_set(void **state)
{
    static const char *const keys[] = {"rest.server.max-content-length",
                                       "rest.server.max-buffered-size",
                                       "rest.server.max-connections", "rest.idleness-timeout"};

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        assert_row(*state, keys[i], option_find(keys[i])->initial);
}

/* ---- Refusals ---- */

enum { CPU_CAP_S = 30, MEMORY_CAP_MIB = 400 };

struct excess {
    const char *preparation; /* for the shell */
    const char *words;       /* after `skink` */
    const char *refusal;
};

/* Under those caps, with a conf folder of its own. */
static void assert_refused(struct scene *scene, const struct excess *excess, int memory_mib)
{
    const char *memory =
        MEMORY_IS_MEASURABLE ? scene_printf(scene, "%d", memory_mib * 1024) : "unlimited";
    struct command *command =
        RUN(scene, "bash", "-ec",
            scene_printf(
                scene,
                "cd \"$(mktemp -dp .)\"; umask 077; : >config.yaml; %s; export SKINK_CONF_DIR=$PWD;"
                "ulimit -t %d -d %s; exec \"$0\" %s",
                excess->preparation, CPU_CAP_S, memory, excess->words),
            scene_installed(scene, "bin/skink"),
            scene_built(scene, "tests/hardening/jobs/.libs/excess.so"));

    assert_contains(command->err, excess->refusal);
    assert_in_range(command->status, 1, 2);
}

#define WORD_COUNT "run -t local WordCount.so"
#define EXCESS     "run -t local \"$1\" --of "

static void files_past_a_limit_are_refused_unread(void **state)
{
    static const struct excess cases[] = {
        {"truncate -s 9G config.yaml", WORD_COUNT, "the limit is 1048576"},
        {"yes [ | head -n 400000 | (echo -n 'a: '; tr -d '\\n') >config.yaml", WORD_COUNT,
         "the limit is 32"},
        {"seq -f '&a%g a: 1' 300 | sed 's/\\(.*\\) a: /a: \\1 /' >config.yaml", WORD_COUNT,
         "the limit is 256"},
        {"printf 'a: %070000d' 1 >config.yaml", WORD_COUNT, "the limit is 65536"},
        {"truncate -s 9G secret", "taskmanager -Dsecurity.secret-file=secret", "the limit is 4096"},
        {"truncate -s 9G job.so", "run -t local ./job.so", "the limit is 268435456"},
        {"truncate -s 9G _metadata", "state list .", "the limit is 1073741824"},
        {"mkdir -p $(seq -s/ 40)", WORD_COUNT " --input 1", "more than 32 folders deep"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(*state, &cases[i], MEMORY_CAP_MIB);
}

static void jobs_past_a_limit_are_refused_before_they_run(void **state)
{
    static const struct excess cases[] = {
        {":", "run -t local -p 40000 WordCount.so", "32768"},
        {":", EXCESS "operators", "at most 4096 operators"},
        {":", EXCESS "edges", "at most 16384 edges"},
        {":", EXCESS "elements", "16777216"},
        {":", EXCESS "windows", "100000"},
        {":", EXCESS "tasks", "100000"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(*state, &cases[i], MEMORY_CAP_MIB);
}

static void an_endless_line_costs_no_more_than_the_largest_record(void **state)
{
    assert_refused(
        *state,
        &(struct excess){"truncate -s 9G line",
                         "run -t local -Drestart-strategy.type=none WordCount.so --input line",
                         "256 MiB"},
        MEMORY_CAP_MIB + (int)(2 * LIMIT_RECORD_BYTES / MIB));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(the_page_has_each_limit_of_the_header_and_no_other),
        SCENE_TEST(the_page_has_the_defaults_of_those_that_can_be_set),
        SCENE_TEST(files_past_a_limit_are_refused_unread),
        SCENE_TEST(jobs_past_a_limit_are_refused_before_they_run),
        SCENE_TEST(an_endless_line_costs_no_more_than_the_largest_record),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
