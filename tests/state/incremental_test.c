/* Each way in which a function changes its state reaches a checkpoint that holds only changes. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/task/numbers.h"

/* All keys are filled, then one in STRIDE is changed in each round, and at last all are shown. */
enum { KEYS = 5000, STRIDE = 50, PER_ROUND = KEYS / STRIDE, SHOWN_AT = KEYS + 8 * PER_ROUND };
enum change { PUT, EDIT, APPEND, OVERWRITE, REMOVE, CANCEL_TIMER, CLEAR_ALL, READ, FILL, SHOW };

SKINK_RECORD(order, (int64_t, key), (uint32_t, change));

static order order_of(int64_t n)
{
    int64_t round = (n - KEYS) / PER_ROUND;

    if (n < KEYS || n >= SHOWN_AT)
        return n < KEYS ? (order){n, FILL} : (order){n - SHOWN_AT, SHOW};
    return (order){(n - KEYS) % PER_ROUND * STRIDE + round, (uint32_t)round};
}

static void plan(skink_ctx *ctx, const int64_t *n, order *out)
{
    (void)ctx;
    *out = order_of(*n);
}
SKINK_MAP(plan, int64_t, order);

SKINK_VALUE_STATE(value, int64_t);
SKINK_LIST_STATE(list, int64_t);
SKINK_MAP_STATE(map, int64_t, int64_t);

static const int64_t one = 1, two = 2;

static void show(skink_ctx *ctx, int64_t key, skink_out(skink_str) out)
{
    const int64_t *held = skink_state_get(ctx, value), *first = skink_state_find(ctx, map, &one);

    skink_str line = skink_str_format(ctx, "%" PRId64 " %" PRId64 " %zu %" PRId64 " %zu", key,
                                      held != NULL ? *held : 0, skink_state_count(ctx, list),
                                      first != NULL ? *first : 0, skink_state_count(ctx, map));

    skink_forward(out, &line);
}

static void obey(skink_ctx *ctx, const order *in, skink_out(skink_str) out)
{
    if (in->change == FILL) {
        skink_state_insert(ctx, map, &one, &one);
        skink_state_insert(ctx, map, &two, &two);
        skink_timer_set(ctx, SKINK_EVENT_TIME, INT64_MAX - 1);
    }
    if (in->change == FILL || in->change == PUT)
        skink_state_put(ctx, value, in->change == FILL ? &one : &two);
    if (in->change == FILL || in->change == APPEND)
        skink_state_add(ctx, list, &one);
    if (in->change == EDIT)
        *skink_state_edit(ctx, value) += 2;
    if (in->change == OVERWRITE)
        skink_state_insert(ctx, map, &one, &two);
    if (in->change == REMOVE)
        skink_state_remove(ctx, map, &two);
    if (in->change == CANCEL_TIMER || in->change == CLEAR_ALL)
        skink_timer_cancel(ctx, SKINK_EVENT_TIME, INT64_MAX - 1);
    if (in->change == CLEAR_ALL) {
        skink_state_clear(ctx, value);
        skink_state_clear(ctx, list);
        skink_state_clear(ctx, map);
    }
    if (in->change == READ)
        skink_state_get(ctx, value);
    if (in->change == SHOW)
        show(ctx, in->key, out);
}

static void ring(skink_ctx *ctx, skink_timer timer, skink_out(skink_str) out)
{
    skink_str line = skink_str_format(ctx, "%" PRId64 " rang", *skink_key(ctx, int64_t));

    (void)timer;
    skink_forward(out, &line);
}
SKINK_PROCESS(obey, order, skink_str, ring, .state = {&value, &list, &map},
              .key = skink_type_of(int64_t));

SKINK_API int changes(skink_env *env);
int changes(skink_env *env)
{
    skink_stream(order) orders = skink_map(NUMBERS(env, SHOWN_AT + KEYS), plan);

    skink_write_text(skink_process(skink_key_by(orders, key), obey, .uid = "obey"), "out");
    return skink_execute(env, NULL);
}

static const operator_snapshot *checkpoint(struct rig *rig)
{
    const operator_snapshot *snapshot;

    rig_trigger(rig, false);
    assert_true(rig_complete(rig));
    for (snapshot = BUFFER_ITEMS(&rig->snapshots, operator_snapshot);
         !str_is(snapshot->uid, "obey");)
        snapshot++;
    return snapshot;
}

/* The changes that it had taken are in no file, so the next has to have everything. */
static void lose_a_checkpoint(struct rig *rig)
{
    assert_int_equal(rename("checkpoints/shared", "away"), 0);
    scene_write(rig->scene, "checkpoints/shared", "a file in the folder's way");
    rig_trigger(rig, false);
    assert_false(rig_complete(rig));
    assert_true(remove("checkpoints/shared") == 0 && rename("away", "checkpoints/shared") == 0);
}

