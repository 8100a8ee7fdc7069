/* The examples on input that ends, against plain loops. */
#include "tests/examples/example.h"

enum { VOCABULARY = 40 };

static const char *word_of(struct scene *scene, int word)
{
    return scene_printf(scene, "w%0*d", 2 + word % 5, word);
}

static void write_words(struct scene *scene, const char *name, int counts[static VOCABULARY])
{
    struct buffer text = {0};
    struct dice dice = {1};

    for (int i = 0; i < 2000; i++) {
        int word = (int)dice_below(&dice, VOCABULARY);

        counts[word]++;
        buffer_printf(&text, "W%s%s", word_of(scene, word) + 1, i % 7 == 6 ? ".\n" : ", ");
    }
    save(scene, name, &text);
}

static void word_count_gives_totals_in_batch_mode(void **state)
{
    static const char *const modes[] = {"batch", "AUTOMATIC"};
    struct buffer expected = {0};
    int counts[VOCABULARY] = {0};

    write_words(*state, "a", counts);
    write_words(*state, "folder/b", counts);
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        assert_status(EXAMPLE(*state, "-p", "2", "WordCount.so", "--input", "a", "--input",
                              "folder", "--output", "overridden", "--output", modes[i],
                              "--execution-mode", modes[i]),
                      0);
        for (int word = 0; word < VOCABULARY; word++)
            buffer_printf(&expected, "(%s,%d)\n", word_of(*state, word), counts[word]);
        assert_output(*state, modes[i], &expected);
    }
}

static void word_count_hints_on_stderr(void **state)
{
    const struct command *run = EXAMPLE(*state, "WordCount.so");

    assert_status(run, 0);
    assert_contains(run->err, "No --input");
    assert_contains(run->err, "No --output");
    assert_int_equal(count_of(printed(*state, run), "\n"), 287);
}

static void expect_windows(struct scene *scene, const int *counts, int window, int slide)
{
    struct buffer expected = {0};

    for (int word = 0; word < VOCABULARY; word++)
        for (int k = slide; k <= counts[word]; k += slide)
            buffer_printf(&expected, "(%s,%d)\n", word_of(scene, word), k < window ? k : window);
    assert_output(scene, "out", &expected);
    folder_remove(scene, "out");
}

static void window_word_count_slides(void **state)
{
    int counts[VOCABULARY] = {0};

    write_words(*state, "in", counts);
    assert_status(
        EXAMPLE(*state, "-p", "2", "WindowWordCount.so", "--input", "in", "--output", "out"), 0);
    expect_windows(*state, counts, 10, 5);
    assert_status(EXAMPLE(*state, "WindowWordCount.so", "--input", "in", "--output", "out",
                          "--window", "17", "--slide", "7"),
                  0);
    expect_windows(*state, counts, 17, 7);
}

/* A run may cross the end of a window, so only the totals are certain. */
static void side_output_sets_long_words_aside(void **state)
{
    int counts[VOCABULARY] = {0}, found[VOCABULARY] = {0};
    struct buffer rejected = {0};

    write_words(*state, "in", counts);
    assert_status(EXAMPLE(*state, "-p", "2", "SideOutputExample.so", "--input", "in", "--output",
                          "out", "--rejected-words-output", "rejected"),
                  0);
    for (char *text = (char *)folder_text(*state, "out"); *text != '\0'; text += strlen(")\n")) {
        long word = strtol(text + strlen("(w"), &text, 10);

        assert_in_range(word, 0, VOCABULARY - 1);
        found[word] += (int)strtol(text + 1, &text, 10);
    }
    for (int word = 0; word < VOCABULARY; word++) {
        bool is_long = strlen(word_of(*state, word)) > 5;

        assert_int_equal(found[word], is_long ? 0 : counts[word]);
        for (int i = 0; is_long && i < counts[word]; i++)
            buffer_printf(&rejected, "rejected: %s\n", word_of(*state, word));
    }
    assert_output(*state, "rejected", &rejected);
}

struct reading {
    int car, speed, metres, ms;
};

static void put_reading(struct buffer *out, struct reading reading)
{
    buffer_printf(out, "(%d,%d,%d.5,%d)\n", reading.car, reading.speed, reading.metres, reading.ms);
}

