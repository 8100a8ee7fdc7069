/* Functions without state, partitioners, async I/O and iterations. */
#include <event2/event.h>
#include <pthread.h>
#include <stdlib.h>

#include "features.h"

static bool is_even(skink_ctx *ctx, const event *in)
{
    (void)ctx;
    return in->value % 2 == 0;
}
SKINK_FILTER(is_even, event);
static MODEL(if_even, in->value % 2 == 0 ? in->value : 0);

static void twice(skink_ctx *ctx, const event *in, skink_out(int64_t) out)
{
    (void)ctx;
    skink_emit(out, in->value);
    skink_emit(out, in->value);
}
SKINK_FLAT_MAP(twice, event, int64_t);
static MODEL(its_value_twice, 2 * in->value);

static void all_values(skink_ctx *ctx, const event *in, int64_t *out, size_t count)
{
    (void)ctx;
    for (size_t i = 0; i < count; i++)
        out[i] = in[i].value;
}
SKINK_BATCH_MAP(all_values, event, int64_t);

SKINK_COUNTER(seen);
SKINK_ACCUMULATOR(largest, SKINK_MAXIMUM, int64_t);

static void measured(skink_ctx *ctx, const event *in, int64_t *out)
{
    skink_counter_add(ctx, seen, 1);
    skink_accumulate(ctx, largest, in->value);
    *out = in->value;
}
SKINK_MAP(measured, event, int64_t);

static void one_side(skink_ctx *ctx, const event *in, int64_t *out)
{
    all_values(ctx, in, out, 1);
}
SKINK_CO_MAP(both_sides, event, event, int64_t, one_side, one_side);

SKINK_SIDE_OUTPUT(done, int64_t);

static void sort_out(skink_ctx *ctx, const event *in, skink_out(int64_t) out)
{
    skink_emit(in->value < VALUES / 4 ? skink_side(ctx, done) : out, in->value);
}
SKINK_PROCESS(sort_out, event, int64_t, NULL);

static results with_side_output(events in, int64_t size)
{
    results most = skink_process(in, sort_out);

    (void)size;
    return skink_union(most, skink_side_output(most, done));
}

CASE(filtered, values_of(skink_filter(in, is_even)));
CASE(flat_mapped, skink_flat_map(in, twice));
CASE(batch_mapped, skink_map(in, all_values));
CASE(with_metrics, skink_map(in, measured));
CASE(united, values_of(skink_union(in, in)));
CASE(connected, skink_co_map(in, in, both_sides));

/* ---- Partitioners ---- */

static int64_t by_value(const event *in, int64_t subtasks)
{
    return in->value * subtasks / VALUES;
}
SKINK_PARTITIONER(by_value, event);

static int64_t half_key(const event *in)
{
    return in->key / 2;
}
SKINK_KEY(half_key, event, int64_t);

CASE(forwarded, skink_map(skink_partition_forward(in), all_values, .new_chain = true));
CASE(rebalanced, values_of(skink_rebalance(in)));
CASE(rescaled, values_of(skink_rescale(in)));
CASE(shuffled, values_of(skink_shuffle(in)));
CASE(broadcast, values_of(skink_broadcast(in)));
CASE(gathered, values_of(skink_global(in)));
CASE(partitioned, values_of(skink_partition_with(in, by_value)));
CASE(keyed, skink_map(skink_key_by(in, key), all_values));
CASE(keyed_with, skink_map(skink_key_with(in, half_key), all_values));

/* ---- Async I/O ---- */

static void at_once(skink_ctx *ctx, const event *in, skink_promise(int64_t) promise)
{
    (void)ctx;
    skink_resolve(promise, in->value);
}
SKINK_ASYNC(at_once, event, int64_t);

static void *open_calls(skink_ctx *ctx)
{
    (void)ctx;
    return calloc(1, sizeof(int64_t));
}

static void unreliably(skink_ctx *ctx, const event *in, skink_promise(int64_t) promise)
{
    if (++*(int64_t *)skink_local(ctx) % 8 == 0)
        skink_reject(promise, "busy");
    else
        at_once(ctx, in, promise);
}
SKINK_ASYNC(unreliably, event, int64_t, .open = open_calls, .close = free);

static void answer(evutil_socket_t fd, short what, void *arg)
{
    skink_promise(int64_t) promise = arg;

    (void)fd, (void)what;
    skink_resolve(promise, skink_input(promise, event)->value);
}

static void on_the_loop(skink_ctx *ctx, const event *in, skink_promise(int64_t) promise)
{
    (void)in;
    if (event_base_once(skink_event_base(ctx), -1, EV_TIMEOUT, answer, promise, NULL) != 0)
        skink_reject(promise, "cannot add an event");
}
SKINK_ASYNC(on_the_loop, event, int64_t);

enum { SERVICE_CAPACITY = 4096 };

/* A thread that answers all that has been asked, each time it wakes. */
struct service {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    void *promises[SERVICE_CAPACITY];
    size_t asked;
    bool closed;
};

