/* The file source against a reader that goes byte by byte. */
#include <skink.h>
#include <sys/stat.h>
#include <unistd.h>

#include "connectors/file_reader.h"
#include "tests/task/rig.h"

#define BOM "\xef\xbb\xbf"

/* Appends each line with a LF after it. */
static void read_naively(const char *text, struct buffer *lines)
{
    const char *at = text + (strncmp(text, BOM, strlen(BOM)) == 0 ? strlen(BOM) : 0);

    while (*at != '\0') {
        const char *line = at;

        while (*at != '\0' && *at != '\r' && *at != '\n')
            at++;
        buffer_append(lines, line, (size_t)(at - line));
        buffer_append(lines, "\n", 1);
        at += at[0] == '\r' && at[1] == '\n' ? 2 : at[0] != '\0';
    }
}

/* One time in `restores`, the reader is replaced by one that knows only the share. */
static void read_share(file_share share, struct dice *dice, unsigned restores, struct buffer *out)
{
    struct file_reader reader = {0};
    struct format_reader format;
    struct error error;
    skink_str lines[4];
    uint64_t positions[4];

    format_reader_init(&format, &(format_spec){0}, skink_type_of(skink_str));
    while (share.offset < share.size) {
        struct cut cut = {lines, positions, 1 + dice_below(dice, COUNT_OF(lines))};

        if (reader.share == NULL)
            REQUIRE(file_reader_open(&reader, fs_local(), &share, &format, &error) == 0, &error);
        REQUIRE(file_reader_read(&reader, &cut, &error) == 0, &error);
        for (size_t i = 0; i < cut.count; i++) {
            buffer_append(out, lines[i].ptr, lines[i].len);
            buffer_append(out, "\n", 1);
        }
        if (cut.count > 0 && dice_below(dice, restores) == 0)
            file_reader_close(&reader);
    }
    file_reader_close(&reader);
    format_reader_free(&format);
}

static void assert_read_right(struct scene *scene, const char *text, uint32_t parallelism,
                              unsigned restores)
{
    const char *path = scene_write(scene, "input", text);
    struct buffer expected = {0}, found = {0}, shares = {0};
    struct dice dice = {strlen(text)};
    struct error error;

    for (uint32_t i = 0; i < parallelism; i++)
        REQUIRE(file_shares_list(fs_local(), path, i, parallelism, UINT32_MAX, &scene->arena,
                                 &shares, &error) == 0,
                &error);
    for (size_t i = 0; i < BUFFER_COUNT(&shares, file_share); i++)
        read_share(BUFFER_ITEMS(&shares, file_share)[i], &dice, restores, &found);
    read_naively(text, &expected);
    if (parallelism == 1)
        assert_true(strcmp(buffer_text(&found), buffer_text(&expected)) == 0);
    assert_same_lines(buffer_text(&found), buffer_text(&expected));
    buffer_free(&expected);
    buffer_free(&found);
    buffer_free(&shares);
}

/* The texts of up to four of 'a', CR and LF, numbered from the empty one. */
enum { SHORT_TEXTS = 1 + 3 + 9 + 27 + 81 };

static const char *short_text(struct scene *scene, unsigned number)
{
    const char *text = "";

    for (; number > 0; number = (number - 1) / 3)
        text = scene_printf(scene, "%s%c", text, "a\r\n"[(number - 1) % 3]);
    return text;
}

static void every_short_text_with_and_without_a_byte_order_mark(void **state)
{
    for (unsigned i = 0; i < SHORT_TEXTS; i++) {
        const char *text = short_text(*state, i);

        assert_read_right(*state, text, 1, 1);
        assert_read_right(*state, scene_printf(*state, BOM "%s", text), 2, 1);
    }
}

/* Letters that say where they stand, so that no two long lines are alike. */
static void fill_to(struct buffer *text, size_t size)
{
    char *at = (char *)buffer_reserve(text, size - text->size);

    memset(at, 'b' + (int)(text->size % 23), size - text->size);
    text->size = size;
}

static void every_short_text_astride_a_split(void **state)
{
    struct buffer text = {0};

    /* A file has sixteen of them, each with its middle on the border of two splits. */
    for (unsigned i = 0; i < SHORT_TEXTS; i++) {
        const char *piece = short_text(*state, i);

        fill_to(&text, (i % 16 + 1) * (size_t)SPLIT_BYTES - 5000);
        buffer_append(&text, "\n", 1);
        fill_to(&text, (i % 16 + 1) * (size_t)SPLIT_BYTES - (strlen(piece) + 1) / 2);
        buffer_printf(&text, "%s", piece);
        if (i % 16 == 15 || i + 1 == SHORT_TEXTS) {
            assert_read_right(*state, buffer_text(&text), 2, 2);
            text.size = 0;
        }
    }
    buffer_free(&text);
}

