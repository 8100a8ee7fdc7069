/*
 * Every binding and builder call of skink.h, in what is both C and C++. Each result goes to a
 * folder of its own, and build_test.c knows what it must be.
 */
#include <skink.h>
#include <stdio.h>

SKINK_RECORD(sale, (int64_t, time), (int64_t, shop), (int64_t, cents));
SKINK_RECORD(pair, (int64_t, a), (int64_t, b));

#define SAVE(name, stream) skink_write_text(stream, "out/" name)

/* ---- One record at a time ---- */

static void cents_of(skink_ctx *ctx, const sale *in, int64_t *out)
{
    (void)ctx;
    *out = in->cents;
}
SKINK_MAP(cents_of, sale, int64_t);

static void negate(skink_ctx *ctx, const int64_t *in, int64_t *out)
{
    (void)ctx;
    *out = -*in;
}
SKINK_CO_MAP(either, sale, int64_t, int64_t, cents_of, negate);

static void square(skink_ctx *ctx, int64_t index, int64_t *out)
{
    *out = index * index + *skink_params(ctx, int64_t);
}
SKINK_GENERATOR(square, int64_t, .params = skink_type_of(int64_t));

static bool is_odd(const sale *in)
{
    return in->cents / 10 % 2 == 1;
}
SKINK_KEY(is_odd, sale, bool);

static int64_t by_shop(const sale *in, int64_t subtasks)
{
    return in->shop % subtasks;
}
SKINK_PARTITIONER(by_shop, sale);

SKINK_SIDE_OUTPUT(done, int64_t);

static void count_down(skink_ctx *ctx, const int64_t *in, skink_out(int64_t) again)
{
    if (*in > 7)
        skink_emit(again, *in - 7);
    else
        skink_forward(skink_side(ctx, done), in);
}
SKINK_PROCESS(count_down, int64_t, int64_t, NULL);

static void ask(skink_ctx *ctx, const int64_t *in, skink_promise(int64_t) promise)
{
    const int64_t both[] = {*skink_input(promise, int64_t), -*in};

    (void)ctx;
    if (*in == 1)
        skink_resolve(promise, 100);
    else if (*in == 2)
        skink_resolve_all(promise, both, 2);
    else if (*in == 3)
        skink_resolve_empty(promise);
    else if (*in == 4)
        skink_reject(promise, "not %d", 4);
    else
        skink_reject_for_good(promise, "never");
}
SKINK_ASYNC(ask, int64_t, int64_t);

static void ignore(skink_ctx *ctx, const int64_t *in, skink_promise(int64_t) promise)
{
    (void)ctx, (void)in, (void)promise;
}

static void give_up(skink_ctx *ctx, const int64_t *in, skink_out(int64_t) out)
{
    (void)ctx;
    skink_forward(out, in);
}
SKINK_ASYNC_WITH_TIMEOUT(ignore, int64_t, int64_t, give_up);

static void txn_begin(skink_ctx *ctx, int64_t *sum)
{
    (void)ctx, (void)sum;
}

static void txn_write(skink_ctx *ctx, int64_t *sum, const sale *in)
{
    (void)ctx;
    *sum += in->cents;
}

static void txn_commit(skink_ctx *ctx, const int64_t *sum)
{
    FILE *file = *sum != 0 ? fopen("committed", "w") : NULL;

    if (file != NULL && (fprintf(file, "%d", (int)*sum) < 0) + (fclose(file) != 0) > 0)
        skink_fail(ctx, "cannot commit");
}

static void txn_abort(skink_ctx *ctx, const int64_t *sum)
{
    (void)ctx, (void)sum;
}
SKINK_TWO_PHASE_SINK(ledger, sale, int64_t, txn_begin, txn_write, txn_begin, txn_commit, txn_abort);

/* ---- Folding ---- */

static void add_cents(sale *total, const sale *in)
{
    total->cents += in->cents;
}
SKINK_REDUCE(add_cents, sale);

static void mean_add(pair *acc, const sale *in)
{
    acc->a += in->cents;
    acc->b++;
}

static void mean_merge(pair *acc, const pair *other)
{
    acc->a += other->a;
    acc->b += other->b;
}

static void mean_result(skink_ctx *ctx, const pair *acc, skink_out(int64_t) out)
{
    (void)ctx;
    skink_emit(out, acc->a / acc->b);
}
SKINK_AGGREGATE(mean, sale, pair, int64_t, mean_add, mean_merge, mean_result);

/* ---- State and timers ---- */

SKINK_LIST_STATE(history, int64_t, .ttl_ms = SKINK_HOURS(1), .refresh_on_read = true);
SKINK_MAP_STATE(times, int64_t, int64_t);
SKINK_REDUCING_STATE(turnover, add_cents);
SKINK_AGGREGATING_STATE(average, mean);
SKINK_UNION_LIST_STATE(all_times, int64_t);
SKINK_BROADCAST_STATE(rules, int64_t, bool);

