/* Formats in jobs: large files in splits, bad records, compression, buckets and rolling. */
#include <unistd.h>

#include "connectors/file_splits.h"
#include "tests/connectors/jobs.h"
#include "tests/task/numbers.h"

SKINK_RECORD(note, (int64_t, id), (skink_str, text));

#define ARG(name, otherwise) skink_arg(env, name, otherwise)
#define NOTES                skink_read_as(env, note, ARG("format", "csv"), ARG("input", "in"))

static void length_of(skink_ctx *ctx, const note *in, skink_str *out)
{
    *out = skink_str_format(ctx, "%lld has %zu", (long long)in->id, in->text.len);
}
SKINK_MAP(length_of, note, skink_str);

static void place_of(skink_ctx *ctx, const skink_dead_letter *in, skink_str *out)
{
    *out = skink_str_format(ctx, "%.*s at %lld of %zu bytes", (int)in->field.len, in->field.ptr,
                            (long long)in->position, in->bytes.len);
}
SKINK_MAP(place_of, skink_dead_letter, skink_str);

JOB(strict, skink_print(NOTES))
JOB(careless, skink_stream(note) notes = NOTES; (void)skink_dead_letters(notes); skink_print(notes))
JOB(lenient, skink_stream(note) notes = NOTES; skink_write_text(skink_map(notes, length_of), "out");
    skink_write_text(skink_map(skink_dead_letters(notes), place_of), "dead"))
JOB(letters, skink_print(skink_dead_letters(NOTES)))

/* ---- Reading ---- */

struct large_file {
    struct buffer text, records, letters;
    long first_bad;
};

/* In CSV, nearly every split starts inside quotes, among lines that look like rows. */
static struct large_file large_file(bool is_csv)
{
    struct large_file file = {0};
    struct dice dice = {1};
    long line = is_csv ? 3 : 1;

    buffer_printf(&file.text, "%s", is_csv ? "\xef\xbb\xbfNotes\r\nid;text\r\n" : "");
    for (long id = 0; file.text.size < 9 * SPLIT_BYTES / 2; id++, line++) {
        bool is_bad = file.text.size > 3 * SPLIT_BYTES / 2 && dice_below(&dice, 200) == 0;
        long rows = id == 2000 ? SPLIT_BYTES / 6 : (long)dice_below(&dice, 200);
        const char *row = is_csv ? "7;\"\"x\"\"\n" : "7;\\\"x\\\"\\n";
        size_t start = file.text.size;

        buffer_printf(&file.text, is_csv ? "%ld%s;\"" : "{\"id\":%ld%s,\"text\":\"", id,
                      is_bad ? ".5" : "");
        for (long i = 0; i < rows; i++)
            buffer_append(&file.text, row, strlen(row));
        buffer_printf(&file.text, "%s", is_csv ? "\"" : "\"}");
        if (is_bad)
            buffer_printf(&file.letters, "id at %ld of %zu bytes\n", line, file.text.size - start);
        else
            buffer_printf(&file.records, "%ld has %ld\n", id, 6 * rows);
        if (is_bad && file.first_bad == 0)
            file.first_bad = line;
        buffer_printf(&file.text, "%s", id % 7 == 0 ? "\r\n\r\n" : "\n");
        line += (is_csv ? rows : 0) + (id % 7 == 0);
    }
    return file;
}

static void assert_read_exactly(struct scene *scene, const char *format, const char *input,
                                int parallelism)
{
    struct large_file file = large_file(strcmp(format, "csv") == 0);
    const char *const *arguments = WORDS("--format", format, "--input", input);

    scene_write(scene, "in", buffer_text(&file.text));
    buffer_free(&file.text);
    if (strcmp(input, "in.gz") == 0)
        assert_status(RUN(scene, "gzip", "-1", "in"), 0);
    if (strcmp(input, "in.zst") == 0)
        assert_status(RUN(scene, "zstd", "-q", "in"), 0);
    rig_run_with_faults(RIG(scene, "lenient", arguments, parallelism),
                        1 + (uint64_t)parallelism % 2, 20);
    assert_output(scene, "out", &file.records);
    assert_output(scene, "dead", &file.letters);
    folder_remove(scene, "out");
    folder_remove(scene, "dead");
    assert_contains(rig_run_to_failure(RIG(scene, "strict", arguments)),
                    scene_printf(scene, "line %ld of", file.first_bad));
}

