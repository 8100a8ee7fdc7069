/*
 * Every keyed operator on RocksDB, with far more state than its cache holds. Through incremental
 * checkpoints, restarts, rescaling and changes of backend it must give what the memory backend
 * does.
 */
#include <inttypes.h>

#include "config/config.h"
#include "tests/task/numbers.h"

/* First all keys are filled, and then a few at a time change. */
enum { KEYS = 6000, COUNT = 4 * KEYS, LONG_MS = 2 * KEYS };

SKINK_RECORD(event, (int64_t, key), (skink_str, name), (int64_t, n));

static void make_event(skink_ctx *ctx, const int64_t *n, event *out)
{
    int64_t key = *n < KEYS ? *n : (int64_t)dice_below(&(struct dice){(uint64_t)*n}, KEYS);

    key = *n >= KEYS && *n % 2 == 0 ? key % 50 + *n / 100 : key;
    *out = (event){
        key, skink_str_format(ctx, "%.*s%" PRId64, (int)(key % 20), "the name of key number", key),
        *n};
}
SKINK_MAP(make_event, int64_t, event);

SKINK_VALUE_STATE(latest, event);
SKINK_LIST_STATE(seen, int64_t);
SKINK_MAP_STATE(by_rest, int64_t, skink_str);

static void show(skink_ctx *ctx, int64_t n, skink_out(skink_str) out)
{
    const event *last = skink_state_get(ctx, latest);
    skink_str line =
        skink_str_format(ctx, "%" PRId64 ": " STR_FORMAT " %" PRId64 " %zu %zu", n,
                         STR_ARG(*skink_key(ctx, skink_str)), last != NULL ? last->n : -1,
                         skink_state_count(ctx, seen), skink_state_count(ctx, by_rest));

    skink_forward(out, &line);
}

static void remember(skink_ctx *ctx, const event *in, skink_out(skink_str) out)
{
    const int64_t rest = in->n % 29;

    show(ctx, in->n, out);
    if (in->n % 7 == 3) {
        skink_state_clear(ctx, latest);
        skink_state_clear(ctx, seen);
        skink_state_clear(ctx, by_rest);
        skink_timer_cancel(ctx, SKINK_EVENT_TIME, COUNT + in->key % 100);
    } else if (in->n % 7 != 5) {
        skink_state_put(ctx, latest, in);
        skink_state_add(ctx, seen, &in->n);
        skink_state_insert(ctx, by_rest, &rest, &in->name);
        skink_timer_set(ctx, SKINK_EVENT_TIME,
                        in->n % 3 == 0 ? in->n + 700 : COUNT + in->key % 100);
    }
}

static void ring(skink_ctx *ctx, skink_timer timer, skink_out(skink_str) out)
{
    show(ctx, -timer.at_ms, out);
}
SKINK_PROCESS(remember, event, skink_str, ring, .state = {&latest, &seen, &by_rest},
              .key = skink_type_of(skink_str));

static void digest(skink_ctx *ctx, const event *all, size_t count, skink_out(event) out)
{
    uint64_t hash = 0;

    (void)ctx;
    for (size_t i = 0; i < count; i++)
        hash = hash * 31 + (uint64_t)all[i].n;
    skink_emit(out, all->key, all->name, (int64_t)hash);
}
SKINK_WINDOW(digest, event, event);

static void add(int64_t *sum, const event *in)
{
    *sum += in->n;
}

static void merge(int64_t *sum, const int64_t *other)
{
    *sum += *other;
}

static void result(skink_ctx *ctx, const int64_t *sum, skink_out(int64_t) out)
{
    (void)ctx;
    skink_emit(out, *sum);
}
SKINK_AGGREGATE(total, event, int64_t, int64_t, add, merge, result);

static void pair(skink_ctx *ctx, const event *first, const event *second, skink_out(int64_t) out)
{
    (void)ctx;
    skink_emit(out, first->n * COUNT + second->n);
}
SKINK_JOIN(pair, event, event, int64_t);

#define WRITE(stream) skink_write_text(stream, "out", .parallelism = 1)

SKINK_API int job(skink_env *env);
int job(skink_env *env)
{
    const char *kind = skink_arg(env, "kind", NULL);
    skink_stream(int64_t) all = strcmp(kind, "batch") == 0
                                    ? skink_from_sequence(env, 0, COUNT, .parallelism = 1)
                                    : NUMBERS(env, COUNT, .parallelism = 1);
    skink_stream(event) events = skink_map(all, make_event, .parallelism = 1);
    skink_keyed(event) keyed = skink_key_by(events, key);

    if (strcmp(kind, "process") == 0)
        WRITE(skink_process(skink_key_by(events, name), remember));
    if (strcmp(kind, "rolling") == 0 || strcmp(kind, "batch") == 0)
        WRITE(skink_sum(skink_key_by(events, key, name), n));
    if (strcmp(kind, "session") == 0)
        WRITE(skink_apply(skink_session(keyed, KEYS), digest));
    if (strcmp(kind, "sliced") == 0)
        WRITE(skink_aggregate(skink_slide(keyed, LONG_MS, LONG_MS / 3), total));
    if (strcmp(kind, "logged") == 0)
        WRITE(skink_apply(skink_slide(keyed, LONG_MS, LONG_MS / 2), digest));
    if (strcmp(kind, "join") == 0)
        WRITE(skink_interval_join(keyed, keyed, -KEYS / 2, -1, pair));
    return skink_execute(env, NULL);
}