static void remember(skink_ctx *ctx, const sale *in, skink_out(pair) out)
{
    (void)out;
    skink_state_add(ctx, history, &in->cents);
    skink_state_insert(ctx, times, &in->cents, &in->time);
    skink_state_add(ctx, turnover, in);
    skink_state_add(ctx, average, in);
    skink_state_add(ctx, all_times, &in->time);
    skink_timer_set(ctx, SKINK_EVENT_TIME, 100);
    skink_timer_set(ctx, SKINK_EVENT_TIME, 200);
}

static void recall(skink_ctx *ctx, skink_timer timer, skink_out(pair) out)
{
    const int64_t first = *skink_state_at(ctx, history, 0);

    skink_timer_cancel(ctx, timer.clock, 200);
    skink_emit(out, first, *skink_state_find(ctx, times, &first));
    skink_emit(out, skink_state_get(ctx, turnover)->cents, skink_state_get(ctx, average)->b);
    skink_state_remove(ctx, times, &first);
    if (skink_state_count(ctx, times) == 1)
        skink_emit(out, *skink_state_key_at(ctx, times, 0),
                   (int64_t)skink_state_count(ctx, all_times));
}
SKINK_PROCESS(remember, sale, pair, recall,
              .state = {&history, &times, &turnover, &average, &all_times});

static void await_rules(skink_ctx *ctx, const sale *in, skink_out(int64_t) out)
{
    (void)in, (void)out;
    skink_timer_set(ctx, SKINK_EVENT_TIME, 100);
}

static void add_rule(skink_ctx *ctx, const int64_t *shop, skink_out(int64_t) out)
{
    const bool wanted = true;

    (void)out;
    if (*shop != 1)
        skink_state_insert(ctx, rules, shop, &wanted);
}

static void apply_rules(skink_ctx *ctx, skink_timer timer, skink_out(int64_t) out)
{
    (void)timer;
    if (skink_state_find(ctx, rules, skink_key(ctx, int64_t)) != NULL)
        skink_forward(out, skink_key(ctx, int64_t));
}
SKINK_CO_PROCESS(ruled, sale, int64_t, int64_t, await_rules, add_rule, apply_rules,
                 .key = skink_type_of(int64_t), .state = {&rules});

/* ---- Windows and joins ---- */

static void size_of(skink_ctx *ctx, const sale *in, size_t count, skink_out(pair) out)
{
    (void)in;
    skink_emit(out, .a = skink_current_window(ctx).start_ms, .b = (int64_t)count);
}
SKINK_WINDOW(size_of, sale, pair);

static void differ(skink_ctx *ctx, const sale *a, const sale *b, skink_out(pair) out)
{
    (void)ctx;
    if (a->cents < b->cents)
        skink_emit(out, a->cents, b->cents);
}
SKINK_JOIN(differ, sale, sale, pair);

static void sizes(skink_ctx *ctx, const sale *a, size_t a_count, const sale *b, size_t b_count,
                  skink_out(pair) out)
{
    (void)ctx, (void)a, (void)b;
    skink_emit(out, (int64_t)a_count, (int64_t)b_count);
}
SKINK_CO_GROUP(sizes, sale, sale, pair);

static int64_t gap_of(const sale *in)
{
    return in->shop == 1 ? 1 : 30;
}
SKINK_GAP(gap_of, sale);

static double rise(const sale *earlier, const sale *later)
{
    return (double)(later->cents - earlier->cents);
}
SKINK_DELTA(rise, sale);

static skink_firing over_budget(skink_ctx *ctx, int64_t *spent, const sale *in)
{
    *spent += in->cents;
    return *spent > *skink_params(ctx, int64_t) ? SKINK_FIRE_AND_PURGE : SKINK_CONTINUE;
}
SKINK_TRIGGER(budget, sale, int64_t, over_budget, NULL, NULL, .params = skink_type_of(int64_t));

static int64_t hasty(skink_ctx *ctx, const sale *in)
{
    (void)ctx;
    return in->time + 10;
}
SKINK_WATERMARKS(hasty, sale);

/* ---- The graph ---- */

#define SUM(windowed) skink_map(skink_sum(windowed, cents), cents_of)

