/* A job that goes past the limit that --of names. */
#include <skink.h>
#include <stdlib.h>
#include <string.h>

enum { STEPS = 5000, FAN = 200, ELEMENTS = 20 << 20, DAY_MS = 86400000 };

static bool keep(skink_ctx *ctx, const int64_t *in)
{
    (void)ctx;
    return *in >= 0;
}
SKINK_FILTER(keep, int64_t);

SKINK_RECORD(tally, (int64_t, count));

int skink_main(skink_env *env)
{
    const char *what = skink_arg(env, "of", NULL);
    skink_stream(int64_t) numbers = skink_from_sequence(env, 1, 2);

    if (strcmp(what, "operators") == 0) {
        for (int i = 0; i < STEPS; i++)
            numbers = skink_filter(numbers, keep);
    } else if (strcmp(what, "edges") == 0) {
        for (int i = 0; i < FAN; i++)
            numbers = skink_union(numbers, numbers);
    } else if (strcmp(what, "elements") == 0) {
        uint8_t *bytes = calloc(ELEMENTS, 1);

        skink_print(skink_from_elements(env, uint8_t, bytes, ELEMENTS));
        free(bytes);
    } else if (strcmp(what, "windows") == 0) {
        skink_stream(tally) tallies = skink_from_elements(env, tally, &(tally){1}, 1);

        skink_print(skink_sum(skink_slide(skink_ingestion_time(tallies), DAY_MS, 1), count));
    } else if (strcmp(what, "tasks") == 0) {
        for (int i = 0; i < 4; i++)
            numbers = skink_filter(skink_rebalance(numbers), keep, .parallelism = 30000);
    }
    skink_print(numbers);
    return skink_execute(env, "Excess");
}
