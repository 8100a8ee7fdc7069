/*
 * The jobs on which Skink is measured against Flink, written on the public API alone.
 *
 *     --workload NAME --output FOLDER [--events N] [--keys N] [--seed N]
 *     [--input PATH] (wordcount)  [--rate N] (latency, ledger)  [--pulse FOLDER] (ledger)
 */
#include <string.h>

#include "yardstick.h"

/* ---- chain ---- */

static void convert(skink_ctx *ctx, const event *in, event *out)
{
    (void)ctx;
    *out = (event){in->key, in->value * 908 / 1000, in->time};
}
SKINK_MAP(convert, event, event);

static bool is_kept(skink_ctx *ctx, const event *e)
{
    (void)ctx;
    return e->value % 3 != 0;
}
SKINK_FILTER(is_kept, event);

static void chain(skink_env *env, const struct flags *flags)
{
    skink_stream(event) converted = skink_map(events(env, flags, flags->seed), convert);

    digest_events(skink_filter(converted, is_kept), flags);
}

/* ---- wordcount ---- */

static void split(skink_ctx *ctx, const skink_str *line, skink_out(word_count) out)
{
    const char *at = line->ptr, *end = at + line->len;

    (void)ctx;
    while (at < end) {
        const char *space = memchr(at, ' ', (size_t)(end - at));
        const char *stop = space != NULL ? space : end;

        if (stop > at)
            skink_emit(out, {at, (size_t)(stop - at)}, 1);
        at = stop + 1;
    }
}
SKINK_FLAT_MAP(split, skink_str, word_count);

static void add_counts(word_count *total, const word_count *more)
{
    total->count += more->count;
}
SKINK_REDUCE(add_counts, word_count);

static void wordcount(skink_env *env, const struct flags *flags)
{
    skink_stream(word_count) words = skink_flat_map(skink_read_text(env, flags->input), split);

    digest_words(skink_reduce(skink_key_by(words, word), add_counts), flags);
}

/* ---- state, and checkpoint: the same with a shorter interval in the configuration ---- */

SKINK_RECORD(totals, (int64_t, count), (int64_t, sum));
SKINK_VALUE_STATE(total, totals);

static void running_sum(skink_ctx *ctx, const event *in, event *out)
{
    totals *now = skink_state_edit(ctx, total);

    now->count++;
    now->sum += in->value;
    *out = (event){in->key, now->count, 0};
}
SKINK_MAP(running_sum, event, event, .state = {&total});

static void state(skink_env *env, const struct flags *flags)
{
    skink_keyed(event) keyed = skink_key_by(events(env, flags, flags->seed), key);

    digest_events(skink_map(keyed, running_sum), flags);
}

/* ---- shuffle ---- */

#define ALPHABET "abcdefghijklmnopqrstuvwxyz"

static void attach_text(skink_ctx *ctx, const event *in, payload *out)
{
    static const char letters[] = ALPHABET ALPHABET ALPHABET ALPHABET ALPHABET ALPHABET ALPHABET;

    (void)ctx;
    *out = (payload){in->key, in->value, {letters + in->value % 26, 50 + in->value % 101}};
}
SKINK_MAP(attach_text, event, payload);

static void shuffle(skink_env *env, const struct flags *flags)
{
    skink_stream(payload) payloads = skink_map(events(env, flags, flags->seed), attach_text);

    digest_payloads(skink_key_by(payloads, key), flags);
}

int skink_main(skink_env *env)
{
    static const struct {
        const char *name;
        void (*build)(skink_env *env, const struct flags *flags);
    } workloads[] = {
        {"chain", chain},     {"wordcount", wordcount}, {"state", state},   {"checkpoint", state},
        {"shuffle", shuffle}, {"latency", latency},     {"ledger", ledger}, {"tumbling", tumbling},
        {"sliding", sliding}, {"session", session},     {"join", join},
    };
    const char *name = skink_arg(env, "workload", NULL);
    const struct flags flags = {.events = skink_arg_int(env, "events", 0),
                                .keys = skink_arg_int(env, "keys", 1),
                                .seed = skink_arg_int(env, "seed", 1),
                                .rate = skink_arg_int(env, "rate", 0),
                                .input = skink_arg(env, "input", ""),
                                .output = skink_arg(env, "output", NULL),
                                .pulse = skink_arg(env, "pulse", "")};

    for (size_t i = 0; i < sizeof workloads / sizeof workloads[0]; i++) {
        if (strcmp(name, workloads[i].name) == 0) {
            workloads[i].build(env, &flags);
            return skink_execute(env, name);
        }
    }
    skink_env_fail(env, "there is no workload \"%s\"", name);
    return 1;
}