static void top_speed_follows_its_trigger_and_evictor(void **state)
{
    enum { CARS = 3, READINGS = 600 };
    struct buffer input = {0}, expected = {0};
    struct reading all[READINGS];
    struct dice dice = {2};
    int reference[CARS] = {0};

    for (int i = 0; i < READINGS; i++) {
        int car = i % CARS, ms = i / CARS * 1000, top = i;
        int metres = i < CARS ? 0 : all[i - CARS].metres + 5 * (int)dice_below(&dice, 5);

        all[i] = (struct reading){car, 5 * (int)dice_below(&dice, 12), metres, ms};
        put_reading(&input, all[i]);
        if (metres - reference[car] <= 50)
            continue;
        reference[car] = metres;
        for (int j = i; j >= 0 && all[j].ms > ms - 10000; j -= CARS)
            top = all[j].speed >= all[top].speed ? j : top;
        put_reading(&expected, all[top]);
    }
    save(*state, "in", &input);
    assert_status(
        EXAMPLE(*state, "-p", "2", "TopSpeedWindowing.so", "--input", "in", "--output", "out"), 0);
    assert_output(*state, "out", &expected);
}

static void window_join_pairs_within_a_window(void **state)
{
    enum { ENTRIES = 120, WINDOW_MS = 25 };
    struct buffer grades = {0}, salaries = {0}, expected = {0};

    for (int i = 0; i < ENTRIES; i++) {
        buffer_printf(&grades, "%d,n%d,%d\n", i * 2, i % 4, i % 5);
        buffer_printf(&salaries, "%d,n%d,%d\n", i * 3, i % 7, 1000 + i);
        for (int j = 0; j < ENTRIES; j++)
            if (i % 4 == j % 7 && i * 2 / WINDOW_MS == j * 3 / WINDOW_MS)
                buffer_printf(&expected, "(n%d,%d,%d)\n", i % 4, i % 5, 1000 + j);
    }
    save(*state, "grades", &grades);
    save(*state, "salaries", &salaries);
    assert_status(EXAMPLE(*state, "-p", "2", "WindowJoin.so", "--grades", "grades", "--salaries",
                          "salaries", "--windowSize", "25", "--output", "out"),
                  0);
    assert_output(*state, "out", &expected);
}

static const char *iterated(struct scene *scene, int a, int b)
{
    int steps = 1;

    for (int x = a, y = b; x < 100 && y < 100; steps++) {
        y += x;
        x = y - x;
    }
    return scene_printf(scene, "((%d,%d),%d)\n", a, b, steps);
}

static void iterate_counts_the_steps(void **state)
{
    struct buffer input = {0}, expected = {0};

    for (int a = 1; a <= 105; a += 4) {
        for (int b = 1; b <= 105; b += 11) {
            buffer_printf(&input, "(%d,%d)\n", a, b);
            buffer_printf(&expected, "%s", iterated(*state, a, b));
        }
    }
    save(*state, "in", &input);
    assert_status(
        EXAMPLE(*state, "-p", "3", "IterateExample.so", "--input", "in", "--output", "out"), 0);
    assert_output(*state, "out", &expected);
}

static void iterate_makes_a_hundred_pairs_of_its_own(void **state)
{
    const struct command *run = EXAMPLE(*state, "-p", "2", "IterateExample.so");
    const char *lines = printed(*state, run);
    size_t right = 0;

    assert_status(run, 0);
    for (int a = 1; a < 50; a++)
        for (int b = 1; b < 50; b++)
            right += count_of(lines, iterated(*state, a, b));
    assert_int_equal(right, 100);
    assert_int_equal(count_of(lines, "\n"), 100);
}

static void count_window_average_takes_pairs(void **state)
{
    const struct command *run = EXAMPLE(*state, "-p", "2", "CountWindowAverage.so", "--ttl", "1h");

    assert_status(run, 0);
    assert_string_equal(printed(*state, run), "(1,4)\n(1,5)\n");
}

