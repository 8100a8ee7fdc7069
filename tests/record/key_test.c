/* Keys and their hashes, which say where stored state belongs and so must never change. */
#include <xxhash.h>

#include "record/key.h"
#include "tests/base/dice.h"
#include "tests/support/scene.h"

SKINK_RECORD(place, (skink_str, city), (int32_t, zip));
SKINK_RECORD(scored, (double, score));
SKINK_RECORD(user, (bool, active), (int64_t, id), (uint32_t, rank), (place, home),
             (skink_bytes, photo), (scored, last));

static uint64_t hash_of(struct scene *scene, const user *record, const char *fields)
{
    struct key_selector selector;
    struct key_scratch scratch = {0};
    struct error error;
    struct key key;
    uint64_t hash;

    REQUIRE(key_selector_init(&selector, skink_type_of(user), str_of(fields), &scene->arena,
                              &error) == 0,
            &error);
    keys_extract(&selector, record, sizeof *record, 1, &key, &scratch);
    keys_hash(selector.form, &key, 1, &hash);
    key_scratch_free(&scratch);
    return hash;
}

static void hashes_and_key_groups_are_fixed(void **state)
{
    static const user record = {
        true, -2, 4000000000, {{"Oslo", 4}, -2}, {(uint8_t *)"0123456789abcdef", 16}, {0}};
    static const struct {
        const char *fields;
        uint64_t hash;
        uint32_t of_128;
    } vectors[] = {
        {"active", 0x2fbc593564db792e, 23},       {"id", 0x77f9923217301859, 59},
        {"home.zip", 0x77f9923217301859, 59},     {"rank", 0x268711c54f5f9fd6, 19},
        {"home.city", 0x6008d835e67d1c93, 48},    {"photo", 0x64439946d8fa212d, 50},
        {"home", 0x24ef0550f4e2b56c, 18},         {"home.city, id", 0x24ef0550f4e2b56c, 18},
        {"active,photo", 0x309106d6cd8ceace, 24},
    };

    for (size_t i = 0; i < COUNT_OF(vectors); i++) {
        assert_int_equal(hash_of(*state, &record, vectors[i].fields), vectors[i].hash);
        assert_int_equal(key_group_of(vectors[i].hash, 128), vectors[i].of_128);
    }
}

static void text_of_any_length_is_padded_and_comes_back(void **state)
{
    struct dice dice = {3};

    for (size_t length = 0; length <= 40; length++) {
        uint8_t *text = xmalloc(length), padded[KEY_SHORT_MAX + 1] = {0};
        user record = {.photo = {text, length}};
        struct key key;

        for (size_t i = 0; i < length; i++)
            text[i] = (uint8_t)dice_bits(&dice);
        key = key_of_bytes(record.photo);
        assert_int_equal(key_bytes(&key).len, length);
        assert_memory_equal(key_bytes(&key).ptr, text, length);
        if (length <= KEY_SHORT_MAX) {
            memcpy(padded, text, length);
            padded[KEY_SHORT_MAX] = (uint8_t)length;
            assert_memory_equal(&key, padded, sizeof padded);
        }
        assert_int_equal(hash_of(*state, &record, "photo"), length <= KEY_SHORT_MAX
                                                                ? XXH3_64bits(padded, sizeof padded)
                                                                : XXH3_64bits(text, length));
        free(text);
    }
}

static void each_subtask_owns_an_even_run_of_key_groups(void **state)
{
    static const uint32_t shapes[][2] = {{1, 1},   {128, 3},       {128, 127},
                                         {100, 7}, {32768, 32768}, {32767, 32766}};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        uint32_t groups = shapes[i][0], parallelism = shapes[i][1], group = 0;

        for (uint32_t subtask = 0; subtask < parallelism; subtask++) {
            uint32_t first = group;

            while (group < groups && key_group_owner(group, groups, parallelism) == subtask)
                group++;
            assert_in_range(group - first, groups / parallelism, groups / parallelism + 1);
        }
        assert_int_equal(group, groups);
        for (group = 0; group < groups; group++)
            assert_int_equal(key_group_owner_by(group, key_group_owner_factor(groups, parallelism)),
                             key_group_owner(group, groups, parallelism));
        assert_int_equal(key_group_of(UINT64_MAX, groups), groups - 1);
    }
}

static void what_cannot_be_a_key_is_refused(void **state)
{
    static const char *const cases[][2] = {
        {"id, last", "\"last\" cannot be a key, since it holds floating point"},
        {"home.street", "has no field \"home.street\""},
        {"id.low", "has no field \"id.low\""},
    };
    struct scene *scene = *state;
    struct key_selector selector;
    struct error error;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(key_selector_init(&selector, skink_type_of(user), str_of(cases[i][0]),
                                           &scene->arena, &error),
                         -1);
        assert_contains(error.message, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(hashes_and_key_groups_are_fixed),
        SCENE_TEST(text_of_any_length_is_padded_and_comes_back),
        cmocka_unit_test(each_subtask_owns_an_even_run_of_key_groups),
        SCENE_TEST(what_cannot_be_a_key_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
