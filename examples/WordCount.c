/*
 * Counts words: for each one read, it gives the word with its count so far.
 *
 *     --input PATH                   a file or a folder; may be repeated. Default: Hamlet
 *     --output FOLDER                default: print
 *     --discovery-interval DURATION  keep looking for new files
 *     --execution-mode MODE          streaming, batch or automatic; batch gives the totals only
 */
#include <skink.h>

#include "flags.h"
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
    skink_stream(skink_str) text = read_inputs(env);
    skink_stream(word_count) words = skink_flat_map(text != NULL ? text : hamlet(env), tokenize);
    skink_stream(word_count) counts = skink_sum(skink_key_by(words, word), count, .uid = "counts");

    WRITE_OR_PRINT(env, counts, 0);
    flag_sets_option(env, "execution-mode", "execution.runtime-mode");
    return skink_execute(env, "WordCount");
}
