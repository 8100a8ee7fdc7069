/* Checkpoints as another run finds them: written by an earlier version, for other code, damaged. */
#include "tests/task/numbers.h"

enum { COUNT = NUMBERS_PER_POLL + 2 };

SKINK_RECORD(item, (int64_t, parity), (skink_str, name));

static void name_it(skink_ctx *ctx, const int64_t *n, item *out)
{
    (void)ctx;
    *out = (item){*n % 2, skink_str_of(*n % 2 == 0 ? "even" : "odd")};
}
SKINK_MAP(name_it, int64_t, item);

SKINK_VALUE_STATE(seen, int64_t);

static void count(skink_ctx *ctx, const item *in, item *out)
{
    *out = (item){++*skink_state_edit(ctx, seen), in->name};
}
SKINK_MAP(count, item, item, .state = {&seen});

static void forget(skink_ctx *ctx, const item *in, item *out)
{
    (void)ctx;
    *out = *in;
}
SKINK_MAP(forget, item, item);

static const skink_state_def seen_as_text = {.size = sizeof seen,
                                             .name = "seen",
                                             .kind = SKINK_STATE_VALUE,
                                             .type = skink_type_of(skink_str)};

static void retype(skink_ctx *ctx, const item *in, item *out)
{
    forget(ctx, in, out);
}
SKINK_MAP(retype, item, item, .state = {&seen_as_text});

#define JOB(entry, field, function, id)                                            \
    SKINK_API int entry(skink_env *env);                                           \
    int entry(skink_env *env)                                                      \
    {                                                                              \
        skink_stream(item) items = skink_map(NUMBERS(env, COUNT), name_it);        \
                                                                                   \
        skink_print(skink_map(skink_key_by(items, field), function, .uid = (id))); \
        return skink_execute(env, NULL);                                           \
    }

JOB(original, name, count, "counter")
JOB(other_key, parity, count, "counter")
JOB(other_type, name, retype, "counter")
JOB(other_states, name, forget, "counter")
JOB(other_uid, name, count, "renamed")

#define METADATA "checkpoints/chk-1/" CHECKPOINT_METADATA_NAME

/* Of the original job after one poll. */
static skink_bytes take_checkpoint(struct scene *scene)
{
    struct rig *rig = rig_new(scene, &(struct rig_plan){.entry = "original"});
    struct buffer sealed = {0};
    struct error error;

    assert_true(rig_deploy(rig));
    rig_poll(rig, 1);
    rig_trigger(rig, false);
    assert_true(rig_complete(rig));
    rig_stop(rig);
    REQUIRE(fs_read_file(fs_local(), scene_path(scene, METADATA), SIZE_MAX, &sealed, &error) == 0,
            &error);
    scene_defer(scene, free, sealed.data);
    return buffer_bytes(&sealed);
}

static void state_that_does_not_fit_the_code_is_refused_by_name(void **state)
{
    static const char *const cases[][2] = {
        {"other_key", "its key was skink_str, and now is int64_t"},
        {"other_type", "state \"seen\":"},
        {"other_states", "state \"seen\": the operator does not declare it"},
        {"other_uid", "no state for the uid \"renamed\""},
    };
    skink_bytes metadata = take_checkpoint(*state);

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig *rig = rig_new(*state, &(struct rig_plan){.entry = cases[i][0]});

        rig_adopt(rig, metadata);
        assert_contains(rig_run_to_failure(rig), cases[i][1]);
    }
}

static bool restores(struct rig *rig, const checkpoint_metadata *metadata)
{
    struct buffer sealed = {0};
    bool running;

    envelope_seal(&checkpoint_metadata_format, metadata, &sealed);
    rig_adopt(rig, buffer_bytes(&sealed));
    running = rig_deploy(rig);
    rig_stop(rig);
    buffer_free(&sealed);
    return running;
}

static void a_damaged_snapshot_is_refused(void **state)
{
    struct error error;
    checkpoint_metadata *metadata =
        envelope_open(&checkpoint_metadata_format, take_checkpoint(*state), &error);
    struct rig *rig = rig_new(*state, &(struct rig_plan){.entry = "original"});
    operator_snapshot *snapshot = (operator_snapshot *)metadata->operators.items;
    struct buffer damaged = {0};
    struct dice dice = {6};
    snapshot_file *file;
    skink_bytes sound;

    while (!str_is(snapshot->uid, "counter"))
        snapshot++;
    assert_true(restores(rig, metadata));
    file = (snapshot_file *)snapshot->files.items;
    sound = file->bytes;
    assert_true(file->keyed && sound.len > 0);
    for (size_t at = 0; at < sound.len; at++) {
        damaged.size = 0;
        buffer_append(&damaged, sound.ptr, sound.len);
        damaged.data[at] ^= (uint8_t)(1 << dice_below(&dice, 8));
        file->bytes = buffer_bytes(&damaged);
        assert_false(restores(rig, metadata));
        assert_contains(rig->failure, "snapshot");
    }
    buffer_free(&damaged);
    free(metadata);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(state_that_does_not_fit_the_code_is_refused_by_name),
        SCENE_TEST(a_damaged_snapshot_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