/* A cache of "0" stands for the memory backend. */
#define PLAN(scene, kind, subtasks, cache)                                                       \
    (&(struct rig_plan){                                                                         \
        "job", WORDS("--kind", kind), subtasks, .batch_mode = strcmp(kind, "batch") == 0,        \
        .settings = WORDS("state.backend.type", strcmp(cache, "0") != 0 ? "rocksdb" : "hashmap", \
                          "state.backend.rocksdb.write-back-cache.size", cache,                  \
                          "state.backend.rocksdb.localdir", scene_path(scene, "local"),          \
                          "pipeline.max-parallelism", "8")})

static struct rig *rig_of(struct scene *scene, const char *kind, const char *cache)
{
    return rig_new(scene, PLAN(scene, kind, 2, cache));
}

static void expect_as_in_memory(struct scene *scene, const char *kind, struct buffer *expected)
{
    rig_run(rig_of(scene, kind, "0"));
    buffer_printf(expected, "%s", folder_text(scene, "out"));
    assert_true(expected->size > KEYS);
    folder_remove(scene, "out");
}

/* Records go on coming while it is taken. Returns whether it was a small part of the state. */
static bool checkpoint(struct rig *rig, struct dice *dice)
{
    uint64_t size = 0, written = 0;

    rig_trigger(rig, false);
    rig_poll(rig, (int64_t)dice_below(dice, 6));
    assert_true(rig_complete(rig));
    for (size_t i = 0; i < BUFFER_COUNT(&rig->snapshots, operator_snapshot); i++) {
        size += BUFFER_ITEMS(&rig->snapshots, operator_snapshot)[i].size;
        written += BUFFER_ITEMS(&rig->snapshots, operator_snapshot)[i].written;
    }
    rig_commit(rig);
    return written < size / 3;
}

/* Returns how many checkpoints on RocksDB were small. */
static size_t run_through_changes(struct scene *scene, const char *kind, const char *cache)
{
    struct rig *rig = rig_of(scene, kind, cache);
    struct dice dice = {strlen(kind)};
    size_t small = 0;

    assert_true(rig_deploy(rig));
    rig_poll(rig, KEYS / NUMBERS_PER_POLL);
    for (int round = 1; round <= 24; round++) {
        small += checkpoint(rig, &dice) && rig->config->state_backend == CONFIG_BACKEND_ROCKSDB;
        rig_poll(rig, 1 + (int64_t)dice_below(&dice, 14));
        if (round % 4 != 0)
            continue;
        rig_stop(rig);
        if (round == 12)
            assert_null(rig_upgrade(rig, PLAN(scene, kind, 3, "0")));
        if (round == 16 || round == 24)
            assert_null(rig_upgrade(rig, PLAN(scene, kind, round == 16 ? 2 : 4, cache)));
        assert_true(rig_deploy(rig));
    }
    rig_finish(rig);
    return small;
}

static size_t assert_as_in_memory(struct scene *scene, const char *kind, const char *cache)
{
    struct buffer expected = {0};
    size_t small;

    expect_as_in_memory(scene, kind, &expected);
    small = run_through_changes(scene, kind, cache);
    assert_output(scene, "out", &expected);
    assert_string_equal(folder_names(scene, "local"), "");
    return small;
}

static void a_functions_state_and_timers_survive_and_checkpoints_are_incremental(void **state)
{
    assert_true(assert_as_in_memory(*state, "process", "16k") >= 8);
}

static void so_they_do_when_much_is_in_the_cache(void **state)
{
    assert_true(assert_as_in_memory(*state, "process", "600k") >= 8);
}

#define KIND_TEST(name, kind)                     \
    static void name(void **state)                \
    {                                             \
        assert_as_in_memory(*state, kind, "64k"); \
    }

KIND_TEST(sums_survive, "rolling")
KIND_TEST(sessions_survive, "session")
KIND_TEST(sliced_windows_survive, "sliced")
KIND_TEST(logged_windows_survive, "logged")
KIND_TEST(interval_joins_survive, "join")

static void batch_mode_gives_each_key_one_total(void **state)
{
    struct buffer expected = {0};

    expect_as_in_memory(*state, "batch", &expected);
    rig_run(rig_of(*state, "batch", "16k"));
    assert_output(*state, "out", &expected);
}

static void a_disk_that_fails_is_named_and_the_job_may_try_again(void **state)
{
    struct rig *rig = rig_of(*state, "process", "16k");
    const char *failure;

    scene_write(*state, "local", "a file in the folder's way");
    failure = rig_run_to_failure(rig);
    assert_contains(failure, "operator \"remember\"");
    assert_contains(failure, scene_printf(*state, "cannot keep its state in \"%s\"",
                                          scene_path(*state, "local")));
    assert_int_equal(rig->retry, RETRY_ALWAYS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_functions_state_and_timers_survive_and_checkpoints_are_incremental),
        SCENE_TEST(so_they_do_when_much_is_in_the_cache),
        SCENE_TEST(sums_survive),
        SCENE_TEST(sessions_survive),
        SCENE_TEST(sliced_windows_survive),
        SCENE_TEST(logged_windows_survive),
        SCENE_TEST(interval_joins_survive),
        SCENE_TEST(batch_mode_gives_each_key_one_total),
        SCENE_TEST(a_disk_that_fails_is_named_and_the_job_may_try_again),
    };

    use_installed_modules();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
