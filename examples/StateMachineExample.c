/*
 * Keyed state: follows a state machine for each address, and alerts on events that do not fit.
 *
 *     --error-rate P           how readily the generator makes wrong events, 0 to 1. Default: 0
 *     --sleep MS               between two events of a subtask. Default: 1
 *     --rps N                  events a second in all, in place of that
 *     --kafka-topic TOPIC      read new events from there, in place of the generator
 *     --brokers HOST:PORT,...  default: localhost:9092
 *     --backend hashmap|rocks  default: as configured
 *     --checkpoint-dir FOLDER
 *     --output FOLDER          default: print
 */
#include <endian.h>

#include "flags.h"
#include "machines.h"

static const char *const state_names[] = {"Initial", "W", "X", "Y", "Z"};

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

static void read_event(skink_ctx *ctx, const skink_bytes *in, event *out)
{
    struct event_message message = {0};

    if (in->len == sizeof message)
        memcpy(&message, in->ptr, sizeof message);
    if (in->len != sizeof message || le32toh(message.type) > 'g' - 'a')
        skink_fail(ctx, "a message of %zu bytes is no event", in->len);
    *out = (event){le32toh(message.address), (uint8_t)('a' + le32toh(message.type))};
}
SKINK_MAP(read_event, skink_bytes, event);

static skink_stream(event) read_events(skink_env *env, const char *topic)
{
    const char *brokers = skink_arg(env, "brokers", DEFAULT_BROKERS);

    return skink_map(skink_read_kafka(env, skink_bytes, "raw", brokers, topic, .start = "latest",
                                      .group = "stateMachineExample"),
                     read_event);
}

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
    const char *topic = skink_arg_optional(env, "kafka-topic");
    skink_stream(event) events = topic != NULL ? read_events(env, topic) : generate_events(env);
    skink_stream(skink_str) alerts =
        skink_flat_map(skink_key_by(events, address), follow, .uid = "machines");

    WRITE_OR_PRINT(env, alerts, skink_arg_optional(env, "output") != NULL ? 1 : 0);
    skink_configure(env, "execution.checkpointing.interval", "2 s");
    choose_backend(env);
    flag_sets_option(env, "checkpoint-dir", "execution.checkpointing.dir");
    return skink_execute(env, "State machine job");
}