static void quoted_line_breaks_lie_across_splits(void **state)
{
    assert_read_exactly(*state, "csv", "in", 2);
    assert_read_exactly(*state, "csv", "in", 5);
}

static void a_bad_line_in_a_later_split_has_its_number(void **state)
{
    assert_read_exactly(*state, "json", "in", 2);
    assert_read_exactly(*state, "json", "in", 3);
}

static void compressed_files_are_read_on_from_a_checkpoint(void **state)
{
    assert_read_exactly(*state, "csv", "in.gz", 2);
    assert_read_exactly(*state, "json", "in.zst", 1);
    assert_int_equal(truncate("in.gz", 1000), 0);
    assert_contains(rig_run_to_failure(RIG(*state, "strict", WORDS("--input", "in.gz"))),
                    "in.gz\": it is compressed, and cut short");
}

static void a_bad_record_fails_the_job_for_good_unless_it_is_taken(void **state)
{
    const char *path = scene_write(*state, "in/a.csv", "id,text\n1,a\nx,b\n3,c\n");
    const char *reason = "field \"id\": \"x\" is not a whole number or an ISO 8601 time";
    struct rig *rig;

    for (int i = 0; i < 2; i++) {
        rig = RIG(*state, i == 0 ? "strict" : "careless");
        assert_contains(rig_run_to_failure(rig),
                        scene_printf(*state, "cannot read line 3 of \"%s\": %s", path, reason));
        assert_int_equal(rig->retry, RETRY_NEVER);
    }
    rig = RIG(*state, "letters");
    rig_run(rig);
    assert_string_equal(buffer_text(&rig->printed),
                        scene_printf(*state, "(%s,-1,3,id,%s,782c62)\n", path, reason));
}

static void each_file_has_its_own_header(void **state)
{
    struct rig *rig = RIG(*state, "strict");

    scene_write(*state, "in/a", "id,text\n1,a\n");
    scene_write(*state, "in/b", "TEXT\tmore\tID\nb\t\t2\n");
    rig_run(rig);
    assert_string_equal(buffer_text(&rig->printed), "(1,a)\n(2,b)\n");
}

/* ---- Writing ---- */

enum { COUNT = 1500 };

static void make_note(skink_ctx *ctx, const int64_t *n, note *out)
{
    *out = (note){*n, skink_str_format(ctx, "=\"%d\"", (int)(*n % 3))};
}
SKINK_MAP(make_note, int64_t, note);

JOB(bucketed, skink_write_as(skink_map(NUMBERS(env, COUNT), make_note), ARG("format", ""), "out",
                             .compression = ARG("compression", "none"), .bucket_time = "%F/%S",
                             .bucket_by = "text", .roll_bytes = 1500))

/* The files below a folder, sorted. */
static const char *files_below(struct scene *scene, const char *folder)
{
    return RUN(scene, "sh", "-c", "cd \"$0\" && find . -type f | LC_ALL=C sort", folder)->out;
}

static void buckets_and_rolled_parts_are_exactly_once(void **state)
{
    static const char *const kinds[][3] = {{"csv", "gzip", ".csv.gz\n"},
                                           {"json", "none", ".jsonl\n"},
                                           {"msgpack", "zstd", ".msgpack.zst\n"}};

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct buffer expected = {0};
        struct rig *rig = RIG(*state, "bucketed",
                              WORDS("--format", kinds[i][0], "--compression", kinds[i][1]), 2);

        rig_run_with_faults(rig, i, 2);
        assert_contains(files_below(*state, "out"), kinds[i][2]);
        assert_null(strstr(files_below(*state, "out"), "/."));
        if (i != 1)
            assert_status(RUN(*state, "sh", "-c", "$0 -qt out/*/*/*/part-*", kinds[i][1]), 0);

        /* Each number is its own timestamp. */
        rig = RIG(*state, "strict",
                  WORDS("--format", kinds[i][0], "--input", "out/1970-01-01/01/text=%3D%222%22"));
        rig_run(rig);
        for (int n = 1001; n < COUNT; n += 3)
            buffer_printf(&expected, "(%d,=\"2\")\n", n);
        assert_same_lines(buffer_text(&rig->printed), buffer_text(&expected));

        rig = RIG(*state, "strict", WORDS("--format", kinds[i][0], "--input", "out"));
        rig_run(rig);
        for (int n = 0; n < COUNT; n++)
            if (n < 1000 || n % 3 != 2)
                buffer_printf(&expected, "(%d,=\"%d\")\n", n, n % 3);
        assert_same_lines(buffer_text(&rig->printed), buffer_text(&expected));
        buffer_free(&expected);
        folder_remove(*state, "out");
    }
}

