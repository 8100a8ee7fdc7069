/* Batch mode, and the poisoning of borrowed memory. */
#include "tests/task/numbers.h"

enum { COUNT = 3000, KEYS = 5 };

SKINK_RECORD(item, (skink_str, name), (int64_t, at), (int64_t, n));
SKINK_VALUE_STATE(previous, int64_t);

/* 1009 and COUNT have no common factor, so this visits each time once, far out of order. */
static void scatter(skink_ctx *ctx, const int64_t *n, item *out)
{
    int64_t at = *n * 1009 % COUNT;

    *out = (item){skink_str_format(ctx, "key %d", (int)(at % KEYS)), at, 1};
}
SKINK_MAP(scatter, int64_t, item);

static bool in_order(skink_ctx *ctx, const item *in)
{
    const int64_t *before = skink_state_get(ctx, previous);

    if (in->at != (before != NULL ? *before + KEYS : in->at % KEYS))
        skink_fail(ctx, "%lld is out of order", (long long)in->at);
    skink_state_put(ctx, previous, &in->at);
    return true;
}
SKINK_FILTER(in_order, item, .state = {&previous});

/* A source of the numbers below COUNT that says that it ends. */
static skink_status bounded_numbers(skink_ctx *ctx, skink_out(int64_t) out)
{
    return numbers(ctx, out);
}
SKINK_SOURCE(bounded_numbers, int64_t, .params = skink_type_of(int64_t), .state = {&next_number},
             .bounded = true);

static skink_stream(item) items_in(skink_env *env, const char *mode)
{
    skink_configure(env, "execution.runtime-mode", mode);
    return skink_event_time(
        skink_map(skink_add_source(env, bounded_numbers, .params = skink_value(int64_t, COUNT)),
                  scatter),
        at);
}

SKINK_API int totals(skink_env *env);
int totals(skink_env *env)
{
    skink_stream(item) ordered =
        skink_filter(skink_key_by(items_in(env, "automatic"), name), in_order);

    skink_write_text(skink_sum(skink_key_by(ordered, name), n), "out");
    skink_write_text(skink_sum(skink_tumble(skink_key_by(ordered, name), COUNT / 2), n), "out");
    return skink_execute(env, NULL);
}

static void a_batch_job_sees_keys_in_order_loses_nothing_and_emits_only_totals(void **state)
{
    struct buffer expected = {0};

    for (int key = 0; key < KEYS; key++)
        buffer_printf(&expected, "(key %d,%d,%d)\n(key %d,%d,%d)\n(key %d,%d,%d)\n", key, key,
                      COUNT / KEYS, key, key, COUNT / KEYS / 2, key, COUNT / 2 + key,
                      COUNT / KEYS / 2);
    assert_exactly_once(*state, "totals", &expected);
}

SKINK_BROADCAST_STATE(known, int64_t, bool);

static void count_known(skink_ctx *ctx, const item *in, skink_out(int64_t) out)
{
    if (in->at % 1000 == 0)
        skink_emit(out, (int64_t)skink_state_count(ctx, known));
}

static void learn(skink_ctx *ctx, const item *in, skink_out(int64_t) out)
{
    (void)out;
    skink_state_insert(ctx, known, &in->at, &(bool){true});
}
SKINK_CO_PROCESS(informed, item, item, int64_t, count_known, learn, NULL, .state = {&known});

SKINK_API int broadcast_first(skink_env *env);
int broadcast_first(skink_env *env)
{
    skink_stream(item) items = items_in(env, "batch");

    skink_write_text(skink_co_process(items, skink_broadcast(items), informed), "out");
    return skink_execute(env, NULL);
}

static void a_batch_job_reads_its_broadcast_input_first(void **state)
{
    struct buffer expected = {0};

    buffer_printf(&expected, "%d\n%d\n%d\n", COUNT, COUNT, COUNT);
    assert_exactly_once(*state, "broadcast_first", &expected);
}

/* ---- Poison ---- */

static void *open_memory(skink_ctx *ctx)
{
    (void)ctx;
    return NEW(skink_str);
}

/* The mistake: it keeps a borrowed string, of its input or of its scratch, for the next call. */
static void hoard(skink_ctx *ctx, const item *in, skink_out(skink_str) out)
{
    skink_str *kept = skink_local(ctx);

    if (kept->len > 0)
        skink_forward(out, kept);
    *kept = *skink_params(ctx, bool) ? skink_str_lower(ctx, in->name) : in->name;
}
SKINK_FLAT_MAP(hoard, item, skink_str, .params = skink_type_of(bool), .open = open_memory,
               .close = free);

SKINK_API int hoarding(skink_env *env);
int hoarding(skink_env *env)
{
    skink_stream(item) items = skink_map(NUMBERS(env, 3), scatter);

    skink_configure(env, "pipeline.debug.poison", "true");
    skink_print(skink_flat_map(items, hoard,
                               .params = skink_value(bool, skink_arg_int(env, "scratch", 0) != 0)));
    return skink_execute(env, NULL);
}

static void poison_shows_a_dangling_slice_at_the_next_record(void **state)
{
    for (int scratch = 0; scratch < 2; scratch++) {
        struct rig *rig =
            rig_new(*state, &(struct rig_plan){"hoarding", WORDS("--scratch", scratch ? "1" : "0"),
                                               .parallelism = 1});

        rig_run(rig);
        assert_string_equal(buffer_text(&rig->printed), "?????\n?????\n");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(a_batch_job_sees_keys_in_order_loses_nothing_and_emits_only_totals),
        SCENE_TEST(a_batch_job_reads_its_broadcast_input_first),
        SCENE_TEST(poison_shows_a_dangling_slice_at_the_next_record),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
