/* When a job's hooks run, and what happens while a task waits. */
#include <inttypes.h>
#include <unistd.h>

#include "tests/task/numbers.h"

/* What the test and its job share. The job gets its address as the flag --probe. */
struct probe {
    struct buffer log; /* the test reads it once the job has stopped */
    _Atomic int64_t made, taken, taken_at_barrier, watermark;
    atomic_bool released;
};

static void free_probe(void *probe)
{
    buffer_free(&((struct probe *)probe)->log);
    free(probe);
}

static struct rig *probed_rig(struct scene *scene, struct rig_plan plan, struct probe **probe)
{
    *probe = NEW(struct probe);
    scene_defer(scene, free_probe, *probe);
    plan.arguments = WORDS("--probe", scene_printf(scene, "%" PRIdPTR, (intptr_t)*probe));
    return rig_new(scene, &plan);
}

#define TAKES_PROBE     .params = skink_type_of(int64_t)
#define GIVE_PROBE(env) .params = skink_value(int64_t, skink_arg_int(env, "probe", 0))

static struct probe *probe_of(skink_ctx *ctx)
{
    return (struct probe *)(intptr_t)*skink_params(ctx, int64_t);
}

/* ---- Hooks ---- */

SKINK_OPERATOR_LIST_STATE(taken, int64_t);

static void *log_open(skink_ctx *ctx)
{
    const int64_t *restored = skink_state_at(ctx, taken, 0);
    struct probe *probe = probe_of(ctx);

    probe->taken = restored != NULL ? *restored : 0;
    buffer_printf(&probe->log, "%s@%" PRId64 " ", skink_restored(ctx) ? "reopen" : "open",
                  probe->taken);
    return probe;
}

static void log_snapshot(skink_ctx *ctx, uint64_t checkpoint)
{
    int64_t count = probe_of(ctx)->taken;

    skink_state_clear(ctx, taken);
    skink_state_add(ctx, taken, &count);
    buffer_printf(&probe_of(ctx)->log, "snapshot%" PRIu64 "@%" PRId64 " ", checkpoint, count);
}

static void log_commit(skink_ctx *ctx, uint64_t checkpoint)
{
    buffer_printf(&probe_of(ctx)->log, "commit%" PRIu64 " ", checkpoint);
}

static void log_finish(skink_ctx *ctx)
{
    buffer_printf(&probe_of(ctx)->log, "finish@%" PRId64 " ", probe_of(ctx)->taken);
}

static void log_close(void *probe)
{
    buffer_printf(&((struct probe *)probe)->log, "close; ");
}

static void logged(skink_ctx *ctx, const int64_t *n)
{
    (void)n;
    ((struct probe *)skink_local(ctx))->taken++;
}
SKINK_SINK(logged, int64_t, TAKES_PROBE, .state = {&taken}, .open = log_open,
           .snapshot = log_snapshot, .commit = log_commit, .finish = log_finish,
           .close = log_close);

SKINK_API int hooked(skink_env *env);
int hooked(skink_env *env)
{
    skink_add_sink(NUMBERS(env, 500), logged, GIVE_PROBE(env));
    return skink_execute(env, NULL);
}

static void take_checkpoint(struct rig *rig, int64_t polls, bool final)
{
    rig_poll(rig, polls);
    rig_trigger(rig, final);
    assert_true(rig_complete(rig));
}

static void hooks_run_in_order_and_finish_only_once(void **state)
{
    struct probe *probe;
    struct rig *rig =
        probed_rig(*state, (struct rig_plan){.entry = "hooked", .unchained = true}, &probe);

    assert_true(rig_deploy(rig));
    take_checkpoint(rig, 1, false);
    take_checkpoint(rig, 2, false);
    rig_commit(rig);
    rig_poll(rig, 2);
    rig_stop(rig);

    assert_true(rig_deploy(rig));
    take_checkpoint(rig, RIG_UNLIMITED, true);
    rig_run(rig);
    assert_string_equal(buffer_text(&probe->log),
                        "open@0 snapshot1@50 snapshot2@150 commit2 close; "
                        "reopen@150 finish@500 snapshot3@500 close; "
                        "reopen@500 snapshot4@500 commit4 close; ");
}

/* ---- Back pressure ---- */

SKINK_ARRAY(ballast, uint8_t, 1024);

enum { FLOOD = 40000 };

