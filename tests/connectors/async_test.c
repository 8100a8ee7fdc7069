/* Async I/O step by step: the test holds the promises, and settles them when it likes. */
#include <inttypes.h>

#include "tests/connectors/jobs.h"
#include "tests/task/numbers.h"

/* Two polls of the source, with a watermark after each. */
enum { COUNT = 2 * NUMBERS_PER_POLL };

static void *_Atomic held[COUNT];
static _Atomic int64_t calls, called_ns;

static void hold(skink_ctx *ctx, const int64_t *n, skink_promise(int64_t) promise)
{
    (void)ctx;
    called_ns = skink_now_ns();
    calls++;
    held[*n] = promise;
}
SKINK_ASYNC(hold, int64_t, int64_t);

static skink_promise(int64_t) take(struct rig *rig, int n)
{
    RIG_WAIT(rig, held[n] != NULL);
    return atomic_exchange(&held[n], NULL);
}

static void resolve(struct rig *rig, int from, int until)
{
    for (int n = from; n < until; n++) {
        skink_promise(int64_t) promise = take(rig, n);

        skink_resolve(promise, *skink_input(promise, int64_t));
    }
}

/* For when the job has stopped, so each of these comes after a cancel. */
static void settle_the_rest(void *arg)
{
    (void)arg;
    for (int n = 0; n < COUNT; n++) {
        skink_promise(int64_t) promise = atomic_exchange(&held[n], NULL);

        if (promise != NULL)
            skink_resolve(promise, *skink_input(promise, int64_t));
    }
    calls = 0;
}

static void show(skink_ctx *ctx, const int64_t *n, skink_str *out)
{
    int64_t watermark = skink_watermark(ctx);

    *out = watermark < 0 ? skink_str_format(ctx, "%" PRId64, *n)
                         : skink_str_format(ctx, "%" PRId64 " after %" PRId64, *n, watermark);
}
SKINK_MAP(show, int64_t, skink_str);

#define ASKING(name, count, ...) \
    JOB(name, skink_print(skink_map(skink_async(NUMBERS(env, count), __VA_ARGS__), show)))

static struct rig *start(struct scene *scene, const char *entry)
{
    scene_defer(scene, settle_the_rest, NULL);
    return set_going(RIG(scene, entry));
}

/* The task has dealt with all answers so far by the second checkpoint, which flushes the sink. */
static void assert_printed(struct rig *rig, const char *expected)
{
    take_checkpoint(rig);
    take_checkpoint(rig);
    assert_string_equal(buffer_text(&rig->printed), expected);
}

static const char *failure_of(struct rig *rig)
{
    RIG_WAIT(rig, rig->failure != NULL);
    rig_stop(rig);
    return rig->failure;
}

/* ---- Order and capacity ---- */

ASKING(ordered, COUNT, hold, .capacity = 3)

static void ordered_results_wait_and_count_against_the_capacity(void **state)
{
    struct rig *rig = start(*state, "ordered");

    resolve(rig, 1, 3);
    assert_printed(rig, "");
    assert_int_equal(calls, 3);
    assert_int_equal(polls_used(rig), 1);
    resolve(rig, 0, 1);
    assert_printed(rig, "0\n1\n2\n");
    assert_int_equal(calls, 6);
}

ASKING(unordered, COUNT, hold, .unordered = true)

static void unordered_results_never_cross_a_watermark(void **state)
{
    struct rig *rig = start(*state, "unordered");

    resolve(rig, 60, 61);
    resolve(rig, 10, 11);
    resolve(rig, 3, 4);
    assert_printed(rig, "10\n3\n");
    for (int n = 0; n < 49; n++)
        if (n != 3 && n != 10)
            skink_resolve_empty(take(rig, n));
    assert_printed(rig, "10\n3\n");
    resolve(rig, 49, 50);
    resolve(rig, 99, 100);
    assert_printed(rig, "10\n3\n49\n60 after 49\n99 after 49\n");
}

static void a_checkpoint_holds_the_requests_and_the_watermarks_between_them(void **state)
{
    struct rig *rig = start(*state, "unordered");

    resolve(rig, 0, 49);
    resolve(rig, 99, 100);
    RIG_WAIT(rig, has_printed(rig, "48\n"));
    take_checkpoint(rig);
    rig_stop(rig);
    settle_the_rest(NULL);
    rig->printed.size = 0;

    set_going(rig);
    resolve(rig, 99, 100);
    assert_printed(rig, "");
    assert_int_equal(calls, 51);
    resolve(rig, 49, 50);
    assert_printed(rig, "49\n99 after 49\n");
    resolve(rig, 50, 99);
    rig_finish(rig);
    assert_true(has_printed(rig, "98 after 49\n"));
}

/* ---- Timeouts ---- */

ASKING(strict, 2, hold, .timeout_ms = 20)

static void a_timeout_fails_the_task(void **state)
{
    assert_contains(failure_of(start(*state, "strict")),
                    "operator \"hold\" (subtask 1 of 1): a request has timed out after 20 ms");
}

static void hold_too(skink_ctx *ctx, const int64_t *n, skink_promise(int64_t) promise)
{
    if (*n == 2)
        skink_resolve(promise, *n);
    else if (*n == 3)
        skink_reject(promise, "busy");
    else
        hold(ctx, n, promise);
}

static void give_up(skink_ctx *ctx, const int64_t *n, skink_out(int64_t) out)
{
    if (skink_timestamp(ctx) == *n)
        skink_emit(out, -*n - 1);
}
SKINK_ASYNC_WITH_TIMEOUT(hold_too, int64_t, int64_t, give_up);

