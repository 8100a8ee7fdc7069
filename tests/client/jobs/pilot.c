/*
 * Entry functions that use the job client, on a source that a test steers through files in the
 * current folder. Each subtask counts from 0: --count numbers at full speed, and then slowly until
 * the file --until exists. The first subtask to find the file "fail" removes it and fails. Each
 * opening of a subtask adds a byte to the file "opens".
 */
#include <skink.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BATCH = 500, SLOW_NS = 2000000, POLL_US = 5000 };

SKINK_RECORD(tick, (int64_t, subtask), (int64_t, number), (int64_t, is_last));
SKINK_RECORD(plan, (int64_t, count), (skink_str, until));

SKINK_OPERATOR_LIST_STATE(latest, tick);

SKINK_ACCUMULATOR(ticks, SKINK_SUM, int64_t, .name = "num-ticks");
SKINK_ACCUMULATOR(halves, SKINK_SUM, double);
SKINK_ACCUMULATOR(lowest, SKINK_MINIMUM, int64_t);
SKINK_ACCUMULATOR(highest, SKINK_MAXIMUM, int64_t);
SKINK_ACCUMULATOR(mean, SKINK_AVERAGE, double);
SKINK_ACCUMULATOR(untouched, SKINK_SUM, int64_t);
SKINK_COUNTER(emitted);
SKINK_GAUGE(place);

static void *note_opening(skink_ctx *ctx)
{
    FILE *file = fopen("opens", "ae");

    if (file == NULL || fputc('+', file) == EOF || fclose(file) != 0)
        skink_fail(ctx, "cannot write to the file opens");
    return NULL;
}

static void report(skink_ctx *ctx, const tick *now)
{
    skink_accumulate(ctx, ticks, 1);
    skink_accumulate(ctx, halves, 0.5);
    skink_accumulate(ctx, lowest, now->number + 3);
    skink_accumulate(ctx, highest, INT64_MAX - 1 - now->number);
    skink_accumulate(ctx, mean, now->number);
    skink_counter_add(ctx, emitted, 1);
    skink_gauge_set(ctx, place, (double)now->subtask + 0.25);
}

static skink_status count(skink_ctx *ctx, skink_out(tick) out)
{
    const plan *given = skink_params(ctx, plan);
    const tick *before = skink_state_at(ctx, latest, 0);
    tick now = before != NULL ? *before : (tick){skink_subtask(ctx), -1, false};
    const char *until =
        skink_str_format(ctx, "./%.*s", (int)given->until.len, given->until.ptr).ptr;
    bool may_end = access(until, F_OK) == 0, is_slow = false;

    if (unlink("fail") == 0)
        skink_fail(ctx, "out of luck");
    for (int i = 0; i < BATCH && !now.is_last && !is_slow; i++) {
        is_slow = ++now.number + 1 >= given->count;
        now.is_last = may_end && is_slow;
        report(ctx, &now);
        skink_forward(out, &now);
    }
    skink_state_clear(ctx, latest);
    skink_state_add(ctx, latest, &now);
    if (is_slow)
        skink_sleep_until(ctx, skink_now_ns() + SLOW_NS);
    return now.is_last ? SKINK_END : SKINK_MORE;
}
SKINK_SOURCE(count, tick, .params = skink_type_of(plan), .state = {&latest}, .open = note_opening);

static void discard(skink_ctx *ctx, const tick *in)
{
    (void)ctx, (void)in;
}
SKINK_SINK(discard, tick);

static skink_stream(tick) source(skink_env *env)
{
    return skink_add_source(env, count, .name = "Tick source", .uid = "ticks",
                            .params = skink_value(plan, skink_arg_int(env, "count", 1),
                                                  skink_str_of(skink_arg(env, "until", "."))));
}

static void await_file(const char *path)
{
    fflush(stdout);
    while (access(path, F_OK) != 0)
        usleep(POLL_US);
}

#define ENTRY(name)                     \
    SKINK_API int name(skink_env *env); \
    int name(skink_env *env)

/* ---- Results and listeners ---- */

static void on_submitted(skink_job *job, void *arg)
{
    printf("%s heard of submission [%s]\n", (const char *)arg,
           skink_job_error(job) != NULL ? "refused" : skink_job_id(job));
}

static void on_executed(skink_job *job, void *arg)
{
    printf("%s heard of end [%s]\n", (const char *)arg,
           skink_job_error(job) != NULL ? skink_job_error(job) : "fine");
}

int skink_main(skink_env *env)
{
    skink_job *job;

    skink_add_listener(env, .submitted = on_submitted, .executed = on_executed, .arg = "Ear");
    skink_add_sink(source(env), discard);
    if (skink_execute(env, "Totals") != 0)
        return 1;
    job = skink_last_job(env);
    printf("result %lld %g %lld %lld\n", (long long)skink_job_accumulator(job, ticks),
           skink_job_accumulator(job, mean), (long long)skink_job_accumulator(job, highest),
           (long long)skink_job_accumulator(job, untouched));
    return skink_job_runtime_ms(job) < 0;
}