static void flood(skink_ctx *ctx, const int64_t *n, skink_out(ballast) out)
{
    for (int i = 0; i < FLOOD && !skink_failed(ctx); i++) {
        skink_emit(out, {(uint8_t)*n});
        probe_of(ctx)->made++;
    }
}
SKINK_FLAT_MAP(flood, int64_t, ballast, TAKES_PROBE);

static void blocked(skink_ctx *ctx, const ballast *in)
{
    (void)in;
    while (!probe_of(ctx)->released && !skink_failed(ctx))
        process_pause();
    probe_of(ctx)->taken++;
}
SKINK_SINK(blocked, ballast, TAKES_PROBE);

SKINK_API int flooded(skink_env *env);
int flooded(skink_env *env)
{
    skink_add_sink(skink_flat_map(NUMBERS(env, 1), flood, GIVE_PROBE(env)), blocked,
                   GIVE_PROBE(env), .slot_group = "apart");
    return skink_execute(env, NULL);
}

/* That nothing more comes can only be seen by looking for a while. */
static void wait_for_standstill(struct rig *rig, struct probe *probe)
{
    int64_t made = 0;

    RIG_WAIT(rig, probe->made > 0);
    for (int turns = 0; turns < 50; turns++) {
        turns *= made == probe->made;
        made = probe->made;
        rig_turn(rig);
    }
}

static void a_blocked_sink_holds_up_even_a_single_call(void **state)
{
    for (uint32_t workers = 1; workers <= 2; workers++) {
        struct probe *probe;
        struct rig *rig =
            probed_rig(*state, (struct rig_plan){.entry = "flooded", .workers = workers}, &probe);

        assert_true(rig_deploy(rig));
        rig_poll(rig, 1);
        wait_for_standstill(rig, probe);
        assert_in_range(probe->made * sizeof(ballast), 1, 1 << 20);

        /* The stop reaches a task in the middle of its wait. */
        rig_stop(rig);
        probe->made = probe->taken = 0;
        assert_true(rig_deploy(rig));
        rig_poll(rig, 1);
        wait_for_standstill(rig, probe);
        probe->released = true;
        take_checkpoint(rig, RIG_UNLIMITED, true);
        assert_int_equal(probe->taken, FLOOD);
        rig_stop(rig);
    }
}

SKINK_RECORD(crate, (int64_t, number), (skink_bytes, load));

enum { FANNED = 16, FAN_OUT = 1000, LOAD_BYTES = 16 << 10, THROTTLE_US = 200 };

static void fan_out(skink_ctx *ctx, const int64_t *n, skink_out(crate) out)
{
    static const uint8_t load[LOAD_BYTES];

    for (int i = 0; i < FAN_OUT && !skink_failed(ctx); i++)
        skink_emit(out, *n * FAN_OUT + i, bytes_of(load, sizeof load));
}
SKINK_FLAT_MAP(fan_out, int64_t, crate);

static void note_barrier(skink_ctx *ctx, uint64_t checkpoint)
{
    (void)checkpoint;
    probe_of(ctx)->taken_at_barrier = probe_of(ctx)->taken;
}

static void unload(skink_ctx *ctx, const crate *in, int64_t *out)
{
    if (!probe_of(ctx)->released)
        usleep(THROTTLE_US);
    probe_of(ctx)->taken++;
    *out = in->load.len == LOAD_BYTES ? in->number : -1;
}
SKINK_MAP(unload, crate, int64_t, TAKES_PROBE, .snapshot = note_barrier);

SKINK_API int throttled(skink_env *env);
int throttled(skink_env *env)
{
    skink_stream(crate) crates = skink_flat_map(skink_from_sequence(env, 0, FANNED - 1), fan_out);

    skink_write_text(skink_map(crates, unload, GIVE_PROBE(env), .slot_group = "apart"), "out");
    return skink_execute(env, NULL);
}

/* The wait is counted in records, so that the speed of the machine does not matter. */
static void a_barrier_waits_for_the_fan_out_of_one_record_at_a_throttled_sink(void **state)
{
    for (uint32_t workers = 1; workers <= 2; workers++) {
        struct buffer expected = {0};
        struct probe *probe;
        struct rig *rig =
            probed_rig(*state, (struct rig_plan){.entry = "throttled", .workers = workers}, &probe);

        assert_true(rig_deploy(rig));
        rig->polls = RIG_UNLIMITED;
        RIG_WAIT(rig, probe->taken > 0);
        for (int checkpoint = 0; checkpoint < 3; checkpoint++) {
            int64_t before;

            rig_trigger(rig, false);
            before = probe->taken;
            assert_true(rig_complete(rig));
            assert_true(probe->taken_at_barrier - before < FAN_OUT + FAN_OUT / 2);
        }
        rig_stop(rig);
        probe->released = true;
        rig_run(rig);
        for (int n = 0; n < FANNED * FAN_OUT; n++)
            buffer_printf(&expected, "%d\n", n);
        assert_output(*state, "out", &expected);
        folder_remove(*state, "out");
    }
}

