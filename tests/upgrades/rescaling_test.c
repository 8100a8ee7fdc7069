/* Every kind of state through a seeded series of rescalings, up and down. The output must be exact.
 */
#include <inttypes.h>
#include <pthread.h>

#include "tests/upgrades/saving.h"

enum { COUNT = 30000, ROUNDS = 7, PARALLELISM_MOST = 5, SEEDS = 3 };

/* Of the attempt that has just been stopped. */
static _Atomic int64_t last_parallelism;

/* An async function puts off the numbers with this remainder, until the generator has run out. */
static _Atomic int64_t unanswered = -1;
static atomic_bool has_run_out;

/* A job may be rescaled before or after a commit, and after work that no checkpoint has. */
static void stop_somehow(struct rig *rig, struct dice *dice, uint32_t pace)
{
    for (uint64_t left = 1 + dice_below(dice, 2); left > 0; left--) {
        rig_poll(rig, 1 + (int64_t)dice_below(dice, pace));
        take_checkpoint(rig);
    }
    if (dice_below(dice, 2) == 0)
        rig_commit(rig);
    if (dice_below(dice, 2) == 0) {
        rig_poll(rig, 2);
        rig_trigger(rig, false);
    }
    rig_stop(rig);
}

/* Leaves the last attempt running. There are up to `pace` polls between two checkpoints. */
static struct rig *rescale_often(struct scene *scene, struct rig_plan plan, uint64_t seed,
                                 uint32_t pace)
{
    struct dice dice = {seed};
    struct rig *rig;

    plan.parallelism = 1 + (int)dice_below(&dice, PARALLELISM_MOST);
    rig = rig_new(scene, &plan);
    has_run_out = false;
    for (int round = 0; round < ROUNDS; round++) {
        unanswered = (int64_t)dice_below(&dice, 10);
        deploy(rig);
        stop_somehow(rig, &dice, pace);
        last_parallelism = plan.parallelism;
        plan.parallelism = 1 + (int)dice_below(&dice, PARALLELISM_MOST);
        plan.unchained = dice_below(&dice, 3) == 0;
        upgrade(rig, &plan);
        if (dice_below(&dice, 2) == 0)
            rig->savepoint = 0; /* as for a running job */
    }
    unanswered = -1;
    deploy(rig);
    return rig;
}

static void assert_exact(struct scene *scene, struct rig_plan plan, const char *lines,
                         uint32_t pace)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct buffer expected = {0};

        rig_finish(rescale_often(scene, plan, strlen(lines) + seed, pace));
        buffer_printf(&expected, "%s", lines);
        assert_output(scene, "out", &expected);
        folder_remove(scene, "out");
    }
}

static const char *numbers_below(struct scene *scene, int count)
{
    struct buffer lines = {0};
    const char *kept;

    for (int i = 0; i < count; i++)
        buffer_printf(&lines, "%d\n", i);
    kept = scene_printf(scene, "%s", buffer_text(&lines));
    buffer_free(&lines);
    return kept;
}

/* ---- Sequences, generators and the file sink ---- */

static _Atomic uint64_t generating; /* a bit for each subtask */

static void index_of(skink_ctx *ctx, int64_t index, int64_t *out)
{
    generating |= 1U << skink_subtask(ctx);
    if (index == COUNT - 1)
        has_run_out = true;
    *out = index;
}
SKINK_GENERATOR(index_of, int64_t);

static skink_stream(int64_t) numbers(skink_env *env)
{
    int64_t count = skink_arg_int(env, "count", COUNT);

    return skink_arg_int(env, "sequence", 0) ? skink_from_sequence(env, 0, count - 1)
                                             : skink_generate(env, index_of, count);
}

JOB(copied)
{
    skink_write_text(numbers(env), "out");
    return skink_execute(env, NULL);
}

