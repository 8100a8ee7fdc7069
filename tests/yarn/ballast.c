/*
 * A job whose state, and so its last checkpoint, has about 130 MB. It holds that for a while. The
 * entry function "wasteful" takes --waste MB behind Skink's back, and then waits to be killed.
 */
#include <skink.h>
#include <sys/mman.h>
#include <unistd.h>

enum { KEYS = 130000, PADDING = 1000, HOLD_S = 1 };

SKINK_RECORD(item, (int64_t, key));
SKINK_VALUE_STATE(weight, skink_str);

static void wrap(skink_ctx *ctx, const int64_t *number, item *out)
{
    (void)ctx;
    out->key = *number;
}
SKINK_MAP(wrap, int64_t, item);

static void load(skink_ctx *ctx, const item *in, skink_out(int64_t) out)
{
    static const char padding[PADDING];

    skink_state_put(ctx, weight, (&(skink_str){padding, PADDING}));
    if (in->key == KEYS) {
        sleep(HOLD_S); /* for the NodeManager to look */
        skink_emit(out, in->key);
    }
}
SKINK_FLAT_MAP(load, item, int64_t, .state = {&weight});

static void waste(skink_ctx *ctx, const int64_t *mebibytes, int64_t *out)
{
    if (mmap(NULL, (size_t)*mebibytes << 20, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) == MAP_FAILED)
        skink_fail(ctx, "there is not that much memory");
    *out = pause();
}
SKINK_MAP(waste, int64_t, int64_t);

SKINK_API int wasteful(skink_env *env);

int wasteful(skink_env *env)
{
    int64_t mebibytes = skink_arg_int(env, "waste", 0);

    skink_print(skink_map(skink_from_sequence(env, mebibytes, mebibytes), waste));
    return skink_execute(env, "waste");
}

int skink_main(skink_env *env)
{
    skink_stream(item) items =
        skink_map(skink_from_sequence(env, 1, KEYS, .parallelism = 1), wrap, .parallelism = 1);

    skink_print(skink_flat_map(skink_key_by(items, key), load));
    return skink_execute(env, "ballast");
}