static void count_window_average_reads_csv_and_json_lines(void **state)
{
    static const char *const names[] = {"in.csv", "in.JSONL"};
    const struct command *run;

    scene_write(*state, names[0], "Samples\r\nValue;Key\r\n3;7\r\n\r\n6;7\r\n");
    scene_write(*state, names[1], "{\"key\":7,\"value\":3}\n{\"value\":6,\"key\":7}");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        run =
            EXAMPLE(*state, "-p", "2", "CountWindowAverage.so", "--ttl", "1h", "--input", names[i]);
        assert_status(run, 0);
        assert_string_equal(printed(*state, run), "(7,4)\n");
    }
    scene_write(*state, "bad.csv", "key,value\n1,many\n");
    run = EXAMPLE(*state, "CountWindowAverage.so", "--input", "bad.csv");
    assert_status(run, 1);
    assert_contains(run->err, "bad.csv\": field \"value\": \"many\" is not");
}

/* Of the seven events, only the three of b lie within the gap of each other. */
static void session_windowing_merges_what_is_close(void **state)
{
    const struct command *run = EXAMPLE(*state, "-p", "2", "SessionWindowing.so");

    assert_status(run, 0);
    assert_int_equal(count_of(printed(*state, run), ",1)\n"), 4);
    assert_int_equal(count_of(printed(*state, run), "\n"), 5);
    assert_contains(run->out, "\n(b,1,3)\n");
}

static void async_keeps_order_unless_told_otherwise(void **state)
{
    const struct command *ordered =
        EXAMPLE(*state, "AsyncIOExample.so", "--maxCount", "80", "--failRatio", "0");
    const struct command *unordered = EXAMPLE(*state, "AsyncIOExample.so", "--maxCount", "80",
                                              "--failRatio", "0", "--waitMode", "unordered");
    const char *expected = "";

    for (int n = 0; n < 80; n++)
        expected = scene_printf(*state, "%skey%d\n", expected, n % 10);
    assert_status(ordered, 0);
    assert_string_equal(printed(*state, ordered), expected);
    assert_status(unordered, 0);
    assert_string_not_equal(printed(*state, unordered), expected);
    assert_same_lines(printed(*state, unordered), expected);
}

static void bad_flags_and_input_are_named(void **state)
{
    static const struct {
        const char *example, *flag, *value, *message;
    } cases[] = {
        {"WordCount.so", "--execution-mode", "quick", "quick"},
        {"WindowWordCount.so", "--window", "0", "above 0"},
        {"WindowWordCount.so", "--slide", "0", "above 0"},
        {"SideOutputExample.so", "--output", "out", "needs the flag --rejected-words-output"},
        {"TopSpeedWindowing.so", "--input", "in", "\"\" is not a number"},
        {"IterateExample.so", "--input", "in", "the series of (0,0) might never end"},
        {"WindowJoin.so", "--grades", "in", "\"(0\" is not a whole number"},
        {"CountWindowAverage.so", "--ttl", "soon", "--ttl cannot be \"soon\""},
        {"AsyncIOExample.so", "--waitMode", "any", "ordered or unordered"},
        {"AsyncIOExample.so", "--failRatio", "1", "the service has failed"},
        {"StateMachineExample.so", "--rps", "-1", "no rate"},
        {"SocketWindowWordCount.so", "--port", "70000", "between 1 and 65535"},
    };

    scene_write(*state, "in", "(0,0)\n");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct command *run = EXAMPLE(*state, "-Drestart-strategy.type=none",
                                            cases[i].example, cases[i].flag, cases[i].value);

        assert_status(run, 1);
        assert_contains(run->err, cases[i].message);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(word_count_gives_totals_in_batch_mode),
        SCENE_TEST(word_count_hints_on_stderr),
        SCENE_TEST(window_word_count_slides),
        SCENE_TEST(side_output_sets_long_words_aside),
        SCENE_TEST(top_speed_follows_its_trigger_and_evictor),
        SCENE_TEST(window_join_pairs_within_a_window),
        SCENE_TEST(iterate_counts_the_steps),
        SCENE_TEST(iterate_makes_a_hundred_pairs_of_its_own),
        SCENE_TEST(count_window_average_takes_pairs),
        SCENE_TEST(count_window_average_reads_csv_and_json_lines),
        SCENE_TEST(session_windowing_merges_what_is_close),
        SCENE_TEST(async_keeps_order_unless_told_otherwise),
        SCENE_TEST(bad_flags_and_input_are_named),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
