/* Numbers and times in text, against libc. */
#include <stdio.h>

#include "base/scan.h"
#include "formats/numbers.h"
#include "record/text.h"
#include "tests/formats/samples.h"

static const char *any_decimal(struct dice *dice, struct buffer *text)
{
    size_t digits = 1 + dice_below(dice, dice_below(dice, 8) == 0 ? 60 : 21);
    size_t point = dice_below(dice, digits + 1);
    uint64_t range = dice_below(dice, 2) == 0 ? 30 : 340;

    text->size = 0;
    buffer_printf(text, "%s", dice_below(dice, 2) == 0 ? "-" : "");
    for (size_t i = 0; i < digits; i++)
        buffer_printf(text, "%s%c", i == point ? "." : "",
                      "0123456789005599"[dice_below(dice, 16)]);
    if (dice_below(dice, 3) == 0)
        buffer_printf(text, "e%d", (int)dice_below(dice, 2 * range) - (int)range);
    return buffer_text(text);
}

static void assert_nearest(const char *text)
{
    double real, expected = strtod(text, NULL);
    float single, expected_single = strtof(text, NULL);
    struct decimal number;

    assert_ptr_equal(decimal_scan(text, strchr(text, '\0'), '.', &number), strchr(text, '\0'));
    assert_int_equal(decimal_store(&number, skink_type_of(double), &real) == CONVERTED,
                     isfinite(expected) != 0);
    decimal_store(&number, skink_type_of(float), &single);
    if (real != expected || single != expected_single || signbit(real) != signbit(expected))
        fail_msg("%s is read as %a and %a", text, real, single);
}

static void reals_are_rounded_as_by_strtod(void **state)
{
    static const char *const ties[] = {"9007199254740993",
                                       "9007199254740992.5",
                                       "16777217",
                                       "4503599627370497.5",
                                       "8388609.5",
                                       "4.9e-324",
                                       "2.4703282292062328e-324",
                                       "1e99999999999999999999",
                                       "9007199254740993.00000000000000000000001"};
    struct buffer text = {0};
    struct dice dice = {1};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(ties); i++)
        assert_nearest(ties[i]);
    for (int i = 0; i < 100000; i++)
        assert_nearest(any_decimal(&dice, &text));
    buffer_free(&text);
}

static void reals_are_written_with_the_fewest_digits_that_read_back(void **state)
{
    struct buffer text = {0};
    struct dice dice = {2};
    char shorter[64];

    (void)state;
    for (int i = 0; i < 50000; i++) {
        bool single = i % 2 == 0;
        double real = single ? (float)any_real(&dice, true) : any_real(&dice, false);
        struct decimal number;
        int digits;

        text.size = 0;
        record_format(single ? skink_type_of(float) : skink_type_of(double),
                      single ? (void *)&(float){(float)real} : &real, &text);
        assert_true(
            (single ? strtof(buffer_text(&text), NULL) : strtod(buffer_text(&text), NULL)) == real);
        assert_non_null(
            decimal_scan(buffer_text(&text), buffer_text(&text) + text.size, '.', &number));
        while (number.digits > 0 && number.digits % 10 == 0)
            number.digits /= 10;
        digits = snprintf(shorter, sizeof shorter, "%llu", (unsigned long long)number.digits);
        if (digits > 2 && fabs(real) > 1e-30) {
            snprintf(shorter, sizeof shorter, "%.*e", digits - 1, real);
            assert_true(strtold(shorter, NULL) == strtold(buffer_text(&text), NULL));
            snprintf(shorter, sizeof shorter, "%.*e", digits - 2, real);
            assert_true((single ? strtof(shorter, NULL) : strtod(shorter, NULL)) != real);
        }
    }
    buffer_free(&text);
}

static void integers_are_exact_or_refused(void **state)
{
    assert_string_equal(READ(int64_t,
                             "-9223372036854775808\n9223372036854775807\n +7 \n12.0\n"
                             "1.5e3\n-0\n000000000000000000000042\n1.0000000000000000000000",
                             0),
                        "-9223372036854775808\n9223372036854775807\n7\n12\n1500\n0\n42\n1\n");
    assert_string_equal(READ(uint64_t, "18446744073709551615", 0), "18446744073709551615\n");
    assert_contains(READ(uint64_t, "18446744073709551616", 0), "out of the range of uint64_t");
    assert_contains(READ(uint64_t, "-1", 0), "out of the range");
    assert_contains(READ(int64_t, "9223372036854775808", 0), "out of the range");
    assert_contains(READ(int64_t, "-9223372036854775809", 0), "out of the range");
    assert_contains(READ(int64_t, "1e999999999999", 0), "out of the range");
    assert_contains(READ(int32_t, "2147483648", 0), "out of the range of int32_t");
    assert_contains(READ(uint8_t, "256", 0), "out of the range of uint8_t");
    assert_contains(READ(int64_t, "1.5", 0), "\"1.5\" is not a whole number");
    assert_contains(READ(int64_t, "1.00000000000000000000001", 0), "is not a whole number");
    assert_contains(READ(int64_t, "0x10", 0), "is not a whole number");
    assert_contains(READ(double, "1e309", 0), "out of the range of double");
    assert_string_equal(READ(double, "nan\n-inf\nInfinity", 0),
                        "\"NaN\"\n\"-Infinity\"\n\"Infinity\"\n");
    assert_string_equal(READ(bool, "TRUE\nfalse\n1\n0", 0), "true\nfalse\ntrue\nfalse\n");
}