/* ---- Several jobs ---- */

static void await_state(skink_job *job, skink_job_state state)
{
    while (skink_job_status(job) != state)
        usleep(POLL_US);
}

/* The first job never ends by itself, and the second can only end while it runs. */
ENTRY(side_by_side)
{
    skink_job *first, *second;
    const char *savepoint;

    skink_add_sink(source(env), discard);
    first = skink_execute_async(env, "Endless");
    skink_print(skink_from_elements(env, int64_t, (int64_t[]){42}, 1));
    second = skink_execute_async(env, "Brief");
    if (skink_job_wait(second) != 0 || skink_job_status(second) != SKINK_JOB_FINISHED ||
        skink_job_cancel(second) == 0)
        return 2;
    printf("too late: %s\n", skink_job_error(second));
    await_state(first, SKINK_JOB_RUNNING);
    printf("running: %s\n", skink_job_id(first));
    await_file("go");
    savepoint = skink_job_savepoint(first, "saved");
    printf("savepoint: %s\n", savepoint != NULL ? savepoint : skink_job_error(first));
    if (skink_job_cancel(first) != 0 || skink_job_status(first) != SKINK_JOB_CANCELED)
        return 3;
    return skink_job_wait(first) == 0;
}

ENTRY(walk_away)
{
    const char *busy = skink_arg(env, "busy-until", ".");

    skink_print(source(env));
    skink_execute_async(env, "Left");
    await_file(busy);
    return 0;
}

/* ---- Collecting ---- */

ENTRY(collect)
{
    skink_iterator(tick) all = skink_collect(source(env));
    const char *gate = skink_arg(env, "read-after", ".");
    int64_t most = skink_arg_int(env, "take", INT64_MAX);
    skink_job *job = skink_execute_async(env, "Collect");
    const tick *one;

    await_file(gate);
    for (int64_t i = 0; (one = skink_next(all)) != NULL; i++) {
        printf("(%lld,%lld,%lld)\n", (long long)one->subtask, (long long)one->number,
               (long long)one->is_last);
        if (i + 1 == most)
            return 0;
    }
    return skink_job_wait(job);
}

SKINK_RECORD(word, (skink_str, text), (int64_t, count));

/* Two streams of one job, read after its end and in the other order. */
ENTRY(collect_two)
{
    word words[] = {{skink_str_of("to"), 1}, {skink_str_of("be"), 2}};
    skink_iterator(word) first = skink_collect(skink_from_elements(env, word, words, 2));
    skink_iterator(tick) second = skink_collect(source(env));
    long long seen = 0;

    if (skink_execute(env, "Two") != 0)
        return 1;
    while (skink_next(second) != NULL)
        seen++;
    for (const word *one; (one = skink_next(first)) != NULL;)
        printf("%.*s=%lld ", (int)one->text.len, one->text.ptr, (long long)one->count);
    printf("and %lld\n", seen);
    return 0;
}

/* ---- Late records ---- */

static skink_status behind_time(skink_ctx *ctx, skink_out(tick) out)
{
    skink_emit_at(out, 5, .number = 1);
    skink_emit_watermark(ctx, 100);
    for (int i = 0; i < 3; i++)
        skink_emit_at(out, 6, .number = 1);
    return SKINK_END;
}
SKINK_SOURCE(behind_time, tick, .timestamps = true);

ENTRY(late)
{
    skink_stream(tick) all = skink_add_source(env, behind_time, .parallelism = 1);

    skink_print(skink_sum(skink_tumble(skink_key_by(all, subtask), 10), number,
                          .name = skink_arg(env, "name", "Ten ms")));
    return skink_execute(env, "Late");
}

/* ---- A job to edit between a savepoint and its restore ---- */

SKINK_VALUE_STATE(seen, int64_t);

/* Its keys are the numbers, so that its state needs files. */
static bool remember(skink_ctx *ctx, const tick *in)
{
    (void)in;
    ++*skink_state_edit(ctx, seen);
    return true;
}
SKINK_FILTER(remember, tick, .state = {&seen});

ENTRY(editable)
{
    const char *extra = skink_arg(env, "also-read", "");

    skink_write_text(skink_filter(skink_key_by(source(env), number), remember,
                                  .uid = skink_arg(env, "uid", "memory")),
                     "out");
    if (extra[0] != '\0')
        skink_write_text(skink_read_text(env, extra), "extra");
    return skink_execute(env, "Editable");
}

/* ---- For debuggers ---- */

static void careless(skink_ctx *ctx, const tick *in, tick *out)
{
    volatile char *volatile block = malloc(1);

    (void)ctx;
    *out = *in;
    if (in->number == 7)
        block[1] = 0; /* one byte too far */
    free((void *)block);
}
SKINK_MAP(careless, tick, tick);

ENTRY(overrun)
{
    skink_print(skink_map(source(env), careless));
    return skink_execute(env, "Overrun");
}
