#include "taskmanager/rpc.h"

static const skink_type *const body_types[RPC_KIND_COUNT] = {
    [RPC_REGISTER] = skink_type_of(rpc_registration),
    [RPC_REPORTS] = skink_type_of(rpc_reports),
    [RPC_ACK] = skink_type_of(checkpoint_ack),
    [RPC_COMMITTED] = skink_type_of(checkpoint_notice),
    [RPC_OUTPUT] = skink_type_of(rpc_output),
    [RPC_FETCH] = skink_type_of(uint64_t),
    [RPC_WELCOME] = skink_type_of(ha_epoch),
    [RPC_JOB] = skink_type_of(rpc_job),
    [RPC_DEPLOY] = skink_type_of(rpc_deploy),
    [RPC_STOP] = skink_type_of(deployment_id),
    [RPC_TRIGGER] = skink_type_of(checkpoint_trigger),
    [RPC_COMMIT] = skink_type_of(checkpoint_notice),
    [RPC_PROGRAM] = skink_type_of(rpc_program),
    [RPC_OUTPUT_TAKEN] = skink_type_of(rpc_output_taken),
    [RPC_COMPLAINT] = skink_type_of(ha_epoch),
    [RPC_CENSUS] = skink_type_of(uint64_t),
    [RPC_STEER] = skink_type_of(deployment_steering),
    [RPC_VITALS] = skink_type_of(machine_vitals),
    [RPC_TRANSCRIPT] = skink_type_of(rpc_transcript),
    [RPC_WANTS_CHECKPOINT] = skink_type_of(checkpoint_notice),
    [RPC_METRICS] = skink_type_of(deployment_metrics),
};

/* All members of the union start here. */
enum { BODY_OFFSET = offsetof(struct rpc_message, number) };

void rpc_encode(const struct rpc_message *message, struct buffer *out)
{
    const skink_type *type = body_types[message->kind];
    skink_str job = str_of(message->job);

    record_encode(skink_type_of(skink_str), &job, out);
    if (type != NULL)
        record_encode(type, (const char *)message + BODY_OFFSET, out);
}

int rpc_decode(enum rpc_kind kind, skink_bytes body, struct arena *arena,
               struct rpc_message *message, struct error *error)
{
    const skink_type *type = body_types[kind];
    skink_str job;

    if (record_decode_many(skink_type_of(skink_str), &body, arena, &job, 1, error) != 0)
        return -1;
    *message = (struct rpc_message){.kind = kind, .job = arena_str(arena, job).ptr};
    if (type == NULL)
        return 0;
    return record_decode(type, body, arena, (char *)message + BODY_OFFSET, error);
}
