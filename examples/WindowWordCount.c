/*
 * Sliding count windows: at every `slide`th occurrence of a word, it counts the last `window`.
 *
 *     --window N   default: 10
 *     --slide N    default: 5
 *
 * It also takes the flags of WordCount.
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
    int64_t size = skink_arg_int(env, "window", 10), slide = skink_arg_int(env, "slide", 5);
    skink_stream(skink_str) text = read_inputs(env);
    skink_stream(word_count) words = skink_flat_map(text != NULL ? text : hamlet(env), tokenize);
    skink_windowed(word_count) windows = skink_count_slide(skink_key_by(words, word), size, slide);

    if (slide == 0)
        skink_env_fail(env, "--slide must be above 0");
    WRITE_OR_PRINT(env, skink_sum(windows, count, .uid = "counts"), 0);
    flag_sets_option(env, "execution-mode", "execution.runtime-mode");
    return skink_execute(env, "WindowWordCount");
}
