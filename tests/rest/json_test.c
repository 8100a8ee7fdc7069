#include "rest/json.h"
#include "tests/support/scene.h"

#define UNKNOWN "\xef\xbf\xbd"

static void assert_text(const char *bytes, size_t size, const char *expected)
{
    json_t *value = json_text((skink_str){bytes, size});

    assert_string_equal(json_string_value(value), expected);
    json_decref(value);
}

static void what_is_not_utf8_is_replaced(void **state)
{
    (void)state;
    assert_text("a\xc3\xa9\xe2\x82\xac\xf0\x9f\xa6\x8e", 10,
                "a\xc3\xa9\xe2\x82\xac\xf0\x9f\xa6\x8e");
    assert_text("x\0y", 3, "x" UNKNOWN "y");
    assert_text("\xe2\x82\xac", 2, UNKNOWN UNKNOWN);         /* cut short */
    assert_text("\xc0\xaf", 2, UNKNOWN UNKNOWN);             /* longer than it need be */
    assert_text("\xed\xa0\x80", 3, UNKNOWN UNKNOWN UNKNOWN); /* a surrogate */
}

static void any_bytes_survive_base64_and_make_valid_text(void **state)
{
    unsigned seed = 1;

    (void)state;
    for (size_t round = 0; round < 5000; round++) {
        uint8_t bytes[12];
        size_t size = round % sizeof bytes;
        struct buffer decoded = {0};
        json_t *encoded, *text, *checked;

        for (size_t i = 0; i < size; i++)
            bytes[i] = (uint8_t)rand_r(&seed);
        encoded = json_base64(bytes_of(bytes, size));
        assert_true(json_base64_decode(encoded, &decoded));
        assert_int_equal(decoded.size, size);
        assert_memory_equal(buffer_text(&decoded), bytes, size);
        text = json_text((skink_str){(const char *)bytes, size});
        checked = json_string(json_string_value(text));
        assert_non_null(checked);
        json_decref(checked);
        json_decref(text);
        json_decref(encoded);
        buffer_free(&decoded);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_not_utf8_is_replaced),
        cmocka_unit_test(any_bytes_survive_base64_and_make_valid_text),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
