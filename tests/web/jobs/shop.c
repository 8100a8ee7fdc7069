/*
 * An endless job with something for an operator to find: "Score risk" cannot keep up, and event
 * time in "Payments" is a minute and a half behind.
 *
 *     --name TEXT     of the job, of an operator, and in the failure
 *     --crash FILE    "Score risk" crashes once this file exists, and removes it
 *     --fail FILE     likewise, but it fails with a message
 */
#include <skink.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { CUSTOMERS = 1000, LAG_MS = 90000, ORDERS_A_PAUSE = 100, PAUSE_US = 4000 };

SKINK_RECORD(event, (int64_t, time), (int64_t, number), (int64_t, customer));
SKINK_RECORD(plan, (skink_str, name), (skink_str, crash), (skink_str, fail));
SKINK_VALUE_STATE(last_order, event);
SKINK_COUNTER(scored, .name = "scored \"orders\" in ms_count");

static void invent(skink_ctx *ctx, int64_t index, event *out)
{
    *out = (event){time(NULL) * 1000 - *skink_params(ctx, int64_t), index, index % CUSTOMERS};
}
SKINK_GENERATOR(invent, event, .params = skink_type_of(int64_t));

static bool removes(skink_ctx *ctx, skink_str path)
{
    return unlink(skink_str_format(ctx, SKINK_STR_FORMAT, SKINK_STR_ARGS(path)).ptr) == 0;
}

static bool score(skink_ctx *ctx, const event *order)
{
    const plan *given = skink_params(ctx, plan);

    skink_counter_add(ctx, scored, 1);
    if (order->number % ORDERS_A_PAUSE > 1)
        return true;
    usleep(PAUSE_US);
    if (removes(ctx, given->crash))
        *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
    if (removes(ctx, given->fail))
        skink_fail(ctx, "cannot score " SKINK_STR_FORMAT, SKINK_STR_ARGS(given->name));
    return true;
}
SKINK_FILTER(score, event, .params = skink_type_of(plan));

static bool is_large(skink_ctx *ctx, const event *order)
{
    (void)ctx;
    return order->customer % 4 != 0;
}
SKINK_FILTER(is_large, event);

static void keep(skink_ctx *ctx, const event *order, skink_out(event) out)
{
    (void)out;
    skink_state_put(ctx, last_order, order);
}

static void pay(skink_ctx *ctx, const event *payment, skink_out(event) out)
{
    (void)ctx;
    skink_forward(out, payment);
}
SKINK_CO_PROCESS(match, event, event, event, keep, pay, NULL, .state = {&last_order});

static void book(skink_ctx *ctx, const event *payment)
{
    (void)ctx, (void)payment;
}
SKINK_SINK(book, event);

static skink_stream(event) events(skink_env *env, const char *name, int64_t lag_ms, double rate)
{
    return skink_event_time(skink_generate(env, invent, SKINK_ENDLESS, .name = name,
                                           .params = skink_value(int64_t, lag_ms),
                                           .per_second = rate),
                            time);
}

int skink_main(skink_env *env)
{
    const char *name = skink_arg(env, "name", NULL);
    plan given = {skink_str_of(name), skink_str_of(skink_arg(env, "crash", "")),
                  skink_str_of(skink_arg(env, "fail", ""))};
    skink_any params = {skink_type_of(plan), &given};
    skink_stream(event) orders = skink_rebalance(events(env, "Orders", 0, 0));
    skink_stream(event) payments = events(env, "Payments", LAG_MS, 2000);

    orders = skink_filter(orders, score, .name = "Score risk", .params = &params);
    /* Two operators of one chain with one name. */
    orders =
        skink_filter(skink_filter(orders, is_large, .name = "Select"), is_large, .name = "Select");
    skink_add_sink(skink_co_process(skink_key_by(orders, customer),
                                    skink_key_by(payments, customer), match, .name = "Match"),
                   book, .name = name);
    return skink_execute(env, name);
}
