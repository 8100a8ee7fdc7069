// A job that throws in the place that --in names.
#include <skink.h>
#include <stdexcept>
#include <string>

static void perhaps_throw(skink_ctx *ctx, const std::string &place)
{
    const skink_str *wanted = skink_params(ctx, skink_str);

    if (place == std::string(wanted->ptr, wanted->len))
        throw std::runtime_error("thrown in " + place);
}

static void *on_open(skink_ctx *ctx)
{
    perhaps_throw(ctx, "open");
    return new std::string("local");
}

static void on_record(skink_ctx *ctx, const int64_t *, skink_out(int64_t))
{
    perhaps_throw(ctx, "process");
    skink_timer_set(ctx, SKINK_EVENT_TIME, 0);
}

static void on_timer(skink_ctx *ctx, skink_timer, skink_out(int64_t))
{
    perhaps_throw(ctx, "on_timer");
}
SKINK_PROCESS(
    on_record, int64_t, int64_t, on_timer, .params = skink_type_of(skink_str), .open = on_open,
    .snapshot = [](skink_ctx *ctx, uint64_t) { perhaps_throw(ctx, "snapshot"); },
    .finish = [](skink_ctx *ctx) { perhaps_throw(ctx, "finish"); },
    .close = [](void *local) { delete static_cast<std::string *>(local); });

static int64_t itself(const int64_t *number)
{
    return *number;
}
SKINK_KEY(itself, int64_t, int64_t);

int skink_main(skink_env *env)
{
    const skink_str place = skink_str_of(skink_arg(env, "in", nullptr));
    auto numbers = skink_key_with(skink_from_sequence(env, 1, 3), itself);

    skink_print(skink_process(numbers, on_record, .params = skink_value(skink_str, place)));
    skink_configure(env, "restart-strategy.type", "none");
    return skink_execute(env, "throwing");
}