SKINK_RECORD(tagged, (skink_str, _tag));

JOB(by_tag, skink_write_json(skink_read_json(env, tagged, "in"), "out", .bucket_by = "_tag"))

static void no_value_leaves_its_folder_or_hides_a_part(void **state)
{
    static const char *const tags[][2] = {{"../../up", "..%2F..%2Fup"},
                                          {".", "."},
                                          {"", ""},
                                          {"a/_b", "a%2F_b"},
                                          {"%2F", "%252F"},
                                          {"a\\u0000\\n*", "a%00%0A%2A"},
                                          {"Z\xc3\xbcrich", "Z\xc3\xbcrich"}};
    struct buffer text = {0};
    struct rig *rig;

    for (size_t i = 0; i < COUNT_OF(tags); i++)
        buffer_printf(&text, "{\"_tag\":\"%s\"}\n", tags[i][0]);
    for (int i = 0; i < 50; i++)
        buffer_printf(&text, "{\"_tag\":\"%0300d\"}\n", i);
    scene_write(*state, "in", buffer_text(&text));
    rig = RIG(*state, "by_tag");
    rig_run(rig);
    for (size_t i = 0; i < COUNT_OF(tags); i++)
        assert_string_equal(folder_text(*state, scene_printf(*state, "out/%%5Ftag=%s", tags[i][1])),
                            scene_printf(*state, "{\"_tag\":\"%s\"}\n", tags[i][0]));
    assert_same_lines(RUN(*state, "sh", "-c", "cat out/*/part-*")->out, buffer_text(&text));
    assert_string_equal(RUN(*state, "sh", "-c", "ls -A out | wc -l")->out, "57\n");
    buffer_free(&text);
}

JOB(by_size, skink_write_csv(NUMBERS(env, COUNT), "out", .roll_bytes = 1000))
JOB(by_age, skink_write_text(NUMBERS(env, COUNT), "out", .roll_after_ms = 1))

static void a_part_is_closed_by_the_record_that_fills_it(void **state)
{
    rig_run(RIG(*state, "by_size"));
    assert_string_equal(RUN(*state, "sh", "-c", "stat -c %s out/*")->out,
                        "1000\n1002\n1002\n1000\n1001\n1001\n426\n");
    assert_string_equal(RUN(*state, "sh", "-c", "head -qn1 out/* | uniq")->out, "value\n");
}

static void an_old_part_is_closed_without_input_and_waits_for_a_checkpoint(void **state)
{
    struct rig *rig = RIG(*state, "by_age");

    assert_true(rig_deploy(rig));
    rig_poll(rig, 1);
    RIG_WAIT(rig, strstr(folder_names(*state, "out"), "000000.inprogress") != NULL);
    rig_poll(rig, 1);
    RIG_WAIT(rig, strstr(folder_names(*state, "out"), "000001.inprogress") != NULL);
    assert_string_equal(folder_text(*state, "out"), "");
    take_checkpoint(rig);
    rig_commit(rig);
    assert_contains(folder_text(*state, "out"), "\n49\n50\n");

    /* One that no checkpoint lists goes with its attempt. */
    rig_poll(rig, 1);
    RIG_WAIT(rig, strstr(folder_names(*state, "out"), "000002.inprogress") != NULL);
    rig_stop(rig);
    assert_null(strstr(folder_names(*state, "out"), "000002"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(quoted_line_breaks_lie_across_splits),
        SCENE_TEST(a_bad_line_in_a_later_split_has_its_number),
        SCENE_TEST(compressed_files_are_read_on_from_a_checkpoint),
        SCENE_TEST(a_bad_record_fails_the_job_for_good_unless_it_is_taken),
        SCENE_TEST(each_file_has_its_own_header),
        SCENE_TEST(buckets_and_rolled_parts_are_exactly_once),
        SCENE_TEST(no_value_leaves_its_folder_or_hides_a_part),
        SCENE_TEST(a_part_is_closed_by_the_record_that_fills_it),
        SCENE_TEST(an_old_part_is_closed_without_input_and_waits_for_a_checkpoint),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