static void each_number_is_written_once(void **state)
{
    static const char *const sources[] = {"0", "1"};
    static const int counts[] = {COUNT, 40, 3};

    for (size_t i = 0; i < COUNT_OF(sources); i++)
        for (size_t j = 0; j < COUNT_OF(counts); j++)
            assert_exact(*state,
                         (struct rig_plan){
                             "copied", .arguments = WORDS("--sequence", sources[i], "--count",
                                                          scene_printf(*state, "%d", counts[j]))},
                         numbers_below(*state, counts[j]), 12);
}

static void all_subtasks_of_a_generator_get_work(void **state)
{
    struct rig_plan plan = {"copied", WORDS("--count", "-1"), .parallelism = 2};
    struct rig *rig = rig_new(*state, &plan);

    poll_and_save(rig, 5);
    plan.parallelism = 5;
    upgrade(rig, &plan);
    generating = 0;
    deploy(rig);
    while (generating != 31)
        rig_poll(rig, 5);
}

/* ---- Files ---- */

JOB(read_back)
{
    skink_write_text(
        skink_read_text(env, "in", .discovery_interval_ms = skink_arg_int(env, "watch", 0)), "out");
    return skink_execute(env, NULL);
}

/* The first file has several splits. Returns all the lines. */
static const char *write_files(struct scene *scene, int first, int end)
{
    struct buffer all = {0};
    const char *kept;

    for (int file = first; file < end; file++) {
        size_t start = all.size;

        for (int line = 0; line < (file == 0 ? 5000 : 30 * file); line++)
            buffer_printf(&all, "%d %*d\n", file, file == 0 ? 500 : 1, line);
        scene_write(scene, scene_printf(scene, "in/%d", file), buffer_text(&all) + start);
    }
    kept = scene_printf(scene, "%s", buffer_text(&all));
    buffer_free(&all);
    return kept;
}

static void each_line_of_a_folder_is_read_once(void **state)
{
    assert_exact(*state, (struct rig_plan){.entry = "read_back"}, write_files(*state, 0, 6), 12);
}

static void a_watched_folder_reads_no_file_twice_and_misses_none(void **state)
{
    static const int parallelisms[] = {2, 5, 1, 3, 4, 2};
    struct rig_plan plan = {"read_back", WORDS("--watch", "1"), .parallelism = 3};
    const char *lines = write_files(*state, 1, 4);
    struct rig *rig = rig_new(*state, &plan);

    for (int i = 0; i < (int)COUNT_OF(parallelisms); i++) {
        poll_and_save(rig, 25);
        lines = scene_printf(*state, "%s%s", lines, write_files(*state, 4 + 2 * i, 6 + 2 * i));
        plan.parallelism = parallelisms[i];
        upgrade(rig, &plan);
    }
    deploy(rig);
    for (int settled = 0; settled < 2;
         settled += strlen(folder_text(*state, "out")) >= strlen(lines)) {
        rig_poll(rig, 200);
        take_checkpoint(rig);
        rig_commit(rig);
    }
    rig_stop(rig);
    assert_same_lines(folder_text(*state, "out"), lines);
}

/* ---- Windows, timers and watermarks, with records in flight before them ---- */

SKINK_RECORD(event, (int64_t, key), (int64_t, time));
SKINK_RECORD(total, (int64_t, key), (int64_t, start), (int64_t, end), (int64_t, sum));
SKINK_VALUE_STATE(seen, int64_t);

static void to_event(skink_ctx *ctx, const int64_t *n, event *out)
{
    (void)ctx;
    *out = (event){*n % 13, *n + *n / 1000 * 500};
}
SKINK_MAP(to_event, int64_t, event);

static void answer(skink_ctx *ctx, const event *in, skink_promise(event) promise)
{
    (void)ctx;
    if (in->time % 10 == unanswered && !has_run_out)
        skink_reject(promise, "not yet");
    else
        skink_resolve(promise, in->key, in->time);
}
SKINK_ASYNC(answer, event, event);

static void add_time(int64_t *sum, const event *in)
{
    *sum += in->time;
}

static void merge_sums(int64_t *sum, const int64_t *other)
{
    *sum += *other;
}

