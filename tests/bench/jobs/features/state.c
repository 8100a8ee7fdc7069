/* Each kind of state, its expiry, rolling folds, and batch mode. */
#include "features.h"

/* Each of these bodies works on a state with and without a TTL. */
#define COUNTS(f, total)                                                   \
    static void f(skink_ctx *ctx, const event *in, skink_out(int64_t) out) \
    {                                                                      \
        (void)in;                                                          \
        skink_emit(out, ++*skink_state_edit(ctx, total));                  \
    }                                                                      \
    KEYED_CASE(f, NULL, .state = {&total})

/* Collects `size` values, and then gives them all. */
#define COLLECTS(f, list)                                                  \
    static void f(skink_ctx *ctx, const event *in, skink_out(int64_t) out) \
    {                                                                      \
        skink_state_add(ctx, list, &in->value);                            \
        if ((int64_t)skink_state_count(ctx, list) != size_of(ctx))         \
            return;                                                        \
        for (size_t i = 0; i < (size_t)size_of(ctx); i++)                  \
            skink_emit(out, *skink_state_at(ctx, list, i));                \
        skink_state_clear(ctx, list);                                      \
    }                                                                      \
    KEYED_CASE(f, NULL, .state = {&list})

/* Counts each of `size` kinds of value, and gives 1 for the first of a kind. */
#define TALLIES(f, map, kind_of)                                           \
    static void f(skink_ctx *ctx, const event *in, skink_out(int64_t) out) \
    {                                                                      \
        const __auto_type kind = kind_of(in->value & (size_of(ctx) - 1));  \
        const int64_t *before = skink_state_find(ctx, map, &kind);         \
        const int64_t now = before != NULL ? *before + 1 : 1;              \
                                                                           \
        skink_state_insert(ctx, map, &kind, &now);                         \
        skink_emit(out, now == 1);                                         \
    }                                                                      \
    KEYED_CASE(f, NULL, .state = {&map})

/* Gives 1 for each time that is new, and forgets the one `size` before, if that is given. */
#define REMEMBERS(f, map)                                                      \
    static void f(skink_ctx *ctx, const event *in, skink_out(int64_t) out)     \
    {                                                                          \
        bool is_new = skink_state_find(ctx, map, &in->time) == NULL;           \
                                                                               \
        skink_state_insert(ctx, map, &in->time, &in->value);                   \
        if (size_of(ctx) > 0)                                                  \
            skink_state_remove(ctx, map, &(int64_t){in->time - size_of(ctx)}); \
        skink_emit(out, is_new &&skink_state_count(ctx, map) > 0);             \
    }                                                                          \
    KEYED_CASE(f, NULL, .state = {&map})

static int64_t when_collected(struct model *key, const event *in, int64_t size)
{
    int64_t sum = key->sum + in->value;

    key->sum = ++key->count % size == 0 ? 0 : sum;
    return sum - key->sum;
}

static int64_t if_new_kind(struct model *key, const event *in, int64_t size)
{
    int64_t before = key->sum;

    key->sum |= INT64_C(1) << in->value % size;
    return key->sum != before;
}

static skink_str word_of(int64_t kind)
{
    return (skink_str){&"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"[kind], 12};
}

SKINK_VALUE_STATE(count, int64_t);
SKINK_VALUE_STATE(count_a_day, int64_t, .ttl_ms = SKINK_HOURS(24));
SKINK_LIST_STATE(list, int64_t);
SKINK_LIST_STATE(list_a_day, int64_t, .ttl_ms = SKINK_HOURS(24));
SKINK_LIST_STATE(list_while_read, int64_t, .ttl_ms = SKINK_HOURS(24), .refresh_on_read = true);
SKINK_MAP_STATE(map, int64_t, int64_t);
SKINK_MAP_STATE(map_of_words, skink_str, int64_t);
SKINK_MAP_STATE(map_a_day, int64_t, int64_t, .ttl_ms = SKINK_HOURS(24));
SKINK_MAP_STATE(map_briefly, int64_t, int64_t, .ttl_ms = 50);
SKINK_OPERATOR_LIST_STATE(own_list, int64_t);
SKINK_UNION_LIST_STATE(union_list, int64_t);

