/*
 * A window join: pairs each grade with each salary of the same name and window.
 *
 *     --windowSize MS   default: 2000
 *     --rate N          random records a second, for each of the two sources. Default: 3
 *     --grades PATH, --salaries PATH
 *                       read lines of time,name,value in the order of their times instead
 *     --output FOLDER   default: print
 */
#include <skink.h>
#include <stdlib.h>

#include "flags.h"

SKINK_RECORD(entry, (int64_t, time), (skink_str, name), (int64_t, value));
SKINK_RECORD(person, (skink_str, name), (int64_t, grade), (int64_t, salary));

static void invent(skink_ctx *ctx, int64_t index, entry *out)
{
    static const char *const names[] = {"tom", "jerry", "alice", "bob", "john", "grace"};

    (void)index;
    out->name = skink_str_of(names[arc4random_uniform(sizeof names / sizeof names[0])]);
    out->value = 1 + arc4random_uniform(*skink_params(ctx, uint32_t));
}
SKINK_GENERATOR(invent, entry, .params = skink_type_of(uint32_t));

static void parse(skink_ctx *ctx, const skink_str *line, entry *out)
{
    skink_str rest = *line;

    out->time = skink_str_to_int(ctx, skink_str_cut(&rest, ','));
    out->name = skink_str_cut(&rest, ',');
    out->value = skink_str_to_int(ctx, rest);
}
SKINK_MAP(parse, skink_str, entry);

static void pair(skink_ctx *ctx, const entry *grade, const entry *salary, skink_out(person) out)
{
    (void)ctx;
    skink_emit(out, .name = grade->name, .grade = grade->value, .salary = salary->value);
}
SKINK_JOIN(pair, entry, entry, person);

static skink_stream(entry) entries(skink_env *env, const char *flag, uint32_t highest)
{
    const char *path = skink_arg_optional(env, flag);
    double rate = skink_arg_real(env, "rate", 3);

    if (path != NULL)
        return skink_event_time(skink_map(skink_read_text(env, path), parse), time);
    return skink_ingestion_time(skink_generate(env, invent, SKINK_ENDLESS, .name = flag,
                                               .params = skink_value(uint32_t, highest),
                                               .per_second = rate));
}

int skink_main(skink_env *env)
{
    skink_keyed(entry) grades = skink_key_by(entries(env, "grades", 5), name);
    skink_keyed(entry) salaries = skink_key_by(entries(env, "salaries", 10000), name);
    skink_windowed(entry) windows = skink_tumble(grades, skink_arg_int(env, "windowSize", 2000));

    WRITE_OR_PRINT(env, skink_join(windows, salaries, pair, .uid = "pairs"), 1);
    return skink_execute(env, "Windowed Join Example");
}
