/* The state machines of StateMachineExample and KafkaEventsGeneratorJob, and their events. */
#ifndef MACHINES_H
#define MACHINES_H

#include <skink.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_BROKERS "localhost:9092"

SKINK_RECORD(event, (uint32_t, address), (uint8_t, type)); /* 'a' to 'g' */

enum { INITIAL, W, X, Y, Z, TERMINAL };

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

/* An event in Kafka, as Flink's examples have it: both little-endian, and the type from 0. */
struct event_message {
    uint32_t address, type;
};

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

/* --error-rate, --sleep and --rps */
static skink_stream(event) generate_events(skink_env *env)
{
    double sleep_ms = skink_arg_real(env, "sleep", 1);
    double rate = sleep_ms != 0 ? 1000 / sleep_ms * (double)skink_env_parallelism(env) : 0;

    return skink_generate(env, next_event, SKINK_ENDLESS,
                          .params = skink_value(double, skink_arg_real(env, "error-rate", 0)),
                          .per_second = skink_arg_real(env, "rps", rate));
}

#endif