static void emit_sum(skink_ctx *ctx, const int64_t *sum, skink_out(total) out)
{
    skink_window window = skink_current_window(ctx);

    skink_emit(out, *skink_key(ctx, int64_t), window.start_ms, window.end_ms, *sum);
}
SKINK_AGGREGATE(sum_times, event, int64_t, total, add_time, merge_sums, emit_sum,
                .key = skink_type_of(int64_t));

static void sum_all(skink_ctx *ctx, const event *all, size_t count, skink_out(total) out)
{
    int64_t sum = 0;

    for (size_t i = 0; i < count; i++)
        sum += all[i].time;
    emit_sum(ctx, &sum, out);
}
SKINK_WINDOW(sum_all, event, total, .key = skink_type_of(int64_t));

static void remind(skink_ctx *ctx, const event *in, skink_out(total) out)
{
    (void)out;
    *skink_state_edit(ctx, seen) += 1;
    skink_timer_set(ctx, SKINK_EVENT_TIME, in->time / 700 * 700 + 699);
    skink_timer_set(ctx, SKINK_EVENT_TIME, 1000 * COUNT);
}

static void on_reminder(skink_ctx *ctx, skink_timer timer, skink_out(total) out)
{
    skink_emit(out, *skink_key(ctx, int64_t), timer.at_ms, 0,
               timer.at_ms == 1000 * COUNT ? *skink_state_get(ctx, seen) : 0);
}
SKINK_PROCESS(remind, event, total, on_reminder, .key = skink_type_of(int64_t), .state = {&seen});

JOB(windowed)
{
    int64_t async = skink_arg_int(env, "async", 0);
    skink_stream(event) events = skink_event_time(skink_map(numbers(env), to_event), time);
    skink_stream(total) all;
    skink_keyed(event) keyed;

    if (async > 0)
        events = skink_async(events, answer, .capacity = COUNT, .unordered = async == 2,
                             .retries = SKINK_ENDLESS, .retry_delay_ms = 20);
    keyed = skink_key_by(events, key);
    all = skink_process(keyed, remind);
    all = skink_union(all, skink_aggregate(skink_tumble(keyed, 300), sum_times));
    all = skink_union(all, skink_aggregate(skink_slide(keyed, 600, 200), sum_times));
    all = skink_union(all, skink_aggregate(skink_session(keyed, 100), sum_times));
    skink_write_text(skink_union(all, skink_apply(skink_tumble(keyed, 250), sum_all)), "out");
    return skink_execute(env, NULL);
}

static void windows_and_timers_give_what_they_do_undisturbed(void **state)
{
    const struct rig_plan plans[] = {
        {.entry = "windowed"},
        {"windowed", .arguments = WORDS("--sequence", "1")},
        {"windowed", .arguments = WORDS("--async", "1")},
        {"windowed", .arguments = WORDS("--async", "2")},
        {"windowed", .batch_mode = true},
    };
    const char *lines;

    rig_run(rig_new(*state, plans));
    lines = folder_text(*state, "out");
    assert_contains(lines, "(12,44400,44700,311157)\n");
    folder_remove(*state, "out");
    for (size_t i = 0; i < COUNT_OF(plans); i++)
        assert_exact(*state, plans[i], lines, 16);
}

/* ---- Iterations ---- */

SKINK_RECORD(lap, (int64_t, n), (int64_t, left));
SKINK_SIDE_OUTPUT(again, lap);

static void start_laps(skink_ctx *ctx, const int64_t *n, lap *out)
{
    (void)ctx;
    *out = (lap){*n, 200};
}
SKINK_MAP(start_laps, int64_t, lap);

static void run_lap(skink_ctx *ctx, const lap *in, skink_out(int64_t) out)
{
    if (in->left > 0)
        skink_emit(skink_side(ctx, again), in->n, in->left - 1);
    else
        skink_emit(out, in->n);
}
SKINK_PROCESS(run_lap, lap, int64_t, NULL);

