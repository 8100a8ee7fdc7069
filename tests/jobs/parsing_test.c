/* The calls that take a line of text apart. */
#include <skink/test.h>

#include "tests/support/scene.h"

SKINK_RECORD(numbers, (int64_t, whole), (double, real));

static void parse(skink_ctx *ctx, const skink_str *line, numbers *out)
{
    skink_str rest = skink_str_trim(*line, "( )");

    out->whole = skink_str_to_int(ctx, skink_str_cut(&rest, ','));
    out->real = skink_str_to_real(ctx, rest);
}
SKINK_MAP(parse, skink_str, numbers);

static void numbers_are_read_whole_or_refused(void **state)
{
    const char *const cases[][2] = {
        {"( -12,+.5e1 )", "(-12,5.0)\n"},
        {"-9223372036854775808,1.0E-7", "(-9223372036854775808,1.0E-7)\n"},
        {"9223372036854775808,1", "\"9223372036854775808\" is not a whole number"},
        {"1.5,1", "\"1.5\" is not a whole number"},
        {"1-,1", "\"1-\" is not a whole number"},
        {"()", "\"\" is not a whole number"},
        {"1", "\"\" is not a number"},
        {"1, 2", "\" 2\" is not a number"},
        {"1,2,3", "\"2,3\" is not a number"},
        {"1,0x10", "\"0x10\" is not a number"},
        {"1,nan", "\"nan\" is not a number"},
        {"1,1e999", "\"1e999\" is not a number"},
        {scene_printf(*state, "%0128d,1", 0), "000...\" is not a whole number"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        skink_test *test = skink_test_new();
        skink_stream(skink_str) in = skink_test_input(test, skink_str);
        skink_stream(numbers) out = skink_test_watch(skink_map(in, parse));

        skink_test_send(in, cases[i][0], strlen(cases[i][0]));
        assert_contains(skink_test_take(out), cases[i][1]);
        skink_test_free(test);
    }
}

static void cutting_keeps_empty_fields(void **state)
{
    static const char *const fields[] = {"a", "", "bc", "", ""};
    skink_str rest = skink_str_of("a;;bc;");

    (void)state;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        assert_true(skink_str_equal(skink_str_cut(&rest, ';'), skink_str_of(fields[i])));
    assert_false(skink_str_equal(skink_str_of("ab"), skink_str_of("a")));
    assert_int_equal(skink_str_trim((skink_str){"\0a\0", 3}, " ").len, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(numbers_are_read_whole_or_refused),
        SCENE_TEST(cutting_keeps_empty_fields),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
