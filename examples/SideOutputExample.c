/*
 * A side output: counts short words in windows of 5 s, and sets the long ones aside.
 *
 *     --input PATH                     default: Hamlet
 *     --output FOLDER                  default: print both streams
 *     --rejected-words-output FOLDER   required with --output
 */
#include <skink.h>

#include "flags.h"
#include "hamlet.h"

SKINK_RECORD(word_count, (skink_str, word), (int64_t, count));
SKINK_SIDE_OUTPUT(rejected, skink_str);

static void tokenize(skink_ctx *ctx, const skink_str *line, skink_out(word_count) out)
{
    skink_str rest = skink_str_lower(ctx, *line), word;

    while (skink_str_next_word(&rest, &word)) {
        if (word.len > 5)
            skink_forward(skink_side(ctx, rejected), &word);
        else
            skink_emit(out, .word = word, .count = 1);
    }
}
SKINK_PROCESS(tokenize, skink_str, word_count, NULL);

static void label(skink_ctx *ctx, const skink_str *word, skink_str *out)
{
    *out = skink_str_format(ctx, "rejected: " SKINK_STR_FORMAT, SKINK_STR_ARGS(*word));
}
SKINK_MAP(label, skink_str, skink_str);

int skink_main(skink_env *env)
{
    skink_stream(skink_str) text = read_inputs(env);
    skink_stream(word_count) words =
        skink_process(skink_ingestion_time(text != NULL ? text : hamlet(env)), tokenize);
    skink_windowed(word_count) windows = skink_tumble(skink_key_by(words, word), SKINK_SECONDS(5));
    skink_stream(word_count) counts = skink_sum(windows, count, .uid = "counts");
    skink_stream(skink_str) long_words = skink_map(skink_side_output(words, rejected), label);
    const char *output = flag_or_hint(env, "output", "prints its results");

    if (output != NULL) {
        skink_write_text(counts, output);
        skink_write_text(long_words, skink_arg(env, "rejected-words-output", NULL));
    } else {
        skink_print(counts);
        skink_print(long_words);
    }
    return skink_execute(env, "Streaming WordCount SideOutput");
}