COUNTS(counts, count);
COUNTS(counts_a_day, count_a_day);
COLLECTS(collects, list);
COLLECTS(collects_a_day, list_a_day);
COLLECTS(collects_while_read, list_while_read);
COLLECTS(collects_its_own, own_list);
COLLECTS(collects_a_union, union_list);
TALLIES(tallies, map, +);
TALLIES(tallies_words, map_of_words, word_of);
TALLIES(tallies_a_day, map_a_day, +);
REMEMBERS(remembers, map);
REMEMBERS(remembers_briefly, map_briefly);

SKINK_VALUE_STATE(word, skink_str);
SKINK_VALUE_STATE(word_briefly, skink_str, .ttl_ms = 20);

#define KEEPS_WORD(f, held)                                                \
    static void f(skink_ctx *ctx, const event *in, skink_out(int64_t) out) \
    {                                                                      \
        const skink_str now = word_of(in->value % 16);                     \
                                                                           \
        skink_state_put(ctx, held, &now);                                  \
        skink_emit(out, skink_state_get(ctx, held)->ptr[0] - 'a');         \
    }                                                                      \
    KEYED_CASE(f, NULL, .state = {&held})

KEEPS_WORD(keeps_word, word);
KEEPS_WORD(keeps_word_briefly, word_briefly);
static MODEL(its_kind, in->value % 16);

/* ---- Folds ---- */

static void add_values(event *sum, const event *in)
{
    sum->value += in->value;
}
SKINK_REDUCE(add_values, event);

static void add_value(int64_t *sum, const event *in)
{
    *sum += in->value;
}

static void give_sum(skink_ctx *ctx, const int64_t *sum, skink_out(int64_t) out)
{
    (void)ctx;
    skink_forward(out, sum);
}
SKINK_AGGREGATE(sum_of_values, event, int64_t, int64_t, add_value, NULL, give_sum);

SKINK_REDUCING_STATE(reduced, add_values);
SKINK_AGGREGATING_STATE(aggregated, sum_of_values);

static void reduces(skink_ctx *ctx, const event *in, skink_out(int64_t) out)
{
    skink_state_add(ctx, reduced, in);
    skink_emit(out, skink_state_get(ctx, reduced)->value);
}
KEYED_CASE(reduces, NULL, .state = {&reduced});

static void aggregates(skink_ctx *ctx, const event *in, skink_out(int64_t) out)
{
    const int64_t *result;

    skink_state_add(ctx, aggregated, in);
    if ((result = skink_state_get(ctx, aggregated)) != NULL)
        skink_forward(out, result);
}
KEYED_CASE(aggregates, NULL, .state = {&aggregated});

CASE(rolling_sum, values_of(skink_sum(skink_key_by(in, key), value)));
CASE(rolling_max, values_of(skink_max(skink_key_by(in, key), value)));
CASE(rolling_max_by, values_of(skink_max_by(skink_key_by(in, key), value)));
CASE(rolling_reduce, values_of(skink_reduce(skink_key_by(in, key), add_values)));
CASE(rolling_aggregate, skink_aggregate(skink_key_by(in, key), sum_of_values));
static MODEL(sum_so_far, key->sum += in->value);
static MODEL(max_so_far, key->sum = in->value > key->sum ? in->value : key->sum);

/* ---- Broadcast state ---- */

SKINK_BROADCAST_STATE(rules, int64_t, int64_t);

/* A rule may not have come yet, and changes nothing when it has. */
static void apply_rule(skink_ctx *ctx, const event *in, skink_out(int64_t) out)
{
    const int64_t *rule = skink_state_find(ctx, rules, &in->value);

    skink_forward(out, rule != NULL ? rule : &in->value);
}

static void learn_rule(skink_ctx *ctx, const event *in, skink_out(int64_t) out)
{
    (void)out;
    skink_state_insert(ctx, rules, &in->value, &in->value);
}
SKINK_CO_PROCESS(ruled, event, event, int64_t, apply_rule, learn_rule, NULL, .state = {&rules});

