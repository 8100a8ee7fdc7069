/* Captures, chains of files and restores, against a plain array. */
#include <stdio.h>

#include "state/restore.h"
#include "state/snapshot_chain.h"
#include "tests/base/dice.h"
#include "tests/support/scene.h"

enum { KEYS = 40000, KEY_GROUPS = 128, BATCH = 64 };

/* A key has a number if it is not 0, and also its text if it is odd. */
struct model {
    struct scene *scene;
    struct backend backend;
    struct snapshot_chain chain;
    int64_t numbers[KEYS], captured[KEYS];
    operator_snapshot snapshot;
    struct dice dice;
    int checkpoint;
};

static void open_backend(struct backend *backend, uint32_t subtask, uint32_t parallelism)
{
    static const struct key_selector key = {KEY_WORD, skink_type_of(int64_t), 0, NULL};

    *backend = (struct backend){0};
    backend_declare(backend, "number", SCOPE_KEY, skink_type_of(int64_t));
    backend_declare(backend, "text", SCOPE_KEY, skink_type_of(skink_str));
    backend_open(backend, &key, KEY_GROUPS, key_groups_of(subtask, parallelism, KEY_GROUPS), BATCH);
}

static void put(struct model *model, struct key_entry *entry, int64_t key, int64_t number)
{
    struct backend *backend = &model->backend;
    char text[24];

    backend_clear(backend, &backend->states[0], entry);
    backend_clear(backend, &backend->states[1], entry);
    if (number != 0)
        *(int64_t *)state_edit(&backend->states[0], entry) = number;
    if (number % 2 != 0)
        owned_copy(&backend->pool, skink_type_of(skink_str), state_edit(&backend->states[1], entry),
                   &(skink_str){text, (size_t)sprintf(text, "%lld", (long long)number)});
    model->numbers[key] = number;
}

/* Selects a batch of keys, and changes or removes `changes` of them. */
static void work(struct model *model, size_t changes)
{
    int64_t keys[BATCH];

    for (size_t i = 0; i < BATCH; i++)
        keys[i] = dice_below(&model->dice, i % 4 == 0 ? 20 : KEYS);
    backend_select_to_read(&model->backend, model->backend.key, keys, sizeof *keys, BATCH);
    for (size_t i = 0; i < changes; i++)
        put(model, model->backend.entries[i], keys[i],
            dice_below(&model->dice, 4) == 0 ? 0 : (int64_t)(dice_bits(&model->dice) >> 1));
    backend_release(&model->backend);
}

static struct model *model_new(struct scene *scene)
{
    struct model *model = ARENA_NEW(&scene->arena, struct model, 1);

    model->scene = scene;
    model->dice.state = 5;
    open_backend(&model->backend, 0, 1);
    for (int i = 0; i < 3 * KEYS / BATCH; i++)
        work(model, BATCH);
    return model;
}

static void model_free(struct model *model)
{
    backend_free(&model->backend);
    snapshot_chain_free(&model->chain);
}

/* Between its steps, `changes` keys change. */
static void take_checkpoint(struct model *model, size_t changes)
{
    const char *shared = scene_path(model->scene, CHECKPOINT_SHARED_NAME);
    struct snapshot_writer writer = {
        fs_local(), shared, scene_printf(model->scene, "%d", ++model->checkpoint), .held_most = 0};
    struct capture capture;
    struct error error;
    snapshot_file file;

    memcpy(model->captured, model->numbers, sizeof model->numbers);
    model->snapshot = (operator_snapshot){.parallelism = 1};
    capture_describe(&model->backend, &model->scene->arena, &model->snapshot);
    capture_begin(&capture, &model->backend,
                  snapshot_chain_plan(&model->chain, &model->backend, shared));
    do
        work(model, changes);
    while (!capture_step(&capture));
    REQUIRE(snapshot_writer_add(&writer, &capture.out, &error) == 0 &&
                snapshot_writer_finish(&writer, 2, &file, &error) == 0,
            &error);
    file.path = str_of(scene_printf(model->scene, CHECKPOINT_SHARED_PREFIX "%s", writer.name));
    file.keyed = true;
    file.whole = capture.whole;
    snapshot_chain_add(&model->chain, model->backend.groups, &file);
    model->chain.grew = capture.has_changes;
    model->snapshot.files = *model->chain.files;
    model->snapshot.size = model->chain.size;
    model->snapshot.written = file.size;
    capture_free(&capture);
    snapshot_writer_free(&writer);
}

static int restore_into(struct model *model, struct backend *backend, struct error *error)
{
    struct restore restore = {backend, fs_local(), scene_path(model->scene, "chk"),
                              .parallelism = 1};

    return restore_snapshot(&restore, &model->snapshot, error);
}

