/* Mistakes with time, windows, joins and loops that compile: each is refused, with its line. */
#include "config/config.h"
#include "graph/env.h"
#include "tests/operators/window_functions.h"

SKINK_BROADCAST_STATE(rules, int64_t, int64_t);
SKINK_SIDE_OUTPUT(extra, event);

static void pass(skink_ctx *ctx, const event *in, skink_out(event) out)
{
    (void)ctx;
    skink_forward(out, in);
}

static void ring(skink_ctx *ctx, skink_timer timer, skink_out(event) out)
{
    (void)ctx;
    skink_emit(out, .at = timer.at_ms);
}
SKINK_PROCESS(pass, event, event, ring);
SKINK_CO_PROCESS(ruled, event, event, event, pass, pass, NULL, .state = {&rules});

static skink_status endless(skink_ctx *ctx, skink_out(event) out)
{
    pass(ctx, &(event){0}, out);
    return SKINK_MORE;
}
SKINK_SOURCE(endless, event);

static skink_stream(int64_t) extra_of_another_type(skink_stream(event) in)
{
    const skink_side_def same_name = {"extra", skink_type_of(int64_t)};

    skink_side_output(in, extra);
    return (void *)skink_raw_side_output((void *)in, &same_name,
                                         &(skink_opts){.size = sizeof(skink_opts)});
}

struct attempt {
    skink_env env;
    struct program_call call;
    skink_stream(event) untimed;
};

static int must_not_run(void *arg, const job_graph *graph, struct error *error)
{
    (void)arg, (void)graph;
    return error_set(error, ERROR_INVALID, "it was not refused");
}

static skink_stream(event) begin(struct attempt *attempt)
{
    attempt->call = (struct program_call){.config = config_new(), .execute = must_not_run};
    env_init(&attempt->env, &attempt->call);
    return attempt->untimed = skink_add_source(&attempt->env, endless);
}

static void assert_refused(struct scene *scene, struct attempt *attempt, const char *why, int line)
{
    const char *message;

    assert_int_equal(skink_execute(&attempt->env, NULL), 1);
    message = scene_printf(scene, "%s", skink_env_error(&attempt->env));
    env_free(&attempt->env);
    config_free((struct config *)attempt->call.config);
    assert_contains(message, why);
    if (line > 0)
        assert_contains(message, scene_printf(scene, "%s:%d: ", __FILE__, line));
}

/* The calls have `s`, a stream with event time, and `k`, which is that with a key. */
#define REFUSED_AT(line, why, ...)                                           \
    do {                                                                     \
        struct attempt attempt;                                              \
        skink_stream(event) s = skink_event_time(begin(&attempt), at);       \
        __attribute__((unused)) skink_keyed(event) k = skink_key_by(s, key); \
                                                                             \
        (void)({ __VA_ARGS__; });                                            \
        assert_refused(*state, &attempt, why, line);                         \
    } while (0)

/* Compilers differ on the line of a call that spans several, so each stands on one. */
#define REFUSED(...) REFUSED_AT(__LINE__, __VA_ARGS__)

static void event_time_needs_timestamps(void **state)
{
    static const char why[] = "needs event time, and its input has no timestamps";

#define UNTIMED skink_key_by(attempt.untimed, key)
    REFUSED(why, skink_tumble(UNTIMED, 10));
    REFUSED(why, skink_session(skink_union(s, attempt.untimed), 10));
    REFUSED(why, skink_join(skink_tumble(k, 10), UNTIMED, pair));
    REFUSED(why, skink_interval_join(UNTIMED, k, 0, 1, pair));
    REFUSED(why, skink_global_window(UNTIMED, .trigger = skink_continuous_trigger(0, 5)));
    REFUSED_AT(0, "not refused", skink_tumble(UNTIMED, 10, .clock = SKINK_PROCESSING_TIME));
}

static void windows_need_sound_options(void **state)
{
    REFUSED("must be above 0, not -5", skink_tumble(k, -5));
    REFUSED("must be above 0, not 0", skink_session(k, 0));
    REFUSED("must be above 0", skink_count_window(k, 0));
    REFUSED("must be above 0", skink_tumble(k, 9, .evictor = skink_count_evictor(0)));
    REFUSED("would fall into 1000000 windows", skink_slide(k, 1000000, 1));
    REFUSED("must be less than their step", skink_slide(k, 20, 5, .offset_ms = -5));
    REFUSED(".lateness_ms is negative", skink_tumble(k, 10, .lateness_ms = -1));
    REFUSED("SKINK_PROCESSING_TIME, not 2", skink_tumble(k, 10, .clock = 2));
    REFUSED("SKINK_PROCESSING_TIME, not 7", skink_tumble(k, 9, .trigger = skink_time_trigger(7)));
    REFUSED("needs .params", skink_tumble(k, 10, .trigger = skink_custom_trigger(moody)));
    REFUSED("\"delta\" cannot", skink_session(k, 9, .trigger = skink_delta_trigger(1, delta)));
    REFUSED("\"in_order\" cannot", skink_aggregate(skink_session(k, 10), in_order));
    REFUSED("cannot be parallel", skink_sum(skink_tumble(s, 10), value, .parallelism = 2));
    REFUSED("skink_late comes after", skink_late(skink_tumble(k, 10)));
    REFUSED("negative or absurdly long", skink_event_time(s, at, .out_of_order_ms = -1));
}

static void two_inputs_need_to_fit(void **state)
{
    REFUSED("only one of the two inputs has a key", skink_join(skink_tumble(k, 10), s, pair));
    REFUSED("differ in type", skink_interval_join(k, skink_key_by(s, name), 0, 1, pair));
    REFUSED("cannot reach from 2 ms to 1 ms", skink_interval_join(k, k, 2, 1, pair));
    REFUSED("takes no evictor", skink_join(skink_count_slide(k, 3, 2), k, pair));
    REFUSED("its second input needs skink_broadcast", skink_co_process(s, s, ruled));
}

static void edges_and_loops_need_to_fit(void **state)
{
    REFUSED("has timers, so its input needs skink_key_by", skink_process(s, pass));
    REFUSED("cannot lead from", skink_print(skink_partition_forward(s), .parallelism = 2));
    REFUSED("is not the result of a function", skink_side_output(s, extra));
    REFUSED_AT(0, "is read as two types", extra_of_another_type(skink_process(k, pass)));
    REFUSED("exactly one skink_close_with", skink_iterate(s));
    REFUSED("takes first what skink_iterate returned", skink_close_with(s, s));
    REFUSED("does not come from the iteration", skink_close_with(skink_iterate(s), s));
    REFUSED("cannot be part", s = skink_iterate(s), skink_close_with(s, skink_rescale(s)));
    REFUSED_AT(0, "cannot be nested", skink_stream(event) outer = skink_iterate(s);
               s = skink_iterate(outer); skink_close_with(s, s); skink_close_with(outer, s));
    REFUSED_AT(0, "batch mode cannot run \"endless\", which is not bounded",
               skink_configure(&attempt.env, "execution.runtime-mode", "batch"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(event_time_needs_timestamps),
        SCENE_TEST(windows_need_sound_options),
        SCENE_TEST(two_inputs_need_to_fit),
        SCENE_TEST(edges_and_loops_need_to_fit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
