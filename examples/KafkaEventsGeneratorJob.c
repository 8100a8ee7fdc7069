/*
 * Writes events to Kafka, for StateMachineExample. They have no key, so those of one address keep
 * their order only in a topic with one partition.
 *
 *     --kafka-topic TOPIC
 *     --brokers HOST:PORT,...  default: localhost:9092
 *     --error-rate P           how readily it makes wrong events, 0 to 1. Default: 0
 *     --sleep MS               between two events of a subtask. Default: 1
 *     --rps N                  events a second in all, in place of that
 */
#include <endian.h>

#include "machines.h"

static void write_event(skink_ctx *ctx, const event *in, skink_out(skink_bytes) out)
{
    struct event_message message = {htole32(in->address), htole32((uint32_t)in->type - 'a')};

    (void)ctx;
    skink_emit(out, (const uint8_t *)&message, sizeof message);
}
SKINK_FLAT_MAP(write_event, event, skink_bytes);

int skink_main(skink_env *env)
{
    skink_write_kafka(skink_flat_map(generate_events(env), write_event), "raw",
                      skink_arg(env, "brokers", DEFAULT_BROKERS),
                      skink_arg(env, "kafka-topic", NULL));
    skink_configure(env, "execution.checkpointing.interval", "1 s");
    return skink_execute(env, "State machine example Kafka events generator job");
}
