/*
 * Async I/O: looks 100 numbers a second up in a make-believe service, which is slow and sometimes
 * fails. Up to 20 requests are in flight. The answer for 13 is "key3".
 *
 *     --waitMode MODE   ordered or unordered. Default: ordered
 *     --timeout MS      default: 10000
 *     --maxCount N      default: -1, which is endless
 *     --sleepFactor MS  a request takes less than this. Default: 100
 *     --failRatio P     default: 0.001
 *     --waitOperatorParallelism N, --fsStatePath FOLDER
 */
#include <event2/event.h>
#include <skink.h>
#include <stdlib.h>
#include <strings.h>

#include "flags.h"

SKINK_RECORD(service, (int64_t, slowest_ms), (double, fail_ratio));

static void count(skink_ctx *ctx, int64_t index, int64_t *out)
{
    (void)ctx;
    *out = index;
}
SKINK_GENERATOR(count, int64_t);

static void on_answer(evutil_socket_t fd, short events, void *arg)
{
    skink_promise(skink_str) promise = arg;
    const char key[] = {'k', 'e', 'y', (char)('0' + *skink_input(promise, int64_t) % 10)};

    (void)fd, (void)events;
    skink_resolve(promise, key, sizeof key);
}

static void on_failure(evutil_socket_t fd, short events, void *arg)
{
    skink_promise(skink_str) promise = arg;

    (void)fd, (void)events;
    skink_reject(promise, "the service has failed, as --failRatio asks");
}

/* A real client would be made in .open, on the same loop. Here a timer stands for the network. */
static void look_up(skink_ctx *ctx, const int64_t *number, skink_promise(skink_str) promise)
{
    const service *remote = skink_params(ctx, service);
    struct event_base *loop = skink_event_base(ctx);
    suseconds_t ms = arc4random_uniform((uint32_t)remote->slowest_ms);
    struct timeval delay = {ms / 1000, ms % 1000 * 1000};
    bool fails = arc4random() / 0x1p32 < remote->fail_ratio;

    if (event_base_once(loop, -1, EV_TIMEOUT, fails ? on_failure : on_answer, promise, &delay) != 0)
        skink_reject(promise, "cannot ask for %lld", (long long)*number);
}
SKINK_ASYNC(look_up, int64_t, skink_str, .params = skink_type_of(service));

int skink_main(skink_env *env)
{
    const char *mode = skink_arg(env, "waitMode", "ordered");
    bool unordered = strcasecmp(mode, "unordered") == 0;
    int64_t slowest_ms = skink_arg_int(env, "sleepFactor", 100);
    skink_stream(int64_t) numbers = skink_generate(
        env, count, skink_arg_int(env, "maxCount", SKINK_ENDLESS), .per_second = 100);
    char name[64];

    if (!unordered && strcasecmp(mode, "ordered") != 0)
        skink_env_fail(env, "--waitMode is ordered or unordered, not \"%s\"", mode);
    if (slowest_ms < 0 || slowest_ms > UINT32_MAX)
        skink_env_fail(env, "--sleepFactor is negative or absurdly long");
    skink_print(skink_async(
        numbers, look_up, .uid = "requests",
        .parallelism = skink_arg_int(env, "waitOperatorParallelism", 0),
        .params = skink_value(service, slowest_ms, skink_arg_real(env, "failRatio", 0.001)),
        .timeout_ms = skink_arg_int(env, "timeout", 10000), .capacity = 20,
        .unordered = unordered));
    flag_sets_option(env, "fsStatePath", "execution.checkpointing.dir");

    /* Older versions of Flink's job have these. Nothing here depends on them. */
    skink_arg(env, "checkpointMode", "");
    skink_arg(env, "shutdownWaitTS", "");
    skink_arg(env, "eventType", "");

    snprintf(name, sizeof name, "Async IO Example: %s", mode);
    return skink_execute(env, name);
}
