/* Writes --count messages of 100 bytes to --topic, or counts them there. KafkaBench.java is its
 * twin. */
#include <skink.h>
#include <stdio.h>
#include <string.h>

enum { MESSAGE_BYTES = 100 };

static void make_message(skink_ctx *ctx, const int64_t *number, skink_out(skink_bytes) out)
{
    uint8_t message[MESSAGE_BYTES] = {0};

    (void)ctx;
    memcpy(message, number, sizeof *number);
    skink_emit(out, message, sizeof message);
}
SKINK_FLAT_MAP(make_message, int64_t, skink_bytes);

struct total {
    int64_t count, sum;
};

static void *open_total(skink_ctx *ctx)
{
    static _Thread_local struct total total;

    (void)ctx;
    return &total;
}

static void add_message(skink_ctx *ctx, const skink_bytes *message)
{
    struct total *total = skink_local(ctx);
    int64_t number;

    memcpy(&number, message->ptr, sizeof number);
    total->count++;
    total->sum += number;
}

static void write_total(skink_ctx *ctx)
{
    const struct total *total = skink_local(ctx);
    skink_str path = skink_str_format(ctx, SKINK_STR_FORMAT "-%lld",
                                      SKINK_STR_ARGS(*skink_params(ctx, skink_str)),
                                      (long long)skink_subtask(ctx));
    FILE *file = fopen(path.ptr, "w");

    if (file == NULL) {
        skink_fail(ctx, "cannot write %s", path.ptr);
        return;
    }
    fprintf(file, "%lld %lld\n", (long long)total->count, (long long)total->sum);
    fclose(file);
}
SKINK_SINK(add_message, skink_bytes, .params = skink_type_of(skink_str), .open = open_total,
           .finish = write_total);

int skink_main(skink_env *env)
{
    const char *brokers = skink_arg(env, "brokers", NULL), *topic = skink_arg(env, "topic", NULL);
    const char *work = skink_arg(env, "work", NULL), *output = skink_arg(env, "output", NULL);
    int64_t count = skink_arg_int(env, "count", 1);

    if (strcmp(work, "read") == 0)
        skink_add_sink(skink_read_kafka(env, skink_bytes, "raw", brokers, topic, .end = "latest"),
                       add_message, .params = skink_value(skink_str, output, strlen(output)));
    else
        skink_write_kafka(skink_flat_map(skink_from_sequence(env, 0, count - 1), make_message),
                          "raw", brokers, topic,
                          .at_least_once = strcmp(work, "at-least-once") == 0);
    return skink_execute(env, work);
}
