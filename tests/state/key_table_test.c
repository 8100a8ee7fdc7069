/* The key table against a plain array. */
#include "state/key_table.h"
#include "tests/base/dice.h"
#include "tests/support/scene.h"

enum { KEYS = 6000, BATCH = 64, KEY_GROUPS = 128 };

struct model {
    struct key_table table;
    struct key keys[KEYS];
    struct key_entry *entries[KEYS]; /* NULL where the table must have none */
    size_t count;
    struct dice dice;
};

static size_t *payload_of(const struct model *model, struct key_entry *entry)
{
    return (size_t *)((char *)entry + key_table_payload_offset(model->table.form));
}

static void check_entry(struct model *model, size_t key, struct key_entry *entry)
{
    uint64_t hash;

    if (model->entries[key] == NULL) {
        assert_int_equal(*payload_of(model, entry), 0);
        *payload_of(model, entry) = key + 1;
        model->entries[key] = entry;
        model->count++;
    }
    keys_hash(model->table.form, &model->keys[key], 1, &hash);
    assert_ptr_equal(entry, model->entries[key]);
    assert_int_equal(*payload_of(model, entry), key + 1);
    assert_int_equal(entry->key_group, key_group_of(hash, KEY_GROUPS));
}

static void change_a_batch(struct model *model, unsigned removals_in_ten)
{
    size_t picks[BATCH], before = model->count;
    struct key_entry *entries[BATCH];
    struct buffer made = {0};
    uint64_t hashes[BATCH];
    struct key keys[BATCH];

    /* The first few keys come up again and again, also within one batch. */
    for (size_t i = 0; i < BATCH; i++) {
        picks[i] = dice_below(&model->dice, i % 8 == 0 ? 4 : KEYS);
        keys[i] = model->keys[picks[i]];
    }
    key_table_find(&model->table, keys, BATCH, hashes, entries, &made);
    for (size_t i = 0; i < BATCH; i++)
        check_entry(model, picks[i], entries[i]);
    assert_int_equal(BUFFER_COUNT(&made, struct key_entry *), model->count - before);
    buffer_free(&made);
    for (size_t i = 0; i < BATCH; i++) {
        if (model->entries[picks[i]] != NULL && dice_below(&model->dice, 10) < removals_in_ten) {
            key_table_remove(&model->table, &entries[i], 1);
            model->entries[picks[i]] = NULL;
            model->count--;
        }
    }
    assert_int_equal(model->table.count, model->count);
}

/* Entries are large enough to need several chunks. The first key is all zeroes. */
static void follow_the_model(struct scene *scene, enum key_form form, uint64_t seed)
{
    struct model *model = ARENA_NEW(&scene->arena, struct model, 1);

    key_table_init(&model->table, form, 2000, KEY_GROUPS);
    model->table.seeds[0] = model->table.seeds[1] = seed;
    for (int i = 1; i < KEYS; i++) {
        skink_str text = arena_printf(&scene->arena, "%*d", i % 30, i);

        model->keys[i] = form == KEY_WORD ? (struct key){dice_bits(&model->dice), 0}
                                          : key_of_bytes(bytes_of(text.ptr, text.len));
    }
    for (int i = 0; i < 600; i++)
        change_a_batch(model, i / 150 % 2 == 0 ? 1 : 9);
    assert_in_range(model->table.numbered, KEYS / 2, KEYS);
    key_table_free(&model->table);
}

static void words_are_found_as_the_table_grows_and_empties(void **state)
{
    follow_the_model(*state, KEY_WORD, 0x9e3779b97f4a7c15);
}

static void so_are_short_and_long_texts(void **state)
{
    follow_the_model(*state, KEY_TEXT, 0x9e3779b97f4a7c15);
}

/* This seed leaves 256 tags, so that only the keys themselves tell entries apart. */
static void and_keys_whose_tags_collide(void **state)
{
    follow_the_model(*state, KEY_WORD, UINT64_C(1) << 56);
    follow_the_model(*state, KEY_TEXT, UINT64_C(1) << 56);
}

/* Its index moves in many steps, between which keys come and go on both sides of the move. */
static void a_large_table_is_whole_while_it_grows(void **state)
{
    enum { MANY = 1500000 };
    struct key_entry **known = NEW_ARRAY(struct key_entry *, MANY), *entries[BATCH];
    size_t count = 0, steps_in_growth = 0;
    struct key_table table;
    struct buffer made = {0};
    struct dice dice = {3};
    uint64_t hashes[BATCH];
    struct key keys[BATCH];

    (void)state;
    key_table_init(&table, KEY_WORD, key_table_payload_offset(KEY_WORD), KEY_GROUPS);
    for (uint32_t next = 0; next + BATCH < MANY; made.size = 0) {
        for (size_t i = 0; i < BATCH; i++)
            keys[i] = (struct key){i % 2 == 0 ? next++ : i == 1 ? 0 : dice_below(&dice, next), 0};
        key_table_find(&table, keys, BATCH, hashes, entries, &made);
        for (size_t i = 0; i < BATCH; i++) {
            count += known[keys[i].low] == NULL;
            assert_true(known[keys[i].low] == NULL || known[keys[i].low] == entries[i]);
            known[keys[i].low] = entries[i];
        }
        for (size_t i = 0; i < BATCH / 8; i++) {
            count -= known[keys[i].low] != NULL;
            known[keys[i].low] = NULL;
        }
        key_table_remove(&table, entries, BATCH / 8);
        assert_int_equal(table.count, count);
        steps_in_growth += table.indexes[1].slots != NULL;
    }
    assert_true(steps_in_growth > 30);
    buffer_free(&made);
    key_table_free(&table);
    free(known);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(words_are_found_as_the_table_grows_and_empties),
        SCENE_TEST(so_are_short_and_long_texts),
        SCENE_TEST(and_keys_whose_tags_collide),
        cmocka_unit_test(a_large_table_is_whole_while_it_grows),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