JOB(looped)
{
    skink_stream(lap) loop = skink_iterate(skink_map(numbers(env), start_laps));
    skink_stream(int64_t) done = skink_process(skink_key_by(loop, n), run_lap);

    skink_close_with(loop, skink_side_output(done, again));
    skink_write_text(done, "out");
    return skink_execute(env, NULL);
}

static void records_in_a_loop_come_out_once(void **state)
{
    assert_exact(*state, (struct rig_plan){"looped", .arguments = WORDS("--count", "2000")},
                 numbers_below(*state, 2000), 12);
}

/* ---- A job's own lists and broadcast state, with subtasks that end early ---- */

enum { SPLITS = 9, SPLIT_STEP = 100, RULES = 3 };

SKINK_RECORD(split, (int64_t, next), (int64_t, end));
SKINK_OPERATOR_LIST_STATE(splits, split);
SKINK_UNION_LIST_STATE(members, int64_t);
SKINK_BROADCAST_STATE(rules, int64_t, int64_t);

static void *take_splits(skink_ctx *ctx)
{
    for (int64_t i = skink_subtask(ctx); !skink_restored(ctx) && i < SPLITS;
         i += skink_parallelism(ctx))
        skink_state_add(ctx, splits,
                        &((split){i * i * SPLIT_STEP, (i + 1) * (i + 1) * SPLIT_STEP}));
    return NULL;
}

static skink_status read_splits(skink_ctx *ctx, skink_out(int64_t) out)
{
    size_t count = skink_state_count(ctx, splits);
    split all[SPLITS];

    for (size_t i = 0; i < count; i++)
        all[i] = *skink_state_at(ctx, splits, i);
    skink_state_clear(ctx, splits);
    for (size_t i = 0; i < count; i++) {
        for (int left = SPLIT_STEP / 2; left > 0; left--)
            skink_emit(out, all[i].next++);
        if (all[i].next < all[i].end)
            skink_state_add(ctx, splits, &all[i]);
    }
    return count > 0 ? SKINK_MORE : SKINK_END;
}
SKINK_SOURCE(read_splits, int64_t, .open = take_splits, .state = {&splits});

static void *count_members(skink_ctx *ctx)
{
    int64_t bits = 0;

    for (size_t i = 0; i < skink_state_count(ctx, members); i++)
        bits += INT64_C(1) << *skink_state_at(ctx, members, i);
    if (skink_restored(ctx) && bits != (INT64_C(1) << last_parallelism) - 1)
        skink_fail(ctx, "the union list has the subtasks %" PRIx64, bits);
    skink_state_clear(ctx, members);
    skink_state_add(ctx, members, &(int64_t){skink_subtask(ctx)});
    return NULL;
}

static void pass(skink_ctx *ctx, const int64_t *n, skink_out(int64_t) out)
{
    (void)ctx;
    skink_forward(out, n);
}

static void learn(skink_ctx *ctx, const int64_t *rule, skink_out(int64_t) out)
{
    (void)out;
    if (skink_state_find(ctx, rules, rule) != NULL)
        skink_fail(ctx, "rule %" PRId64 " came twice", *rule);
    skink_state_insert(ctx, rules, rule, rule);
}

static void count_rules(skink_ctx *ctx)
{
    if (skink_state_count(ctx, rules) != RULES)
        skink_fail(ctx, "it knows %zu rules", skink_state_count(ctx, rules));
}
SKINK_CO_PROCESS(ruled, int64_t, int64_t, int64_t, pass, learn, NULL, .open = count_members,
                 .finish = count_rules, .state = {&members, &rules});

static void keep(skink_ctx *ctx, const int64_t *n, int64_t *out)
{
    (void)ctx;
    *out = *n;
}
SKINK_MAP(keep, int64_t, int64_t);

