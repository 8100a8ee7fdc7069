/*
 * An iteration: for each pair (a,b), it counts the steps that take their Fibonacci series past 100.
 *
 *     --input PATH      lines of (a,b), both above 0. Default: 100 random pairs, 20 a second
 *     --output FOLDER   default: print
 */
#include <skink.h>
#include <stdlib.h>

#include "flags.h"

enum { BOUND = 100 };

SKINK_RECORD(pair, (int64_t, a), (int64_t, b));
SKINK_RECORD(series, (pair, first), (pair, latest), (int64_t, steps));
SKINK_RECORD(result, (pair, first), (int64_t, steps));

static void parse(skink_ctx *ctx, const skink_str *line, series *out)
{
    skink_str rest = skink_str_trim(*line, "()");

    out->first.a = skink_str_to_int(ctx, skink_str_cut(&rest, ','));
    out->first.b = skink_str_to_int(ctx, rest);
    out->latest = out->first;
    if (out->first.a < 1 || out->first.b < 1)
        skink_fail(ctx, "the series of " SKINK_STR_FORMAT " might never end",
                   SKINK_STR_ARGS(*line));
}
SKINK_MAP(parse, skink_str, series);

static void invent(skink_ctx *ctx, int64_t index, series *out)
{
    (void)ctx, (void)index;
    out->first =
        (pair){1 + arc4random_uniform(BOUND / 2 - 1), 1 + arc4random_uniform(BOUND / 2 - 1)};
    out->latest = out->first;
}
SKINK_GENERATOR(invent, series);

SKINK_SIDE_OUTPUT(finished, result);

static void step(skink_ctx *ctx, const series *in, skink_out(series) again)
{
    pair last = in->latest;

    if (last.a < BOUND && last.b < BOUND)
        skink_emit(again, in->first, {last.b, last.a + last.b}, in->steps + 1);
    else
        skink_emit(skink_side(ctx, finished), in->first, in->steps + 1);
}
SKINK_PROCESS(step, series, series, NULL);

int skink_main(skink_env *env)
{
    skink_stream(skink_str) lines = read_inputs(env);
    skink_stream(series) loop =
        skink_iterate(lines != NULL ? skink_map(lines, parse)
                                    : skink_generate(env, invent, 100, .per_second = 20));
    skink_stream(series) stepped = skink_process(loop, step);

    skink_close_with(loop, stepped);
    WRITE_OR_PRINT(env, skink_side_output(stepped, finished), 0);
    return skink_execute(env, "Streaming Iteration Example");
}
