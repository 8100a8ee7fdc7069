/* Async I/O through seeded faults, with answers that come at once, from threads and from a loop. */
#include <event2/event.h>
#include <pthread.h>
#include <stdio.h>

#include "tests/connectors/jobs.h"
#include "tests/task/numbers.h"

enum { COUNT = 4000, CAPACITY = 32 };

/* A number has none, one or two results, which lie on the stack. */
static void answer(skink_promise(skink_str) promise)
{
    int64_t n = *skink_input(promise, int64_t);
    char text[2][32];
    skink_str results[2];

    for (int i = 0; i < 2; i++)
        results[i] = (skink_str){
            text[i], (size_t)snprintf(text[i], sizeof text[i], "%lld/%d", (long long)n, i)};
    skink_resolve_all(promise, results, (size_t)(n % 3));
}

static struct buffer answers_below(int count)
{
    struct buffer expected = {0};

    for (int n = 0; n < count; n++)
        for (int i = 0; i < n % 3; i++)
            buffer_printf(&expected, "%d/%d\n", n, i);
    return expected;
}

/* ---- A service with a thread, which takes the newest request first and rejects some ---- */

struct service {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t bell;
    struct buffer promises;
    bool closing;
};

static void *serve(void *arg)
{
    struct service *service = arg;
    struct dice dice = {1};

    for (;;) {
        void *promise = NULL;

        pthread_mutex_lock(&service->lock);
        while (service->promises.size == 0 && !service->closing)
            pthread_cond_wait(&service->bell, &service->lock);
        if (service->promises.size > 0) {
            service->promises.size -= sizeof promise;
            promise =
                BUFFER_ITEMS(&service->promises, void *)[BUFFER_COUNT(&service->promises, void *)];
        }
        pthread_mutex_unlock(&service->lock);
        if (promise == NULL)
            return NULL;
        if (dice_below(&dice, 10) == 0)
            skink_reject((skink_promise(skink_str))promise, "busy");
        else
            answer(promise);
    }
}

static void *open_service(skink_ctx *ctx)
{
    struct service *service = NEW(struct service);

    (void)ctx;
    pthread_mutex_init(&service->lock, NULL);
    pthread_cond_init(&service->bell, NULL);
    CHECK(pthread_create(&service->thread, NULL, serve, service) == 0);
    return service;
}

static void close_service(void *local)
{
    struct service *service = local;

    pthread_mutex_lock(&service->lock);
    service->closing = true;
    pthread_cond_signal(&service->bell);
    pthread_mutex_unlock(&service->lock);
    pthread_join(service->thread, NULL);
    buffer_free(&service->promises);
    free(service);
}

static void by_thread(skink_ctx *ctx, const int64_t *n, skink_promise(skink_str) promise)
{
    struct service *service = skink_local(ctx);

    (void)n;
    pthread_mutex_lock(&service->lock);
    BUFFER_PUSH(&service->promises, void *, promise);
    pthread_cond_signal(&service->bell);
    pthread_mutex_unlock(&service->lock);
}
SKINK_ASYNC(by_thread, int64_t, skink_str, .open = open_service, .close = close_service);

/* ---- The lent loop. At a restart its timers and their promises are simply left behind. ---- */

static _Thread_local bool is_subtask;

static void on_due(evutil_socket_t fd, short what, void *promise)
{
    (void)fd, (void)what;
    CHECK(is_subtask);
    answer(promise);
}

static void after_a_while(skink_ctx *ctx, int64_t n, event_callback_fn call, void *promise)
{
    is_subtask = true;
    CHECK(event_base_once(skink_event_base(ctx), -1, EV_TIMEOUT, call, promise,
                          &(struct timeval){0, n * 7919 % 900}) == 0);
}

static void by_loop(skink_ctx *ctx, const int64_t *n, skink_promise(skink_str) promise)
{
    after_a_while(ctx, *n, on_due, promise);
}
SKINK_ASYNC(by_loop, int64_t, skink_str);

static void at_once(skink_ctx *ctx, const int64_t *n, skink_promise(skink_str) promise)
{
    (void)ctx, (void)n;
    answer(promise);
}
SKINK_ASYNC(at_once, int64_t, skink_str);

/* ---- Jobs ---- */

/* Each result has the timestamp of its input, and no watermark has passed it. */
static bool is_on_time(skink_ctx *ctx, const skink_str *result)
{
    return strtoll(skink_str_lower(ctx, *result).ptr, NULL, 10) == skink_timestamp(ctx) &&
           skink_timestamp(ctx) > skink_watermark(ctx);
}
SKINK_FILTER(is_on_time, skink_str);