/* The map keeps its parallelism, while its input changes between forward and rebalanced. */
JOB(listed)
{
    static const int64_t all_rules[RULES] = {7, 8, 9};
    skink_stream(int64_t) read =
        skink_map(skink_add_source(env, read_splits), keep, .parallelism = 3);

    skink_write_text(
        skink_co_process(read, skink_broadcast(skink_from_elements(env, int64_t, all_rules, RULES)),
                         ruled),
        "out");
    return skink_execute(env, NULL);
}

static void lists_are_dealt_out_and_unions_and_broadcasts_reach_all(void **state)
{
    assert_exact(*state, (struct rig_plan){.entry = "listed"},
                 numbers_below(*state, SPLITS * SPLITS * SPLIT_STEP), 20);
}

/* Lists of several blocks each, with a short one between them. */
enum { HOARDED = 100000 };

SKINK_OPERATOR_LIST_STATE(dealt, int64_t);
SKINK_UNION_LIST_STATE(brief, int64_t);
SKINK_UNION_LIST_STATE(spelled, skink_str);

static _Atomic int64_t dealt_count, dealt_sum;

static void *check_hoard(skink_ctx *ctx)
{
    for (int64_t n = 0; !skink_restored(ctx) && n < HOARDED; n++) {
        skink_str text = skink_str_format(ctx, "%" PRId64, n);

        skink_state_add(ctx, dealt, &n);
        skink_state_add(ctx, spelled, &text);
    }
    if (!skink_restored(ctx)) {
        skink_state_add(ctx, brief, &(int64_t){7});
        return NULL;
    }
    if (skink_state_count(ctx, brief) != 1 || skink_state_count(ctx, spelled) != HOARDED)
        skink_fail(ctx, "a union list has another length");
    for (size_t i = 0; i < skink_state_count(ctx, spelled); i++)
        if (!str_equal(*skink_state_at(ctx, spelled, i), skink_str_format(ctx, "%zu", i)))
            skink_fail(ctx, "item %zu is another", i);
    for (size_t i = 0; i < skink_state_count(ctx, dealt); i++, dealt_count++)
        dealt_sum += *skink_state_at(ctx, dealt, i);
    return NULL;
}
SKINK_FLAT_MAP(pass, int64_t, int64_t, .open = check_hoard, .state = {&dealt, &brief, &spelled});

JOB(hoarding)
{
    skink_print(skink_flat_map(numbers(env), pass));
    return skink_execute(env, NULL);
}

static void long_lists_come_back_whole(void **state)
{
    struct rig *rig = rig_new(*state, &(struct rig_plan){.entry = "hoarding"});

    poll_and_save(rig, 1);
    upgrade(rig, &(struct rig_plan){"hoarding", .parallelism = 3});
    deploy(rig);
    rig_finish(rig);
    assert_int_equal(dealt_count, HOARDED);
    assert_int_equal(dealt_sum, (int64_t)HOARDED * (HOARDED - 1) / 2);
}

static atomic_int finishes;

static void note_finish(skink_ctx *ctx)
{
    (void)ctx;
    finishes++;
}

static skink_status first_ends_at_once(skink_ctx *ctx, skink_out(int64_t) out)
{
    if (skink_subtask(ctx) == 0)
        return SKINK_END;
    skink_emit(out, 1);
    return SKINK_MORE;
}
SKINK_SOURCE(first_ends_at_once, int64_t);

static _Atomic uint64_t receiving; /* a bit for each subtask */

static void receive(skink_ctx *ctx, const int64_t *n)
{
    (void)n;
    if (skink_watermark(ctx) == INT64_MAX)
        skink_fail(ctx, "a record has come after the end of time");
    receiving |= 1U << skink_subtask(ctx);
}
SKINK_SINK(receive, int64_t, .finish = note_finish);

JOB(lopsided)
{
    skink_add_sink(skink_add_source(env, first_ends_at_once), receive, .parallelism = 2);
    return skink_execute(env, NULL);
}

