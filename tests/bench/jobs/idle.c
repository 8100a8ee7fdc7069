/* For idle: jobs that wait. Each --shape ends in a keyed timer and a window. */
#include <skink.h>
#include <string.h>

SKINK_RECORD(event, (int64_t, key), (int64_t, time));
SKINK_SIDE_OUTPUT(done, event);

static void make(skink_ctx *ctx, int64_t index, event *out)
{
    *out = (event){index, skink_processing_time(ctx)};
}
SKINK_GENERATOR(make, event);

static void parse(skink_ctx *ctx, const skink_str *line, event *out)
{
    make(ctx, (int64_t)line->len, out);
}
SKINK_MAP(parse, skink_str, event);

static void halve(skink_ctx *ctx, const event *in, skink_out(event) again)
{
    if (in->key > 1)
        skink_emit(again, in->key / 2, in->time);
    else
        skink_forward(skink_side(ctx, done), in);
}
SKINK_PROCESS(halve, event, event, NULL);

static void echo(skink_ctx *ctx, const event *in, skink_promise(event) result)
{
    (void)ctx;
    skink_resolve(result, in->key, in->time);
}
SKINK_ASYNC(echo, event, event);

static void remind(skink_ctx *ctx, const event *in, skink_out(event) out)
{
    skink_timer_set(ctx, SKINK_PROCESSING_TIME, in->time + SKINK_SECONDS(5));
    skink_forward(out, in);
}

static void on_reminder(skink_ctx *ctx, skink_timer timer, skink_out(event) out)
{
    (void)ctx, (void)timer, (void)out;
}
SKINK_PROCESS(remind, event, event, on_reminder);

static void drop(skink_ctx *ctx, const event *in)
{
    (void)ctx, (void)in;
}
SKINK_SINK(drop, event);

static skink_stream(event) lines_of_socket(skink_env *env)
{
    return skink_map(skink_read_socket(env, "127.0.0.1", skink_arg_int(env, "port", 0)), parse);
}

static skink_stream(event) shaped(skink_env *env, const char *shape)
{
    if (strcmp(shape, "paced") == 0)
        return skink_generate(env, make, SKINK_ENDLESS,
                              .per_second = skink_arg_real(env, "per-second", 1));
    if (strcmp(shape, "folder") == 0)
        return skink_map(skink_read_text(env, skink_arg(env, "folder", NULL),
                                         .discovery_interval_ms = SKINK_SECONDS(1)),
                         parse);
    if (strcmp(shape, "async") == 0)
        return skink_async(lines_of_socket(env), echo, .timeout_ms = SKINK_SECONDS(5));
    if (strcmp(shape, "iteration") == 0) {
        skink_stream(event) loop = skink_iterate(lines_of_socket(env));
        skink_stream(event) halves = skink_process(skink_key_by(loop, key), halve);

        skink_close_with(loop, halves);
        return skink_side_output(halves, done);
    }
    return lines_of_socket(env);
}

int skink_main(skink_env *env)
{
    skink_stream(event) events =
        skink_event_time(shaped(env, skink_arg(env, "shape", "socket")), time);
    skink_stream(event) reminded = skink_process(skink_key_by(events, key), remind);

    skink_add_sink(skink_max(skink_tumble(skink_key_by(reminded, key), SKINK_SECONDS(10)), time),
                   drop);
    return skink_execute(env, "Idle");
}
