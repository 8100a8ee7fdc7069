/*
 * Writes --count orders to a folder, or reads them from it. At the last one it prints their
 * number and the CPU time of the task's thread.
 */
#include <skink.h>
#include <stdio.h>
#include <time.h>

/* About 100 bytes as CSV; and without the last three fields, about 100 bytes as JSON. */
SKINK_RECORD(order, (int64_t, id), (int64_t, at), (skink_str, user), (skink_str, item),
             (double, price), (int64_t, count), (skink_str, city), (skink_str, note),
             (int64_t, account));
SKINK_RECORD(brief, (int64_t, id), (int64_t, at), (skink_str, user), (skink_str, item),
             (double, price), (int64_t, count));

static skink_str word(uint64_t bits, size_t least)
{
    static const char letters[] = "thequickbrownfoxjumpsoverthelazydogandrunsfarawayfromhere";

    return (skink_str){letters + bits % 16, least + bits / 16 % 8};
}

static void make_order(skink_ctx *ctx, int64_t n, order *out)
{
    uint64_t bits = (uint64_t)n * UINT64_C(0x9e3779b97f4a7c15);

    (void)ctx;
    bits = (bits ^ bits >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    *out = (order){n,
                   1700000000000 + n,
                   word(bits >> 56, 4),
                   word(bits >> 48, 6),
                   (double)(bits % 99991) / 100,
                   (int64_t)(bits >> 40 & 31),
                   word(bits >> 32, 6),
                   word(bits >> 24, 22),
                   (int64_t)(bits >> 34)};
}
SKINK_GENERATOR(make_order, order);

static void make_brief(skink_ctx *ctx, int64_t n, brief *out)
{
    order whole;

    make_order(ctx, n, &whole);
    *out = (brief){whole.id, whole.at, whole.user, whole.item, whole.price, whole.count};
}
SKINK_GENERATOR(make_brief, brief);

static void report(int64_t id, int64_t count)
{
    struct timespec cpu;

    if (id == count - 1 && clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu) == 0)
        dprintf(2, "handled %lld in %f s\n", (long long)count,
                (double)cpu.tv_sec + cpu.tv_nsec / 1e9);
}

#define WATCHER(T)                                     \
    static void watch_##T(skink_ctx *ctx, const T *in) \
    {                                                  \
        report(in->id, *skink_params(ctx, int64_t));   \
    }                                                  \
    SKINK_SINK(watch_##T, T, .params = skink_type_of(int64_t))

WATCHER(order);
WATCHER(brief);

#define WIRE(T, make, watch)                                                                   \
    do {                                                                                       \
        skink_stream(T) records =                                                              \
            writes ? skink_generate(env, make, count) : skink_read_as(env, T, format, folder); \
                                                                                               \
        if (writes)                                                                            \
            skink_write_as(records, format, folder, .compression = compression);               \
        skink_add_sink(records, watch, .params = skink_value(int64_t, count));                 \
    } while (0)

int skink_main(skink_env *env)
{
    const char *format = skink_arg(env, "format", "csv"),
               *folder = skink_arg(env, "folder", "orders");
    const char *compression = skink_arg_optional(env, "compression");
    int64_t count = skink_arg_int(env, "count", 1000000);
    bool writes = compression != NULL;

    if (format[0] == 'c')
        WIRE(order, make_order, watch_order);
    else
        WIRE(brief, make_brief, watch_brief);
    return skink_execute(env, "formats");
}