static void a_subtask_that_had_ended_goes_on_once_its_input_is_rescaled(void **state)
{
    struct rig *rig = rig_new(*state, &(struct rig_plan){"lopsided", .parallelism = 2});

    deploy(rig);
    while (finishes == 0)
        rig_poll(rig, 2);
    take_checkpoint(rig);
    rig_stop(rig);
    upgrade(rig, &(struct rig_plan){"lopsided", .parallelism = 3});
    deploy(rig);
    while (receiving != 3)
        rig_poll(rig, 10);
}

/* ---- Two-phase commit ---- */

enum { TRANSACTIONS_MOST = 4096 };

SKINK_RECORD(ticket, (int64_t, id), (int64_t, after), (int64_t, count), (int64_t, sum));

static struct {
    pthread_mutex_t lock;
    enum { OPEN, COMMITTED, ABORTED } stages[TRANSACTIONS_MOST];
    int64_t begun, count, sum;
} ledger = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void *no_transaction_yet(skink_ctx *ctx)
{
    (void)ctx;
    return xcalloc(1, sizeof(int64_t));
}

static void begin(skink_ctx *ctx, ticket *t)
{
    int64_t *latest = skink_local(ctx);

    pthread_mutex_lock(&ledger.lock);
    *t = (ticket){++ledger.begun, .after = *latest};
    CHECK(t->id < TRANSACTIONS_MOST);
    ledger.stages[ *latest = t->id] = OPEN;
    pthread_mutex_unlock(&ledger.lock);
}

static void enter(skink_ctx *ctx, ticket *t, const int64_t *n)
{
    (void)ctx;
    t->count++;
    t->sum += *n;
}

static void prepare(skink_ctx *ctx, ticket *t)
{
    (void)ctx, (void)t;
}

static void commit(skink_ctx *ctx, const ticket *t)
{
    pthread_mutex_lock(&ledger.lock);
    if (ledger.stages[t->id] == ABORTED || (t->after > 0 && ledger.stages[t->after] != COMMITTED))
        skink_fail(ctx, "transaction %" PRId64 " is committed out of turn", t->id);
    if (ledger.stages[t->id] == OPEN) {
        ledger.count += t->count;
        ledger.sum += t->sum;
    }
    ledger.stages[t->id] = COMMITTED;
    pthread_mutex_unlock(&ledger.lock);
}

static void drop(skink_ctx *ctx, const ticket *t)
{
    pthread_mutex_lock(&ledger.lock);
    if (ledger.stages[t->id] == COMMITTED)
        skink_fail(ctx, "transaction %" PRId64 " is aborted after its commit", t->id);
    ledger.stages[t->id] = ABORTED;
    pthread_mutex_unlock(&ledger.lock);
}
SKINK_TWO_PHASE_SINK(booked, int64_t, ticket, begin, enter, prepare, commit, drop,
                     .open = no_transaction_yet, .close = free);

JOB(transacted)
{
    skink_add_sink(numbers(env), booked);
    return skink_execute(env, NULL);
}

static void transactions_commit_once_and_in_their_order(void **state)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        ledger.begun = ledger.count = ledger.sum = 0;
        rig_finish(rescale_often(*state, (struct rig_plan){.entry = "transacted"}, seed, 12));
        assert_int_equal(ledger.count, COUNT);
        assert_int_equal(ledger.sum, (int64_t)COUNT * (COUNT - 1) / 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(each_number_is_written_once),
        SCENE_TEST(all_subtasks_of_a_generator_get_work),
        SCENE_TEST(each_line_of_a_folder_is_read_once),
        SCENE_TEST(a_watched_folder_reads_no_file_twice_and_misses_none),
        SCENE_TEST(windows_and_timers_give_what_they_do_undisturbed),
        SCENE_TEST(records_in_a_loop_come_out_once),
        SCENE_TEST(lists_are_dealt_out_and_unions_and_broadcasts_reach_all),
        SCENE_TEST(long_lists_come_back_whole),
        SCENE_TEST(a_subtask_that_had_ended_goes_on_once_its_input_is_rescaled),
        SCENE_TEST(transactions_commit_once_and_in_their_order),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