static bool is_rule(skink_ctx *ctx, const event *in)
{
    (void)ctx;
    return in->key < 1000;
}
SKINK_FILTER(is_rule, event);
CASE(with_rules, skink_co_process(in, skink_broadcast(skink_filter(in, is_rule)), ruled));

#define HOT          .keys = 1
#define CHECKPOINTED .option = "execution.checkpointing.interval", .setting = "100 ms"
#define IN_BATCH     .option = "execution.runtime-mode", .setting = "batch"

const struct feature state_features[] = {
    {"value", counts_case, its_rank, .events = 50 * MILLION},
    {"value-skewed", counts_case, its_rank, .events = 50 * MILLION, .spread = SKEWED},
    {"value-string", keeps_word_case, its_kind, .events = 20 * MILLION},
    {"list", collects_case, when_collected, .events = 20 * MILLION, 16},
    {"list-hot", collects_case, when_collected, .events = 10 * MILLION, NEVER, HOT,
     .state_bytes = 40},
    {"list-hot-checkpoints", collects_case, when_collected, .events = 10 * MILLION, NEVER, HOT,
     .state_bytes = 40, CHECKPOINTED},
    {"map", tallies_case, if_new_kind, .events = 15 * MILLION, 16, 20000},
    {"map-strings", tallies_words_case, if_new_kind, .events = 10 * MILLION, 16, 20000},
    {"map-hot", remembers_case, just_one, .events = 4 * MILLION, HOT, .order = SCATTERED,
     .state_bytes = 100},
    {"map-hot-removals", remembers_case, just_one, .events = 5 * MILLION, 100000, HOT,
     .order = ONE_BY_ONE},
    {"map-hot-checkpoints", remembers_case, just_one, .events = 4 * MILLION, HOT,
     .order = SCATTERED, .state_bytes = 100, CHECKPOINTED},
    {"reducing", reduces_case, sum_so_far, .events = 30 * MILLION},
    {"aggregating", aggregates_case, sum_so_far, .events = 30 * MILLION},
    {"operator-list", collects_its_own_case, when_collected, .events = 20 * MILLION, 100, HOT},
    {"union-list", collects_a_union_case, when_collected, .events = 20 * MILLION, 100, HOT},
    {"broadcast-state", with_rules, its_value, .events = 30 * MILLION, .parallel_source = true},
    {"ttl-value", counts_a_day_case, its_rank, .events = 30 * MILLION},
    {"ttl-list", collects_a_day_case, when_collected, .events = 15 * MILLION, 16},
    {"ttl-map", tallies_a_day_case, if_new_kind, .events = 15 * MILLION, 16, 20000},
    {"ttl-fresh-keys", keeps_word_briefly_case, its_kind, .events = 20 * MILLION, .spread = FRESH},
    {"ttl-hot-list-refreshed", collects_while_read_case, when_collected, .events = 8 * MILLION,
     NEVER, HOT, .state_bytes = 80},
    {"ttl-hot-map", remembers_briefly_case, just_one, .events = 5 * MILLION, HOT,
     .order = ONE_BY_ONE},
    {"rolling-sum", rolling_sum, sum_so_far, .events = 40 * MILLION},
    {"rolling-max", rolling_max, max_so_far, .events = 40 * MILLION},
    {"rolling-max-by", rolling_max_by, max_so_far, .events = 40 * MILLION},
    {"rolling-reduce", rolling_reduce, sum_so_far, .events = 40 * MILLION},
    {"rolling-aggregate", rolling_aggregate, sum_so_far, .events = 40 * MILLION},
    {"batch-sum", rolling_sum, its_value, .events = 5 * MILLION, .order = DISORDERED,
     .state_bytes = 100, IN_BATCH},
    {"batch-process", counts_case, its_rank, .events = 5 * MILLION, .order = SCATTERED,
     .state_bytes = 100, IN_BATCH},
    {"batch-broadcast", with_rules, its_value, .events = 5 * MILLION, .state_bytes = 100,
     .parallel_source = true, IN_BATCH},
    {0},
};