#define ASKING(name, ...)       \
    JOB(name, skink_write_text( \
                  skink_filter(skink_async(NUMBERS(env, COUNT), __VA_ARGS__), is_on_time), "out"))

ASKING(immediate, at_once, .capacity = CAPACITY)
ASKING(threads_in_order, by_thread, .capacity = CAPACITY, .retries = SKINK_ENDLESS)
ASKING(threads_unordered, by_thread, .capacity = 200, .unordered = true, .retries = SKINK_ENDLESS,
       .retry_delay_ms = 1)
ASKING(loop_in_order, by_loop, .timeout_ms = PATIENCE_MS, .capacity = 200)
ASKING(loop_unordered, by_loop, .capacity = CAPACITY, .unordered = true)

static void assert_answered_once(struct scene *scene, const char *entry)
{
    struct buffer expected = answers_below(COUNT);

    assert_exactly_once(scene, entry, &expected);
}

static void answers_at_once(void **state)
{
    assert_answered_once(*state, "immediate");
}

static void answers_from_a_thread_with_retries(void **state)
{
    assert_answered_once(*state, "threads_in_order");
    assert_answered_once(*state, "threads_unordered");
}

static void answers_from_the_lent_loop(void **state)
{
    assert_answered_once(*state, "loop_in_order");
    assert_answered_once(*state, "loop_unordered");
}

static void order_survives_restores(void **state)
{
    struct buffer expected = answers_below(COUNT);

    rig_run_with_faults(RIG(*state, "loop_in_order"), 3, 16);
    assert_true(strcmp(folder_text(*state, "out"), buffer_text(&expected)) == 0);
    buffer_free(&expected);
}

enum { BURST = 20000 };

static void burst(skink_ctx *ctx, const int64_t *n, skink_out(int64_t) out)
{
    (void)ctx, (void)n;
    for (int64_t i = 0; i < BURST; i++)
        skink_emit(out, i);
}
SKINK_FLAT_MAP(burst, int64_t, int64_t);

JOB(flooded, skink_print(skink_async(skink_flat_map(NUMBERS(env, 1), burst), by_thread,
                                     .retries = SKINK_ENDLESS),
                         .new_chain = true))

static void one_step_may_bring_more_than_can_wait(void **state)
{
    struct buffer expected = answers_below(BURST);
    struct rig *rig = RIG(*state, "flooded");

    rig_run(rig);
    assert_true(strcmp(buffer_text(&rig->printed), buffer_text(&expected)) == 0);
    buffer_free(&expected);
}

/* ---- Inside an iteration: each number goes round until it has shrunk to nothing ---- */

SKINK_RECORD(traveller, (int64_t, id), (int64_t, left));

static void set_out(skink_ctx *ctx, const int64_t *n, traveller *out)
{
    (void)ctx;
    *out = (traveller){*n, *n % 4 + 1};
}
SKINK_MAP(set_out, int64_t, traveller);

static void on_lap(evutil_socket_t fd, short what, void *arg)
{
    skink_promise(traveller) promise = arg;
    const traveller *in = skink_input(promise, traveller);

    (void)fd, (void)what;
    skink_resolve(promise, in->id, in->left - 1);
}

static void lap(skink_ctx *ctx, const traveller *in, skink_promise(traveller) promise)
{
    after_a_while(ctx, in->id, on_lap, promise);
}
SKINK_ASYNC(lap, traveller, traveller);

static bool goes_on(skink_ctx *ctx, const traveller *in)
{
    (void)ctx;
    return in->left > 0;
}
SKINK_FILTER(goes_on, traveller);

JOB(laps, skink_stream(traveller) loop = skink_iterate(skink_map(NUMBERS(env, COUNT), set_out));
    skink_stream(traveller) lapped = skink_async(loop, lap, .unordered = true);
    skink_close_with(loop, skink_filter(lapped, goes_on)); skink_write_text(lapped, "out"))

static void an_iteration_waits_for_its_requests(void **state)
{
    struct buffer expected = {0};

    for (int n = 0; n < COUNT; n++)
        for (int left = 0; left <= n % 4; left++)
            buffer_printf(&expected, "(%d,%d)\n", n, left);
    assert_exactly_once(*state, "laps", &expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(answers_at_once),
        SCENE_TEST(answers_from_a_thread_with_retries),
        SCENE_TEST(answers_from_the_lent_loop),
        SCENE_TEST(order_survives_restores),
        SCENE_TEST(one_step_may_bring_more_than_can_wait),
        SCENE_TEST(an_iteration_waits_for_its_requests),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
