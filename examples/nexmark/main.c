/*
 * Ten queries of the Nexmark benchmark, over generated people, auctions and bids.
 *
 *     [--query NAME] [--events N] [--rate N] [--seed N] [--output FOLDER | --results digest]
 */
#include <string.h>

#include "nexmark.h"

static const struct query {
    const char *name;
    query_fn *build;
    int64_t events; /* by default: enough for a screenful of results */
} queries[] = {
    {"q0", q0, 50},     {"q1", q1, 50},      {"q2", q2, 5000},    {"q3", q3, 10000},
    {"q4", q4, 500000}, {"q5", q5, 3000000}, {"q7", q7, 5000000}, {"q8", q8, 2000},
    {"q11", q11, 1000}, {"q12", q12, 1000},
};

static const struct query *find_query(const char *name)
{
    for (size_t i = 0; i < sizeof queries / sizeof queries[0]; i++)
        if (strcmp(name, queries[i].name) == 0)
            return &queries[i];
    return NULL;
}

static struct output choose_output(skink_env *env)
{
    const char *results = skink_arg(env, "results", "all");
    struct output output = {skink_arg_optional(env, "output"), strcmp(results, "digest") == 0};

    if (!output.digest && strcmp(results, "all") != 0)
        skink_env_fail(env, "--results is \"all\" or \"digest\", not \"%s\"", results);
    else if (output.digest && output.folder != NULL)
        skink_env_fail(env, "a digest is printed, and takes no --output");
    return output;
}

int skink_main(skink_env *env)
{
    const char *name = skink_arg(env, "query", "q5");
    const struct query *query = find_query(name);
    const struct output output = choose_output(env);
    char letters[LETTERS], digits[DIGITS];
    struct market market;
    world w;

    if (query == NULL) {
        skink_env_fail(env, "there is no query \"%s\": try q0 to q5, q7, q8, q11 or q12", name);
        return 1;
    }
    world_init(&w, (uint64_t)skink_arg_int(env, "seed", 1), letters, digits);
    market = market_open(env, &w, skink_arg_int(env, "events", query->events),
                         skink_arg_real(env, "rate", 0));
    query->build(&market, &output);
    return skink_execute(env, name);
}
