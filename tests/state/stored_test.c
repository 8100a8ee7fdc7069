/*
 * A checkpoint in the first version of the format, which every later Skink has to restore. The file
 * first.checkpoint is the metadata of the job below after its first 50 numbers. Never renew it: a
 * new format gets another file.
 */
#include <inttypes.h>

#include "tests/task/numbers.h"

SKINK_RECORD(item, (int64_t, parity), (skink_str, name), (int64_t, n));

static void name_it(skink_ctx *ctx, const int64_t *n, item *out)
{
    (void)ctx;
    *out = (item){*n % 2, skink_str_of(*n % 2 == 0 ? "even" : "not divisible by two"), *n};
}
SKINK_MAP(name_it, int64_t, item);

SKINK_VALUE_STATE(total, int64_t);
SKINK_LIST_STATE(samples, item);
SKINK_MAP_STATE(latest, int64_t, int64_t);

/* All but the total is settled before the checkpoint, and is shown only after it. */
static void remember(skink_ctx *ctx, const item *in, skink_out(skink_str) out)
{
    (void)out;
    *skink_state_edit(ctx, total) += in->n;
    if (in->n < 2)
        skink_timer_set(ctx, SKINK_EVENT_TIME, 55);
    if (in->n % 20 < 2)
        skink_state_add(ctx, samples, in);
    if (in->n < 50)
        skink_state_insert(ctx, latest, &(int64_t){in->n % 3}, &in->n);
}

static void recall(skink_ctx *ctx, skink_timer timer, skink_out(skink_str) out)
{
    const item *third = skink_state_at(ctx, samples, 2);
    const int64_t *found = skink_state_find(ctx, latest, &(int64_t){0});
    skink_str line = skink_str_of("state is missing");

    (void)timer;
    if (third != NULL && found != NULL)
        line =
            skink_str_format(ctx, STR_FORMAT ": %" PRId64 " %" PRId64 " %" PRId64,
                             STR_ARG(third->name), *skink_state_edit(ctx, total), third->n, *found);
    skink_forward(out, &line);
}
SKINK_PROCESS(remember, item, skink_str, recall, .state = {&total, &samples, &latest});

static bool is_rare(skink_ctx *ctx, const item *in)
{
    (void)ctx;
    return in->n % 50 == 4;
}
SKINK_FILTER(is_rare, item);

static void count_all(skink_ctx *ctx, const item *items, size_t count, skink_out(int64_t) out)
{
    (void)ctx, (void)items;
    skink_emit(out, (int64_t)count);
}
SKINK_WINDOW(count_all, item, int64_t);

SKINK_API int stateful(skink_env *env);
int stateful(skink_env *env)
{
    skink_stream(item) items = skink_map(NUMBERS(env, 60), name_it);
    skink_keyed(item) by_word = skink_key_by(items, parity);
    skink_keyed(item) by_text = skink_key_by(items, name);
    skink_keyed(item) by_both = skink_key_by(items, name, parity);
    skink_stream(item) rare = skink_filter(items, is_rare);

    skink_print(skink_process(by_text, remember));
    skink_print(skink_sum(skink_key_by(rare, parity), n));
    skink_print(skink_sum(skink_slide(by_word, 60, 20), n));
    skink_print(skink_max(skink_session(by_both, 10), n));

    /* The lateness keeps it on the general operator, whose state the file holds. */
    skink_print(skink_apply(skink_tumble(by_text, 40, .lateness_ms = 1), count_all));
    return skink_execute(env, NULL);
}

static const char *printed_after(struct scene *scene, const char *entry, const char *file)
{
    struct rig *rig = rig_new(scene, &(struct rig_plan){.entry = entry});
    struct buffer metadata = {0};
    struct error error;

    REQUIRE(fs_read_file(fs_local(), scene_source(scene, file), SIZE_MAX, &metadata, &error) == 0,
            &error);
    rig_adopt(rig, buffer_bytes(&metadata));
    buffer_free(&metadata);
    rig_run(rig);
    return buffer_text(&rig->printed);
}

static void the_first_version_is_restored(void **state)
{
    assert_same_lines(printed_after(*state, "stateful", "tests/state/first.checkpoint"),
                      "even: 870 40 48\nnot divisible by two: 900 41 45\n"
                      "(0,even,58)\n"
                      "(0,even,870)\n(0,even,780)\n(0,even,490)\n"
                      "(1,not divisible by two,900)\n(1,not divisible by two,800)\n"
                      "(1,not divisible by two,500)\n"
                      "(0,even,58)\n(1,not divisible by two,59)\n"
                      "10\n10\n");
}

static void add_item(int64_t *sum, const item *in)
{
    *sum += in->n;
}

static void add_sum(int64_t *sum, const int64_t *other)
{
    *sum += *other;
}

static void emit_sum(skink_ctx *ctx, const int64_t *sum, skink_out(int64_t) out)
{
    (void)ctx;
    skink_forward(out, sum);
}
SKINK_AGGREGATE(sum_up, item, int64_t, int64_t, add_item, add_sum, emit_sum);

static void multiply(skink_ctx *ctx, const item *a, const item *b, skink_out(int64_t) out)
{
    (void)ctx;
    skink_emit(out, a->n * b->n);
}
SKINK_JOIN(multiply, item, item, int64_t);

/* first-windows.checkpoint is this job's, at the same point: logs, slices and an interval join. */
SKINK_API int windowed(skink_env *env);
int windowed(skink_env *env)
{
    skink_stream(item) items = skink_map(NUMBERS(env, 60), name_it);
    skink_keyed(item) by_text = skink_key_by(items, name);
    skink_keyed(item) rare = skink_key_by(skink_filter(items, is_rare), name);

    skink_print(skink_apply(skink_tumble(by_text, 40), count_all));
    skink_print(skink_aggregate(skink_slide(by_text, 60, 20), sum_up));
    skink_print(skink_interval_join(rare, rare, 1, 50, multiply));
    return skink_execute(env, NULL);
}

static void so_are_its_logs_slices_and_interval_joins(void **state)
{
    assert_same_lines(printed_after(*state, "windowed", "tests/state/first-windows.checkpoint"),
                      "10\n10\n870\n780\n490\n900\n800\n500\n216\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(the_first_version_is_restored),
        SCENE_TEST(so_are_its_logs_slices_and_interval_joins),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