static void line_ends_astride_a_read_and_at_the_end_of_the_last_split(void **state)
{
    static const char *const ends[] = {"\r\n", "\r", "\n", "x"};
    struct buffer text = {0};

    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        for (size_t border = 1 << 10; border <= SPLIT_BYTES; border *= 2) {
            fill_to(&text, border - 1);
            buffer_printf(&text, "%s", ends[i]);
        }
        assert_read_right(*state, buffer_text(&text), 1, 1000);
        assert_read_right(*state, buffer_text(&text), 3, 1000);
        text.size = 0;
    }
    buffer_free(&text);
}

static void lines_from_empty_to_many_splits_long(void **state)
{
    static const char *const ends[] = {"\n", "\r\n", "\r", "\n\n", ""};
    struct buffer text = {0};
    struct dice dice = {7};

    for (int i = 0; i < 400; i++) {
        size_t length = dice_below(&dice, (size_t)1 << dice_below(&dice, 19));

        fill_to(&text, text.size + (i == 200 ? 5 * (size_t)SPLIT_BYTES : length));
        buffer_printf(&text, "%s", ends[dice_below(&dice, COUNT_OF(ends))]);
    }
    for (uint32_t parallelism = 1; parallelism <= 4; parallelism++)
        assert_read_right(*state, buffer_text(&text), parallelism, parallelism);
    buffer_free(&text);
}

/* ---- In a job ---- */

SKINK_API int copied(skink_env *env);
int copied(skink_env *env)
{
    skink_write_text(skink_read_text(env, "in"), "out");
    return skink_execute(env, NULL);
}

static void a_folder_is_read_exactly_once(void **state)
{
    struct buffer text = {0}, expected = {0};

    buffer_printf(&text, BOM);
    for (int n = 0; text.size < 5 * SPLIT_BYTES / 2; n++)
        buffer_printf(&text, "%*d%s", n % 200, n, n % 3 == 0 ? "\r\n" : "\n");
    scene_write(*state, "in/large", buffer_text(&text));
    scene_write(*state, "in/empty", "");
    scene_write(*state, "in/a/b/nested", "no final newline");
    scene_write(*state, "in/.hidden", "passed over\n");
    scene_write(*state, "in/_temporary/part", "passed over\n");
    for (int parallelism = 1; parallelism <= 4; parallelism++) {
        struct rig_plan plan = {.entry = "copied", .parallelism = parallelism};

        rig_run_with_faults(rig_new(*state, &plan), (uint64_t)parallelism, 8);
        read_naively(buffer_text(&text), &expected);
        buffer_printf(&expected, "no final newline\n");
        assert_output(*state, "out", &expected);
        folder_remove(*state, "out");
    }
    buffer_free(&text);
}

static void assert_refused(struct scene *scene, const char *name, const char *cause)
{
    struct rig *rig = rig_new(scene, &(struct rig_plan){.entry = "copied"});

    assert_contains(rig_run_to_failure(rig), scene_path(scene, name));
    assert_contains(rig->failure, cause);
    assert_int_equal(rig->retry, RETRY_NEVER);
    folder_remove(scene, name);
}

static void what_is_no_text_is_refused_by_name(void **state)
{
    assert_refused(*state, "in", "No such file or directory");
    scene_write(*state, "in/log.XZ", "x");
    assert_refused(*state, "in/log.XZ", "compressed, but not with gzip or zstd");
    scene_write(*state, "in/log.GZ", "plain text");
    assert_refused(*state, "in/log.GZ", "cannot be unpacked as gzip");
    scene_write(*state, "in/log", "\x1f\x8b\x08");
    assert_refused(*state, "in/log", "compressed with gzip");
    scene_write(*state, "in/wide", "\xff\xfex");
    assert_refused(*state, "in/wide", "UTF-16");
    assert_int_equal(mkfifo("in/pipe", 0600), 0);
    assert_refused(*state, "in/pipe", "neither a file nor a folder");
    assert_int_equal(symlink(".", "in/circle"), 0);
    assert_refused(*state, "in/circle", "folders deep");
}

static void a_file_that_shrinks_is_an_error_and_one_that_grows_is_not(void **state)
{
    struct rig *rig = rig_new(*state, &(struct rig_plan){.entry = "copied"});

    scene_write(*state, "in", "one\ntwo\n");
    assert_true(rig_deploy(rig));
    rig_trigger(rig, false);
    assert_true(rig_complete(rig));
    rig_stop(rig);

    scene_write(*state, "in", "one\n");
    assert_contains(rig_run_to_failure(rig), "has shrunk below its 8 bytes");
    scene_write(*state, "in", "one\ntwo\nthree\n");
    rig_run(rig);
    assert_string_equal(folder_text(*state, "out"), "one\ntwo\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(every_short_text_with_and_without_a_byte_order_mark),
        SCENE_TEST(every_short_text_astride_a_split),
        SCENE_TEST(line_ends_astride_a_read_and_at_the_end_of_the_last_split),
        SCENE_TEST(lines_from_empty_to_many_splits_long),
        SCENE_TEST(a_folder_is_read_exactly_once),
        SCENE_TEST(what_is_no_text_is_refused_by_name),
        SCENE_TEST(a_file_that_shrinks_is_an_error_and_one_that_grows_is_not),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