static void assert_restores(struct model *model, uint32_t parallelism)
{
    size_t found = 0, expected = 0;
    struct backend backend;
    struct error error;

    for (uint32_t subtask = 0; subtask < parallelism; subtask++) {
        open_backend(&backend, subtask, parallelism);
        REQUIRE(restore_into(model, &backend, &error) == 0, &error);
        FOR_EACH_ENTRY (&backend.table, entry) {
            const skink_str *text = state_value(&backend.states[1], entry);
            int64_t held = model->captured[entry->key[0]];
            char digits[24];

            if (entry->key_group == KEY_ENTRY_FREE)
                continue;
            sprintf(digits, "%lld", (long long)held);
            assert_true(held != 0 && *(int64_t *)state_value(&backend.states[0], entry) == held);
            assert_true(str_is(*text, held % 2 != 0 ? digits : ""));
            assert_int_equal(key_group_owner(entry->key_group, KEY_GROUPS, parallelism), subtask);
            found++;
        }
        backend_free(&backend);
    }
    for (size_t key = 0; key < KEYS; key++)
        expected += model->captured[key] != 0;
    assert_int_equal(found, expected);
}

static void a_checkpoint_has_the_state_of_its_barrier_at_any_parallelism(void **state)
{
    static const int batches[] = {0, 1, 5, 60, 200, 900};
    struct model *model = model_new(*state);

    for (int i = 0; i < 30; i++) {
        take_checkpoint(model, BATCH / 2);
        assert_restores(model, 1 + dice_below(&model->dice, 5));
        for (int left = batches[dice_below(&model->dice, COUNT_OF(batches))]; left > 0; left--)
            work(model, BATCH);
    }
    model_free(model);
}

static void few_changes_cost_little_and_the_chain_stays_short(void **state)
{
    struct model *model = model_new(*state);
    uint64_t whole;

    take_checkpoint(model, 0);
    whole = model->snapshot.size;
    for (int i = 0; i < 280; i++) {
        /* One key in a hundred changes, or one in all, and many more are read. */
        for (int batch = 0; batch < 50; batch++)
            work(model, i < 140 ? KEYS / 100 / 50 : batch == 0);
        take_checkpoint(model, 0);
        assert_true(model->snapshot.written < whole / 20);
        assert_true(model->snapshot.size < 4 * whole && model->snapshot.files.len < 140);
    }
    assert_false(str_is(model->snapshot.files.items[0].path, CHECKPOINT_SHARED_PREFIX "1"));
    assert_restores(model, 2);
    model_free(model);
}

static void assert_refused(struct model *model, skink_bytes bytes, const char *cause)
{
    const char *path = scene_path(model->scene, CHECKPOINT_SHARED_NAME "/1");
    struct backend backend;
    struct error error;

    REQUIRE(fs_local()->ops->remove(fs_local(), path, &error) == 0 &&
                fs_write_file(fs_local(), path, bytes, &error) == 0,
            &error);
    open_backend(&backend, 0, 1);
    assert_int_equal(restore_into(model, &backend, &error), -1);
    assert_contains(error.message, path);
    assert_contains(error.message, cause);
    assert_int_equal(
        snapshot_verify(fs_local(), scene_path(model->scene, "chk"), &model->snapshot, &error), -1);
    backend_free(&backend);
}

static void a_damaged_file_is_refused_by_name(void **state)
{
    struct model *model = model_new(*state);
    struct buffer sound = {0};
    struct error error;

    take_checkpoint(model, 0);
    REQUIRE(fs_read_file(fs_local(), scene_path(model->scene, CHECKPOINT_SHARED_NAME "/1"),
                         SIZE_MAX, &sound, &error) == 0,
            &error);
    assert_refused(model, bytes_of(sound.data, sound.size - 1), "bytes instead of");
    sound.data[4]++;
    assert_refused(model, buffer_bytes(&sound), "has format version 2");
    sound.data[4]--;
    for (int i = 0; i < 20; i++) {
        size_t at = i == 0 ? sound.size - 9 : dice_below(&model->dice, (uint32_t)sound.size);

        sound.data[at] ^= 1;
        assert_refused(model, buffer_bytes(&sound), "snapshot");
        sound.data[at] ^= 1;
    }
    buffer_free(&sound);
    model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_checkpoint_has_the_state_of_its_barrier_at_any_parallelism),
        SCENE_TEST(few_changes_cost_little_and_the_chain_stays_short),
        SCENE_TEST(a_damaged_file_is_refused_by_name),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