static void each_kind_of_change_survives_a_restart(void **state)
{
    struct rig *rig = rig_new(*state, &(struct rig_plan){.entry = "changes"});
    struct buffer expected = {0};
    uint64_t whole;

    assert_true(rig_deploy(rig));
    rig_poll(rig, KEYS / NUMBERS_PER_POLL);
    whole = checkpoint(rig)->written;
    for (int round = PUT; round <= READ; round++) {
        rig_poll(rig, PER_ROUND / NUMBERS_PER_POLL);
        if (round == EDIT)
            lose_a_checkpoint(rig);
        assert_int_equal(checkpoint(rig)->written < whole / 5, round != EDIT);
        rig_stop(rig);
        assert_true(rig_deploy(rig));
    }
    assert_int_equal(checkpoint(rig)->written, 0);
    rig_finish(rig);
    for (int key = 0; key < KEYS; key++) {
        int change = key % STRIDE, kept = change != CLEAR_ALL;

        buffer_printf(&expected, "%d %d %d %d %d\n", key,
                      kept + (change == PUT) + 2 * (change == EDIT), kept + (change == APPEND),
                      kept + (change == OVERWRITE), 2 * kept - (change == REMOVE));
        if (kept && change != CANCEL_TIMER)
            buffer_printf(&expected, "%d rang\n", key);
    }
    assert_output(*state, "out", &expected);
}

enum { LOGGED = 12000, WINDOW_MS = 5000 };

static void count_in_order(skink_ctx *ctx, const int64_t *all, size_t count, skink_out(int64_t) out)
{
    size_t ordered = 1;

    (void)ctx;
    while (ordered < count && all[ordered] == all[ordered - 1] + 1)
        ordered++;
    skink_emit(out, (int64_t)ordered);
}
SKINK_WINDOW(count_in_order, int64_t, int64_t);

SKINK_API int logged(skink_env *env);
int logged(skink_env *env)
{
    skink_write_text(skink_apply(skink_tumble(NUMBERS(env, LOGGED), WINDOW_MS), count_in_order),
                     "out");
    return skink_execute(env, NULL);
}

static void a_long_window_keeps_its_records_in_order(void **state)
{
    struct buffer expected = {0};

    rig_run_with_faults(rig_new(*state, &(struct rig_plan){.entry = "logged"}), 7, 12);
    buffer_printf(&expected, "%d\n%d\n%d\n", WINDOW_MS, WINDOW_MS, LOGGED % WINDOW_MS);
    assert_output(*state, "out", &expected);
}

/* Three times what may wait for the disk, so that the task has to stop and go on again. */
enum { HEAVY_KEYS = 1500, HEAVY_BYTES = 16 << 10 };

SKINK_VALUE_STATE(load, skink_str);

static int64_t heavy_key(const int64_t *n)
{
    return *n % HEAVY_KEYS;
}
SKINK_KEY(heavy_key, int64_t, int64_t);

static void carry(skink_ctx *ctx, const int64_t *n, skink_out(int64_t) out)
{
    const skink_str *held = skink_state_get(ctx, load);
    skink_str text = skink_str_format(ctx, "%*" PRId64, HEAVY_BYTES, heavy_key(n));

    if (held != NULL && str_equal(*held, text))
        skink_emit(out, heavy_key(n));
    skink_state_put(ctx, load, &text);
}
SKINK_PROCESS(carry, int64_t, int64_t, NULL, .state = {&load});

SKINK_API int heavy(skink_env *env);
int heavy(skink_env *env)
{
    skink_write_text(skink_process(skink_key_with(NUMBERS(env, 2 * HEAVY_KEYS), heavy_key), carry),
                     "out");
    return skink_execute(env, NULL);
}

static atomic_bool stalls; /* the next write */

static int write_slowly(struct fs_file *file, skink_bytes bytes, struct error *error)
{
    if (atomic_exchange(&stalls, false))
        usleep(400000);
    return fs_local()->ops->write(file, bytes, error);
}

static void a_task_with_no_input_finishes_a_large_snapshot_on_a_slow_disk(void **state)
{
    static struct fs_ops ops;
    static struct fs slow = {&ops};
    struct rig *rig = rig_new(*state, &(struct rig_plan){.entry = "heavy"});
    struct buffer expected = {0};

    ops = *fs_local()->ops;
    ops.write = write_slowly;
    rig->workers[0].host.fs = &slow;
    assert_true(rig_deploy(rig));
    rig_poll(rig, HEAVY_KEYS / NUMBERS_PER_POLL);
    for (int halts = 0; halts < 2; halts++) {
        stalls = true;
        rig_trigger_like(rig, (checkpoint_trigger){.halts = halts});
        assert_true(rig_complete(rig));
    }
    rig_run(rig);
    for (int key = 0; key < HEAVY_KEYS; key++)
        buffer_printf(&expected, "%d\n", key);
    assert_output(*state, "out", &expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(each_kind_of_change_survives_a_restart),
        SCENE_TEST(a_long_window_keeps_its_records_in_order),
        SCENE_TEST(a_task_with_no_input_finishes_a_large_snapshot_on_a_slow_disk),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
