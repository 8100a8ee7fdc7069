/* A job that watches FOLDER/in, and writes each line with its count so far into FOLDER/out. */
#include <inttypes.h>
#include <skink.h>
#include <stdio.h>

/* Padded, so that the state is too large to lie in the metadata. */
SKINK_RECORD(tally, (int64_t, count), (skink_str, padding));
SKINK_VALUE_STATE(seen, tally);
SKINK_RECORD(line, (skink_str, text));

static void wrap(skink_ctx *ctx, const skink_str *text, line *out)
{
    (void)ctx;
    out->text = *text;
}
SKINK_MAP(wrap, skink_str, line);

static void count(skink_ctx *ctx, const line *in, skink_str *out)
{
    const tally *before = skink_state_get(ctx, seen);
    const tally now = {before != NULL ? before->count + 1 : 1, skink_str_format(ctx, "%200s", "")};

    skink_state_put(ctx, seen, &now);
    *out = skink_str_format(ctx, SKINK_STR_FORMAT " %" PRId64, SKINK_STR_ARGS(in->text), now.count);
}
SKINK_MAP(count, line, skink_str, .state = {&seen});

int skink_main(skink_env *env)
{
    const char *folder = skink_arg(env, "folder", NULL);
    char in[1024], out[1024];
    skink_stream(line) lines;

    snprintf(in, sizeof in, "%s/in", folder);
    snprintf(out, sizeof out, "%s/out", folder);
    lines = skink_map(skink_read_text(env, in, .discovery_interval_ms = 100), wrap);
    skink_write_text(skink_map(skink_key_by(lines, text), count), out);
    return skink_execute(env, "tally");
}