static void times_agree_with_gmtime(void **state)
{
    struct dice dice = {3};

    (void)state;
    for (int i = 0; i < 50000; i++) {
        int64_t ms =
            (int64_t)dice_below(&dice, UINT64_C(315000000000000)) - INT64_C(62000000000000);
        int minutes = (int)dice_below(&dice, 2 * 14 * 60) - 14 * 60,
            rest = (int)(ms % 1000 + 1000) % 1000;
        time_t local = (ms - rest) / 1000 + minutes * 60;
        struct instant instant;
        struct tm parts;
        char text[128];

        gmtime_r(&local, &parts);
        snprintf(text, sizeof text, "%04d-%02d-%02dT%02d:%02d:%02d.%03d%c%02d:%02d",
                 parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min,
                 parts.tm_sec, rest, minutes < 0 ? '-' : '+', abs(minutes) / 60, abs(minutes) % 60);
        assert_true(instant_parse(str_of(text), &instant));
        assert_int_equal(instant.ms, ms);
    }
}

static void a_time_has_many_spellings_and_needs_a_zone(void **state)
{
    static const char *const same[] = {
        "1704164640000",           "2024-01-02T03:04:00Z", "2024-01-02 03:04z",
        "2024-01-02T04:04+01",     "20240102T030400Z",     "2024-01-02T08:34:00+0530",
        "2024-01-02 03:04:00 UTC", "2024-01-02T03:03:60Z", "2024-01-01T22:04:00,000999-05:00"};
    static const char *const wrong[] = {
        "2023-02-29T00:00Z", "1900-02-29T00:00Z", "2024-13-01T00:00Z",     "2024-01-00T00:00Z",
        "2024-01-02T24:00Z", "01/02/2024",        "2024-01-02T03:04:05.Z", "2024-01-02T03:04 CET"};

    for (size_t i = 0; i < COUNT_OF(same); i++)
        assert_string_equal(
            read_bytes_as(*state, (format_spec){0}, skink_type_of(int64_t), str_of(same[i])),
            "1704164640000\n");
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_contains(
            read_bytes_as(*state, (format_spec){0}, skink_type_of(int64_t), str_of(wrong[i])),
            "is not a whole number or an ISO 8601 time");
    assert_contains(READ(int64_t, "2024-01-02 03:04:05", 0), "is ambiguous: it has no time zone");
    assert_string_equal(READ(int64_t, "1970-01-01 01:00:00.5\n1970-01-02\n1970-01-01T00:00Z",
                             .zone_ms = {3600000, true}),
                        "500\n82800000\n0\n");
}

static void integers_are_written_as_by_printf(void **state)
{
    struct dice dice = {5};
    uint64_t power = 1;

    for (int i = 0; i < 5000; i++) {
        uint64_t number = i < 40 ? power - (i % 2 == 0) : dice_bits(&dice) >> dice_below(&dice, 64);
        struct buffer text = {0};

        power *= i % 2 == 1 ? 10 : 1;
        record_format(skink_type_of(uint64_t), &number, &text);
        assert_string_equal(buffer_text(&text),
                            scene_printf(*state, "%llu", (unsigned long long)number));
        buffer_free(&text);
    }
}

static void a_scan_finds_the_first_byte_at_any_length(void **state)
{
    (void)state;
    for (size_t size = 1; size < 40; size++) {
        char *text = memset(xmalloc(size), 'a', size);

        assert_ptr_equal(scan_for(text, text + size, 'b'), text + size);
        for (size_t at = size; at-- > 0;) {
            text[at] = 'b';
            assert_ptr_equal(scan_for(text, text + size, 'b'), text + at);
            text[at] = at % 5 == 0 ? 'b' : 'a';
        }
        free(text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reals_are_rounded_as_by_strtod),
        cmocka_unit_test(reals_are_written_with_the_fewest_digits_that_read_back),
        SCENE_TEST(integers_are_written_as_by_printf),
        cmocka_unit_test(a_scan_finds_the_first_byte_at_any_length),
        SCENE_TEST(integers_are_exact_or_refused),
        cmocka_unit_test(times_agree_with_gmtime),
        SCENE_TEST(a_time_has_many_spellings_and_needs_a_zone),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
