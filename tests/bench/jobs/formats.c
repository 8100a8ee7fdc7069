/*
 * Writes --count orders to a folder, or reads them from it. Its accumulators are their number, a
 * sum over all their fields, and the CPU time of the task's thread.
 */
#include <skink.h>
#include <stdlib.h>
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

SKINK_ACCUMULATOR(records, SKINK_SUM, int64_t);
SKINK_ACCUMULATOR(sum, SKINK_SUM, int64_t);
SKINK_ACCUMULATOR(cpu_us, SKINK_SUM, int64_t);

struct tally {
    int64_t count;
    uint64_t sum;
};

static void *open_tally(skink_ctx *ctx)
{
    (void)ctx;
    return calloc(1, sizeof(struct tally));
}

static uint64_t mark_of(skink_str text)
{
    return text.len > 0 ? text.len * 256 + (uint8_t)text.ptr[text.len - 1] : 0;
}

static void watch_brief(skink_ctx *ctx, const brief *in)
{
    struct tally *tally = skink_local(ctx);

    tally->count++;
    tally->sum += (uint64_t)(in->id + in->at + in->count + (int64_t)(in->price * 1000)) +
                  mark_of(in->user) + mark_of(in->item);
}

static void watch_order(skink_ctx *ctx, const order *in)
{
    struct tally *tally = skink_local(ctx);

    watch_brief(ctx, &(brief){in->id, in->at, in->user, in->item, in->price, in->count});
    tally->sum += mark_of(in->city) + mark_of(in->note) + (uint64_t)in->account;
}

static void report(skink_ctx *ctx)
{
    const struct tally *tally = skink_local(ctx);
    struct timespec cpu;
    int64_t spent_us;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu);
    spent_us = cpu.tv_sec * 1000000 + cpu.tv_nsec / 1000;
    skink_accumulate(ctx, records, tally->count);
    skink_accumulate(ctx, sum, (int64_t)(tally->sum & INT64_MAX));
    skink_accumulate(ctx, cpu_us, spent_us);
}
SKINK_SINK(watch_order, order, .open = open_tally, .finish = report, .close = free);
SKINK_SINK(watch_brief, brief, .open = open_tally, .finish = report, .close = free);

#define WIRE(T, make, watch)                                                                   \
    do {                                                                                       \
        skink_stream(T) orders =                                                               \
            writes ? skink_generate(env, make, count) : skink_read_as(env, T, format, folder); \
                                                                                               \
        if (writes)                                                                            \
            skink_write_as(orders, format, folder, .compression = compression);                \
        skink_add_sink(orders, watch);                                                         \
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
