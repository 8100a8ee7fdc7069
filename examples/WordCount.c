/*
 * Counts words: for each one read, it gives the word with its count so far.
 *
 *     --input PATH     a file or a folder; may be repeated. Default: Hamlet's soliloquy
 *     --output FOLDER  default: print
 */
#include <skink.h>

#include "hamlet.h"

SKINK_RECORD(word_count, (skink_str, word), (int64_t, count));

static void tokenize(skink_ctx *ctx, const skink_str *line, skink_out(word_count) out)
{
    skink_str rest = skink_str_lower(ctx, *line), word;

    while (skink_str_next_word(&rest, &word))
        skink_emit(out, .word = word, .count = 1);
}
SKINK_FLAT_MAP(tokenize, skink_str, word_count);

int skink_main(skink_env *env)
{
    const char *output = skink_arg_at(env, "output", 0);
    skink_stream(word_count) words = skink_flat_map(text_or_hamlet(env), tokenize);
    skink_stream(word_count) counts = skink_sum(skink_key_by(words, word), count, .uid = "counts");

    if (output != NULL)
        skink_write_text(counts, output);
    else
        skink_print(counts);
    return skink_execute(env, "WordCount");
}
