/*
 * Each subtask that asks for a device appends a line "SUBTASK:INDEX" to --file when it opens.
 *
 *     --resource NAME   "" for none. Default: gpu
 *     --second NAME     for one more operator, with a single subtask, in the slot sharing --group
 *     --count N         records. Default: endless
 */
#include <skink.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void number(skink_ctx *ctx, int64_t index, int64_t *out)
{
    (void)ctx;
    *out = index;
}
SKINK_GENERATOR(number, int64_t);

static void *note_device(skink_ctx *ctx)
{
    FILE *file = fopen(skink_params(ctx, skink_str)->ptr, "a");

    if (file == NULL) {
        skink_fail(ctx, "cannot open the file");
        return NULL;
    }
    fprintf(file, "%d:%s\n", (int)skink_subtask(ctx), skink_device_index(ctx));
    fclose(file);
    return NULL;
}

static void drop(skink_ctx *ctx, const int64_t *in)
{
    (void)ctx, (void)in;
}
SKINK_SINK(drop, int64_t, .params = skink_type_of(skink_str), .open = note_device);

int skink_main(skink_env *env)
{
    skink_str path = skink_str_of(skink_arg(env, "file", "/dev/null"));
    const skink_any *file = skink_value(skink_str, path.ptr, path.len + 1);
    const char *resource = skink_arg(env, "resource", "gpu");
    const char *second = skink_arg_optional(env, "second");
    const char *group = skink_arg_optional(env, "group");
    skink_stream(int64_t) numbers =
        skink_generate(env, number, skink_arg_int(env, "count", SKINK_ENDLESS), .per_second = 100);

    if (resource[0] != '\0')
        skink_add_sink(numbers, drop, .params = file, .resource = resource);
    if (second != NULL)
        skink_add_sink(numbers, drop, .params = file, .resource = second[0] ? second : NULL,
                       .slot_group = group, .parallelism = 1);
    return skink_execute(env, "Claim");
}

static void call_slowly(skink_ctx *ctx, const int64_t *in, int64_t *out, size_t count)
{
    usleep(3000);
    memcpy(out, in, count * sizeof *in);
    if (count >= 16)
        skink_fail(ctx, "the batches have grown");
}
SKINK_BATCH_MAP(call_slowly, int64_t, int64_t);

/* Another entry: a device whose every call is slow. It runs until it is given a large batch. */
SKINK_API int slow_calls(skink_env *env);

int slow_calls(skink_env *env)
{
    skink_print(
        skink_map(skink_generate(env, number, SKINK_ENDLESS), call_slowly, .resource = "gpu"));
    return skink_execute(env, "Slow calls");
}