static void add_windows(skink_stream(sale) sales, skink_keyed(sale) shops)
{
    const size_t two = 2;
    skink_windowed(sale) rushed =
        skink_tumble(skink_event_time(sales, time, .watermarks = skink_watermarks(hasty)), 10);

    SAVE("tumble", skink_apply(skink_tumble(shops, 10, .offset_ms = 5), size_of));
    SAVE("slide", skink_aggregate(skink_slide(sales, 20, 10), mean));
    SAVE("session", SUM(skink_session(shops, 5)));
    SAVE("session_with", SUM(skink_session_with(shops, gap_of)));
    SAVE("count", SUM(skink_count_window(shops, 2)));
    SAVE("count_slide", SUM(skink_count_slide(sales, 2, 1)));
    SAVE("count_trigger", SUM(skink_global_window(sales, .trigger = skink_count_trigger(two),
                                                  .evictor = skink_count_evictor(3))));
    SAVE("time_trigger",
         SUM(skink_global_window(sales, .trigger = skink_time_trigger(SKINK_EVENT_TIME),
                                 .evictor = skink_time_evictor(15))));
    SAVE("delta_trigger", SUM(skink_global_window(sales, .trigger = skink_delta_trigger(15, rise),
                                                  .evictor = skink_delta_evictor(15, rise))));
    SAVE("continuous_trigger",
         SUM(skink_tumble(sales, 30, .trigger = skink_continuous_trigger(SKINK_EVENT_TIME, 10),
                          .purge = true)));
    SAVE("custom_trigger", SUM(skink_global_window(sales, .trigger = skink_custom_trigger(budget),
                                                   .trigger_params = skink_value(int64_t, 50))));
    SAVE("on_time", SUM(rushed));
    SAVE("late", skink_map(skink_late(rushed), cents_of));
    SAVE("join", skink_join(skink_tumble(shops, 10), shops, differ));
    SAVE("co_group", skink_co_group(skink_tumble(shops, 20), shops, sizes));
    SAVE("interval_join", skink_interval_join(shops, shops, 0, 6, differ));
}

int skink_main(skink_env *env)
{
    const sale all[] = {{0, 1, 10}, {4, 2, 20}, {7, 1, 30}, {12, 1, 40}, {25, 2, 50}};
    skink_stream(sale) sales = skink_event_time(skink_from_elements(env, sale, all, 5), time);
    skink_keyed(sale) shops = skink_key_by(sales, shop);
    skink_stream(int64_t) numbers = skink_from_sequence(env, 1, 3);
    skink_stream(int64_t) loop = skink_iterate(skink_map(sales, cents_of));
    skink_stream(int64_t) again = skink_process(loop, count_down);

    skink_close_with(loop, again);
    SAVE("iterate", skink_side_output(again, done));
    SAVE("generate", skink_generate(env, square, 3,
                                    .params = skink_value(int64_t, skink_env_parallelism(env))));
    SAVE("async", skink_async(numbers, ask, .capacity = 2, .unordered = true));
    SAVE("timeout", skink_async(numbers, ignore, .timeout_ms = 1));
    SAVE("co_map", skink_co_map(sales, numbers, either));
    SAVE("co_process", skink_co_process(shops, skink_broadcast(numbers), ruled));
    SAVE("state", skink_process(shops, remember));
    SAVE("key_with", skink_map(skink_reduce(skink_key_with(sales, is_odd), add_cents), cents_of));
    SAVE("min", skink_union(skink_min(shops, cents), skink_min_by(shops, cents)));
    SAVE("max", skink_union(skink_max(shops, cents), skink_max_by(shops, cents)));
    SAVE("partition", skink_map(skink_partition_with(sales, by_shop), cents_of));
    SAVE("edges", skink_global(skink_shuffle(skink_rescale(
                      skink_rebalance(skink_partition_forward(skink_ingestion_time(numbers)))))));
    skink_add_sink(sales, ledger);
    add_windows(sales, shops);
    return skink_execute(env, "everything");
}

/* ---- Further entry functions ---- */

SKINKP_BEGIN_DECLS
SKINK_API int echo(skink_env *env);
SKINK_API int collect(skink_env *env);
SKINKP_END_DECLS

int echo(skink_env *env)
{
    int64_t port = skink_arg_int(env, "port", 0);

    skink_write_socket(skink_read_socket(env, "127.0.0.1", port, .retries = 0), "127.0.0.1", port,
                       .delimiter = ";");
    return skink_execute(env, "echo");
}

SKINK_ACCUMULATOR(largest, SKINK_MAXIMUM, int64_t);
SKINK_ACCUMULATOR(typical, SKINK_AVERAGE, double, .name = "the average");
SKINK_COUNTER(measured);
SKINK_GAUGE(latest);

static bool measure(skink_ctx *ctx, const int64_t *in)
{
    skink_accumulate(ctx, largest, *in);
    skink_accumulate(ctx, typical, *in);
    skink_counter_add(ctx, measured, 1);
    skink_gauge_set(ctx, latest, (double)*in);
    return *in % 2 == 0;
}
SKINK_FILTER(measure, int64_t);

static void report(skink_job *job, void *sum)
{
    printf("sum %d, largest %d, average %.1f\n", (int)*(const int64_t *)sum,
           (int)skink_job_accumulator(job, largest), skink_job_accumulator(job, typical));
}

int collect(skink_env *env)
{
    skink_iterator(int64_t) evens =
        skink_collect(skink_filter(skink_from_sequence(env, 1, 6), measure));
    int64_t sum = 0;
    skink_job *job = skink_execute_async(env, "collect");

    for (const int64_t *even; (even = skink_next(evens)) != NULL;)
        sum += *even;
    report(job, &sum);
    skink_add_listener(env, .executed = report, .arg = &sum);
    skink_print(skink_filter(skink_from_sequence(env, 7, 7), measure));
    return skink_job_wait(job) || skink_execute(env, "again");
}
