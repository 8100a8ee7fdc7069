/*
 * Keyed state: follows a state machine for each address, and alerts on events that do not fit.
 *
 *     --error-rate P           how readily the generator makes wrong events, 0 to 1. Default: 0
 *     --sleep MS               between two events of a subtask. Default: 1
 *     --rps N                  events a second in all, in place of that
 *     --backend hashmap|rocks  default: as configured
 *     --checkpoint-dir FOLDER
 *     --output FOLDER          default: print
 */
#include <skink.h>
#include <stdlib.h>
#include <string.h>

#include "flags.h"

SKINK_RECORD(event, (uint32_t, address), (uint8_t, type)); /* 'a' to 'g' */

enum { INITIAL, W, X, Y, Z, TERMINAL };

static const char *const state_names[] = {"Initial", "W", "X", "Y", "Z"};

static const struct transition {
    uint8_t from, type, to;
    double chance; /* for the generator */
} transitions[] = {{INITIAL, 'a', W, 0.6}, {INITIAL, 'c', X, 0.4}, {W, 'b', Y, 1},
                   {X, 'b', Y, 0.2},       {X, 'd', Z, 0.8},       {Y, 'e', Z, 1},
                   {Z, 'g', TERMINAL, 1}};

static const struct transition *find_transition(uint8_t from, uint8_t type)
{
    for (size_t i = 0; i < sizeof transitions / sizeof transitions[0]; i++)
        if (transitions[i].from == from && transitions[i].type == type)
            return &transitions[i];
    return NULL;
}

SKINK_VALUE_STATE(current, uint8_t);

static void follow(skink_ctx *ctx, const event *in, skink_out(skink_str) alerts)
{
    const uint8_t *stored = skink_state_get(ctx, current);
    uint8_t state = stored != NULL ? *stored : INITIAL;
    const struct transition *step = find_transition(state, in->type);

    if (step == NULL) {
        skink_str alert = skink_str_format(ctx, "ALERT %u.%u.%u.%u : %s -> %c", in->address >> 24,
                                           in->address >> 16 & 255, in->address >> 8 & 255,
                                           in->address & 255, state_names[state], in->type);

        skink_forward(alerts, &alert);
    } else if (step->to == TERMINAL) {
        skink_state_clear(ctx, current);
    } else {
        skink_state_put(ctx, current, &step->to);
    }
}
SKINK_FLAT_MAP(follow, event, skink_str, .state = {&current});

/* ---- The generator. Its machines are not checkpointed, so a restore starts new ones. ---- */

enum { MACHINES_MAX = 1000, OLDEST = 20 };

struct machines {
    uint32_t count;
    struct machine {
        uint32_t address;
        uint8_t state;
    } live[MACHINES_MAX]; /* the one that has waited longest is first */
};

static void *open_machines(skink_ctx *ctx)
{
    struct machines *all = calloc(1, sizeof *all);

    if (all == NULL)
        skink_fail(ctx, "out of memory");
    return all;
}

static double chance(void)
{
    return arc4random() / 0x1p32;
}

/* Each subtask has its own stretch of the addresses. */
static struct machine new_machine(skink_ctx *ctx, const struct machines *all)
{
    uint32_t stretch = INT32_MAX / (uint32_t)skink_parallelism(ctx);

    for (;;) {
        uint32_t address = (uint32_t)skink_subtask(ctx) * stretch + arc4random_uniform(stretch);
        uint32_t i = 0;

        while (i < all->count && all->live[i].address != address)
            i++;
        if (i == all->count)
            return (struct machine){address, INITIAL};
    }
}

static struct machine take_machine(struct machines *all)
{
    uint32_t anywhere = arc4random_uniform(all->count), i = anywhere < OLDEST ? anywhere : OLDEST;
    struct machine taken = all->live[i];

    memmove(&all->live[i], &all->live[i + 1], (--all->count - i) * sizeof taken);
    return taken;
}

static void next_event(skink_ctx *ctx, int64_t index, event *out)
{
    struct machines *all = skink_local(ctx);
    double p = chance();
    bool is_new = p * MACHINES_MAX >= all->count;
    bool is_wrong = !is_new && p < *skink_params(ctx, double);
    struct machine machine = is_new ? new_machine(ctx, all) : take_machine(all);
    const struct transition *step;

    (void)index;
    out->address = machine.address;
    do {
        out->type = (uint8_t)('a' + arc4random_uniform(7));
        step = find_transition(machine.state, out->type);
    } while (is_wrong ? step != NULL : step == NULL || chance() >= step->chance);
    if (step != NULL && step->to != TERMINAL)
        all->live[all->count++] = (struct machine){machine.address, step->to};
}
SKINK_GENERATOR(next_event, event, .params = skink_type_of(double), .open = open_machines,
                .close = free);

/* Checkpoints are incremental on either backend, so that flag of Flink's changes nothing. */
static void choose_backend(skink_env *env)
{
    const char *backend = skink_arg(env, "backend", "");

    if (strcmp(backend, "hashmap") == 0)
        skink_configure(env, "state.backend.type", "hashmap");
    if (strcmp(backend, "rocks") == 0 || strcmp(backend, "rocksdb") == 0)
        skink_configure(env, "state.backend.type", "rocksdb");
    skink_arg_optional(env, "incremental-checkpoints");
}

int skink_main(skink_env *env)
{
    double sleep_ms = skink_arg_real(env, "sleep", 1);
    double rate = sleep_ms != 0 ? 1000 / sleep_ms * (double)skink_env_parallelism(env) : 0;
    skink_stream(event) events =
        skink_generate(env, next_event, SKINK_ENDLESS,
                       .params = skink_value(double, skink_arg_real(env, "error-rate", 0)),
                       .per_second = skink_arg_real(env, "rps", rate));
    skink_stream(skink_str) alerts =
        skink_flat_map(skink_key_by(events, address), follow, .uid = "machines");

    WRITE_OR_PRINT(env, alerts, skink_arg_optional(env, "output") != NULL ? 1 : 0);
    skink_configure(env, "execution.checkpointing.interval", "2 s");
    choose_backend(env);
    flag_sets_option(env, "checkpoint-dir", "execution.checkpointing.dir");
    return skink_execute(env, "State machine job");
}