static void *serve(void *arg)
{
    struct service *service = arg;

    for (size_t answered = 0, asked;;) {
        pthread_mutex_lock(&service->lock);
        while ((asked = service->asked) == answered && !service->closed)
            pthread_cond_wait(&service->changed, &service->lock);
        pthread_mutex_unlock(&service->lock);
        if (asked == answered)
            return NULL;
        while (answered < asked)
            answer(-1, 0, service->promises[answered++ % SERVICE_CAPACITY]);
    }
}

static void *open_service(skink_ctx *ctx)
{
    struct service *service = calloc(1, sizeof *service);

    if (service == NULL || pthread_mutex_init(&service->lock, NULL) != 0 ||
        pthread_cond_init(&service->changed, NULL) != 0 ||
        pthread_create(&service->thread, NULL, serve, service) != 0)
        skink_fail(ctx, "cannot start the service");
    return service;
}

/* NULL closes it. */
static void tell(struct service *service, void *promise)
{
    pthread_mutex_lock(&service->lock);
    service->closed = promise == NULL;
    if (promise != NULL)
        service->promises[service->asked++ % SERVICE_CAPACITY] = promise;
    pthread_mutex_unlock(&service->lock);
    pthread_cond_signal(&service->changed);
}

static void close_service(void *service)
{
    tell(service, NULL);
    pthread_join(((struct service *)service)->thread, NULL);
    free(service);
}

static void on_a_thread(skink_ctx *ctx, const event *in, skink_promise(int64_t) promise)
{
    (void)in;
    tell(skink_local(ctx), promise);
}
SKINK_ASYNC(on_a_thread, event, int64_t, .open = open_service, .close = close_service);

CASE(in_order, skink_async(in, at_once));
CASE(in_any_order, skink_async(in, at_once, .unordered = true));
CASE(with_timeout, skink_async(in, at_once, .timeout_ms = SKINK_MINUTES(1)));
CASE(with_retries, skink_async(in, unreliably, .retries = SKINK_ENDLESS));
CASE(with_loop, skink_async(in, on_the_loop));
CASE(with_thread, skink_async(in, on_a_thread, .capacity = SERVICE_CAPACITY));

/* ---- Iterations ---- */

/* Each goes round 3.5 times on average. */
static void count_down(skink_ctx *ctx, const event *in, skink_out(event) again)
{
    if (in->value % 8 == 0)
        skink_emit(skink_side(ctx, done), in->value);
    else
        skink_emit(again, in->time, in->key, in->value - 1);
}
SKINK_PROCESS(count_down, event, event, NULL);
static MODEL(counted_down, in->value - in->value % 8);

static results iterated(events in, int64_t by_key)
{
    events loop = skink_iterate(in);
    events again = by_key ? skink_process(skink_key_by(loop, key), count_down)
                          : skink_process(loop, count_down);

    skink_close_with(loop, again);
    return skink_side_output(again, done);
}

#define WIDE .parallel_source = true

const struct feature flow_features[] = {
    {"filter", filtered, if_even, .events = 150 * MILLION, WIDE},
    {"flat-map", flat_mapped, its_value_twice, .events = 100 * MILLION, WIDE},
    {"batch-map", batch_mapped, its_value, .events = 150 * MILLION, WIDE},
    {"metrics", with_metrics, its_value, .events = 50 * MILLION, WIDE},
    {"side-output", with_side_output, its_value, .events = 50 * MILLION, WIDE},
    {"union", united, its_value_twice, .events = 50 * MILLION, WIDE},
    {"connect", connected, its_value_twice, .events = 50 * MILLION, WIDE},
    {"partition-forward", forwarded, its_value, .events = 80 * MILLION, WIDE},
    {"partition-rebalance", rebalanced, its_value, .events = 80 * MILLION, WIDE},
    {"partition-rescale", rescaled, its_value, .events = 80 * MILLION},
    {"partition-shuffle", shuffled, its_value, .events = 60 * MILLION, WIDE},
    {"partition-broadcast", broadcast, its_value_twice, .events = 60 * MILLION, WIDE},
    {"partition-global", gathered, its_value, .events = 80 * MILLION, WIDE},
    {"partition-custom", partitioned, its_value, .events = 60 * MILLION, WIDE},
    {"partition-key", keyed, its_value, .events = 60 * MILLION, WIDE},
    {"partition-key-computed", keyed_with, its_value, .events = 60 * MILLION, WIDE},
    {"partition-key-skewed", keyed, its_value, .events = 60 * MILLION, .spread = SKEWED, WIDE},
    {"async-ordered", in_order, its_value, .events = 15 * MILLION, WIDE},
    {"async-unordered", in_any_order, its_value, .events = 15 * MILLION, WIDE},
    {"async-timeout", with_timeout, its_value, .events = 15 * MILLION, WIDE},
    {"async-retries", with_retries, its_value, .events = 8 * MILLION, WIDE},
    {"async-loop", with_loop, its_value, .events = 4 * MILLION, WIDE},
    {"async-thread", with_thread, its_value, .events = 4 * MILLION, WIDE},
    {"iteration", iterated, counted_down, .events = 15 * MILLION, WIDE},
    {"iteration-keyed", iterated, counted_down, .events = 10 * MILLION, true, WIDE},
    {"iteration-hot", iterated, counted_down, .events = 10 * MILLION, true, .keys = 1, WIDE},
    {0},
};
