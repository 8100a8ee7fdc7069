/*
 * Processing time: counts the words that a TCP server sends in each 5 s. `nc -l 9000` will do.
 *
 *     --port N         required
 *     --hostname HOST  default: localhost
 */
#include <ctype.h>
#include <inttypes.h>
#include <skink.h>
#include <stdio.h>

SKINK_RECORD(word_count, (skink_str, word), (int64_t, count));

/* As Java's split does, each single space ends a word, and only empty words at the end vanish. */
static void split(skink_ctx *ctx, const skink_str *line, skink_out(word_count) out)
{
    size_t start = 0, end = line->len;

    (void)ctx;
    if (end == 0)
        skink_emit(out, .word = *line, .count = 1);
    while (end > 0 && isspace((unsigned char)line->ptr[end - 1]))
        end--;
    for (size_t i = 0; start < end; i++) {
        if (i == end || isspace((unsigned char)line->ptr[i])) {
            skink_emit(out, .word = {line->ptr + start, i - start}, .count = 1);
            start = i + 1;
        }
    }
}
SKINK_FLAT_MAP(split, skink_str, word_count);

static void describe(skink_ctx *ctx, const word_count *in, skink_str *out)
{
    *out =
        skink_str_format(ctx, SKINK_STR_FORMAT " : %" PRId64, SKINK_STR_ARGS(in->word), in->count);
}
SKINK_MAP(describe, word_count, skink_str);

int skink_main(skink_env *env)
{
    const char *host = skink_arg(env, "hostname", "localhost");

    if (skink_arg_optional(env, "port") == NULL) {
        fputs("Usage: SocketWindowWordCount.so --port N [--hostname HOST]\n"
              "First start a server that sends lines of text, such as: nc -l N\n",
              stderr);
        return 0;
    }

    skink_stream(skink_str) text = skink_read_socket(env, host, skink_arg_int(env, "port", 0));
    skink_keyed(word_count) words = skink_key_by(skink_flat_map(text, split), word);
    skink_windowed(word_count) windows =
        skink_tumble(words, SKINK_SECONDS(5), .clock = SKINK_PROCESSING_TIME);

    skink_print(skink_map(skink_sum(windows, count, .uid = "counts"), describe), .parallelism = 1);
    return skink_execute(env, "Socket Window WordCount");
}
