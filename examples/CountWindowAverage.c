/*
 * Value state with a time to live: gives the average of every two values of a key.
 *
 *     --input FILE     CSV with the columns key and value, or JSON Lines if the name ends in .jsonl
 *     --ttl DURATION   how long a first value waits for its second. Default: 1 s
 */
#include <skink.h>
#include <string.h>
#include <strings.h>

SKINK_RECORD(sample, (int64_t, key), (int64_t, value));
SKINK_RECORD(tally, (int64_t, count), (int64_t, sum));

SKINK_VALUE_STATE(so_far, tally, .ttl_ms = SKINK_SECONDS(1));

static void average(skink_ctx *ctx, const sample *in, skink_out(sample) out)
{
    tally *total = skink_state_edit(ctx, so_far);

    total->sum += in->value;
    if (++total->count == 2) {
        skink_emit(out, .key = in->key, .value = total->sum / total->count);
        skink_state_clear(ctx, so_far);
    }
}
SKINK_FLAT_MAP(average, sample, sample, .state = {&so_far});

/* The ending may have that of a compression after it. */
static const char *format_of(const char *path)
{
    static const char *const endings[] = {".jsonl", ".json", ".ndjson"};

    for (const char *dot = strchr(path, '.'); dot != NULL; dot = strchr(dot + 1, '.'))
        for (size_t i = 0; i < sizeof endings / sizeof endings[0]; i++)
            if (strchr(dot, '/') == NULL && strcspn(dot + 1, ".") + 1 == strlen(endings[i]) &&
                strncasecmp(dot, endings[i], strlen(endings[i])) == 0)
                return "json";
    return "csv";
}

/* One subtask reads, since the order of a key's values decides which two are paired. */
static skink_stream(sample) read_samples(skink_env *env)
{
    static const sample samples[] = {{1, 3}, {1, 5}, {1, 7}, {1, 4}, {1, 2}};
    const char *path = skink_arg_optional(env, "input");

    if (path != NULL)
        return skink_read_as(env, sample, format_of(path), path, .parallelism = 1);
    return skink_from_elements(env, sample, samples, sizeof samples / sizeof samples[0]);
}

int skink_main(skink_env *env)
{
    int64_t ttl_ms = skink_arg_duration(env, "ttl", so_far.ttl_ms);
    skink_stream(sample) in = read_samples(env);

    if (ttl_ms == 0)
        skink_env_fail(env, "--ttl must be at least 1 ms");
    skink_print(
        skink_flat_map(skink_key_by(in, key), average, .uid = "averages", .ttl_ms = ttl_ms));
    return skink_execute(env, "CountWindowAverage");
}