ASKING(lenient, 5, hold_too, .timeout_ms = 20, .capacity = 2, .retries = 1,
       .retry_delay_ms = SKINK_HOURS(1))

static void on_timeout_answers_instead_and_late_answers_are_dropped(void **state)
{
    struct rig *rig = start(*state, "lenient");

    RIG_WAIT(rig, has_printed(rig, "-2\n"));
    resolve(rig, 0, 1);
    skink_reject_for_good(take(rig, 1), "too late to matter");
    rig_finish(rig);
    assert_string_equal(buffer_text(&rig->printed), "-1\n-2\n2\n-4\n-5\n");
}

/* ---- Retries ---- */

ASKING(backing_off, 1, hold, .retries = 4, .retry_delay_ms = 10, .retry_multiplier = 3,
       .retry_max_delay_ms = 100)

static void delays_grow_and_the_last_rejection_fails_the_task(void **state)
{
    static const int64_t delays_ms[] = {10, 30, 90, 100};
    struct rig *rig = start(*state, "backing_off");
    skink_promise(int64_t) promise = take(rig, 0);

    for (size_t i = 0; i < COUNT_OF(delays_ms); i++) {
        int64_t rejected_ns = skink_now_ns();

        skink_reject(promise, "busy");
        promise = take(rig, 0);
        assert_true(called_ns - rejected_ns >= delays_ms[i] * NS_PER_MS);
    }
    skink_reject(promise, "still %s", "busy");
    assert_contains(failure_of(rig), "after 5 attempts: still busy");
    assert_int_equal(rig->retry, RETRY_SOME);
}

ASKING(capped, 1, hold, .retries = 3, .retry_delay_ms = 1, .retry_multiplier = 1e300,
       .retry_max_delay_ms = 2, .retry_empty = true)

static void an_empty_result_may_be_retried_and_stands_in_the_end(void **state)
{
    struct rig *rig = start(*state, "capped");

    for (int i = 0; i < 4; i++)
        skink_resolve_empty(take(rig, 0));
    rig_finish(rig);
    assert_int_equal(calls, 4);
    assert_string_equal(buffer_text(&rig->printed), "");
}

static void a_rejection_for_good_is_not_retried(void **state)
{
    struct rig *rig = start(*state, "backing_off");

    skink_reject_for_good(take(rig, 0), "no such customer");
    assert_contains(failure_of(rig), "(subtask 1 of 1): no such customer");
}

static void refuse(skink_ctx *ctx, const int64_t *n, skink_promise(int64_t) promise)
{
    (void)ctx, (void)n;
    skink_reject(promise, "busy");
}
SKINK_ASYNC(refuse, int64_t, int64_t);

ASKING(hopeless, 1, refuse, .timeout_ms = 20, .retries = SKINK_ENDLESS, .retry_delay_ms = 3)

static void the_timeout_covers_all_retries(void **state)
{
    assert_contains(failure_of(start(*state, "hopeless")),
                    "timed out after 20 ms; its last attempt failed: busy");
}

/* ---- Misuse, and memory ---- */

static void a_second_answer_fails_the_task(void **state)
{
    struct rig *rig = start(*state, "ordered");
    skink_promise(int64_t) promise = take(rig, 1);

    skink_resolve(promise, 1);
    skink_resolve(promise, 1);
    assert_contains(failure_of(rig), "a promise was settled twice");
}

static void asking_for_another_input_type_fails_the_task(void **state)
{
    struct rig *rig = start(*state, "ordered");

    RIG_WAIT(rig, held[1] != NULL);
    assert_int_equal(skink_input((skink_promise(int64_t))held[1], skink_str)->len, 0);
    assert_contains(failure_of(rig), "skink_input asks for another type");
}

static struct buffer places; /* the distinct addresses of the inputs */

static void note_place(skink_ctx *ctx, const int64_t *n, skink_promise(int64_t) promise)
{
    (void)ctx;
    if (places.size == 0 || memmem(places.data, places.size, &n, sizeof n) == NULL)
        buffer_append(&places, &n, sizeof n);
    skink_resolve_empty(promise);
}
SKINK_ASYNC(note_place, int64_t, int64_t);

ASKING(many, 20000, note_place, .capacity = 10)

static void requests_reuse_their_memory(void **state)
{
    rig_run(RIG(*state, "many"));
    assert_in_range(BUFFER_COUNT(&places, void *), 1, NUMBERS_PER_POLL);
    buffer_free(&places);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(ordered_results_wait_and_count_against_the_capacity),
        SCENE_TEST(unordered_results_never_cross_a_watermark),
        SCENE_TEST(a_checkpoint_holds_the_requests_and_the_watermarks_between_them),
        SCENE_TEST(a_timeout_fails_the_task),
        SCENE_TEST(on_timeout_answers_instead_and_late_answers_are_dropped),
        SCENE_TEST(delays_grow_and_the_last_rejection_fails_the_task),
        SCENE_TEST(an_empty_result_may_be_retried_and_stands_in_the_end),
        SCENE_TEST(a_rejection_for_good_is_not_retried),
        SCENE_TEST(the_timeout_covers_all_retries),
        SCENE_TEST(a_second_answer_fails_the_task),
        SCENE_TEST(asking_for_another_input_type_fails_the_task),
        SCENE_TEST(requests_reuse_their_memory),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