static void few_records_wait_in_an_exchange_ahead_of_that_fan_out(void **state)
{
    struct probe *probe;
    struct rig *rig =
        probed_rig(*state, (struct rig_plan){.entry = "throttled", .unchained = true}, &probe);
    int64_t before;

    assert_true(rig_deploy(rig));
    rig->polls = RIG_UNLIMITED;
    RIG_WAIT(rig, probe->taken > FAN_OUT);
    rig_trigger(rig, false);
    before = probe->taken;
    assert_true(rig_complete(rig));
    assert_true(probe->taken_at_barrier - before < FANNED / 2 * FAN_OUT);
}

/* ---- Idle tasks ---- */

static void note_watermark(skink_ctx *ctx, uint64_t checkpoint)
{
    (void)checkpoint;
    probe_of(ctx)->watermark = skink_watermark(ctx);
}

static void watched(skink_ctx *ctx, const int64_t *n)
{
    (void)n;
    probe_of(ctx)->taken++;
}
SKINK_SINK(watched, int64_t, TAKES_PROBE, .snapshot = note_watermark);

/* It never ends, and after its one record it promises nothing more. */
static skink_status lagging(skink_ctx *ctx, skink_out(int64_t) out)
{
    if (skink_subtask(ctx) == 0)
        return SKINK_END;
    if (skink_watermark(ctx) == INT64_MIN)
        skink_emit(out, 0);
    skink_emit_watermark(ctx, 100 * skink_subtask(ctx));
    skink_sleep_until(ctx, skink_now_ns() + 3600 * NS_PER_SECOND);
    return SKINK_MORE;
}
SKINK_SOURCE(lagging, int64_t);

SKINK_API int idling(skink_env *env);
int idling(skink_env *env)
{
    skink_add_sink(skink_add_source(env, lagging, .parallelism = 3), watched, GIVE_PROBE(env));
    return skink_execute(env, NULL);
}

static void sleeping_sources_deliver_and_the_slowest_sets_the_watermark(void **state)
{
    struct probe *probe;
    struct rig *rig =
        probed_rig(*state, (struct rig_plan){.entry = "idling", .workers = 3}, &probe);

    assert_true(rig_deploy(rig));
    rig_poll(rig, 3);
    RIG_WAIT(rig, probe->taken == 2);
    take_checkpoint(rig, 0, false);
    assert_int_equal(probe->watermark, 100);

    /* No source is polled, so this one comes from the checkpoint. */
    rig_stop(rig);
    probe->watermark = 0;
    assert_true(rig_deploy(rig));
    take_checkpoint(rig, 0, false);
    assert_int_equal(probe->watermark, 100);
}

/* ---- Printing ---- */

SKINK_API int printed(skink_env *env);
int printed(skink_env *env)
{
    skink_print(NUMBERS(env, 3));
    return skink_execute(env, NULL);
}

static void print_names_the_subtask_if_there_are_several(void **state)
{
    struct rig *single = rig_new(*state, &(struct rig_plan){.entry = "printed"});
    struct rig *pair;

    rig_run(single);
    assert_string_equal(buffer_text(&single->printed), "0\n1\n2\n");
    pair = rig_new(*state, &(struct rig_plan){.entry = "printed", .parallelism = 2});
    rig_run(pair);
    assert_same_lines(buffer_text(&pair->printed), "1> 0\n2> 1\n1> 2\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(hooks_run_in_order_and_finish_only_once),
        SCENE_TEST(a_blocked_sink_holds_up_even_a_single_call),
        SCENE_TEST(a_barrier_waits_for_the_fan_out_of_one_record_at_a_throttled_sink),
        SCENE_TEST(few_records_wait_in_an_exchange_ahead_of_that_fan_out),
        SCENE_TEST(sleeping_sources_deliver_and_the_slowest_sets_the_watermark),
        SCENE_TEST(print_names_the_subtask_if_there_are_several),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
