/*
 * What JobManagers and TaskManagers say to each other, over links (rpc_link.h).
 *
 * A TaskManager says HELLO to whoever ZooKeeper names, is WELCOMEd with the leader's epoch, and if
 * that epoch is not outdated REGISTERs with all that it runs. The connection then belongs to that
 * epoch: the leader closes it when its term ends, and the TaskManager when it hears of a later one.
 * Nothing is sent again on a connection, since the next registration starts afresh.
 *
 * So that versions can mix, records and the list of kinds grow at their ends only, and an unknown
 * kind is ignored.
 */
#ifndef SKINK_TASKMANAGER_RPC_H
#define SKINK_TASKMANAGER_RPC_H

#include "graph/job_graph.h"
#include "ha/records.h"
#include "task/deployment.h"
#include "taskmanager/vitals.h"

/* A program travels in pieces, so that heartbeats pass between them. */
enum { RPC_PROGRAM_PIECE_BYTES = 1 << 20 };

/* Numbers within the job (topology.h), not on the TaskManager. */
SKINK_LIST(slot_list, uint32_t);

/* A device of an external resource. Its number is its place among those of its TaskManager. */
SKINK_RECORD(offered_device, (skink_str, resource), (skink_str, index), (skink_str, name),
             (uint32_t, slots) /* that may share it */
);
SKINK_LIST(offered_devices, offered_device);

/* The number of the device that a slot has. */
SKINK_RECORD(device_grant, (uint32_t, slot), (uint32_t, device));
SKINK_LIST(device_grants, device_grant);

/* One that is stopping or drained counts as FAILED, with no message if it was merely told to. */
SKINK_RECORD(rpc_held_deployment, (deployment_report, report), (slot_list, slots),
             (device_grants, grants));
SKINK_LIST(rpc_held_deployments, rpc_held_deployment);

SKINK_RECORD(rpc_held_job, (skink_str, id), (rpc_held_deployments, deployments));
SKINK_LIST(rpc_held_jobs, rpc_held_job);

SKINK_RECORD(rpc_registration, (uint64_t, id), /* new with each process */
             (skink_str, data_address), (uint32_t, slots), (bool, leaving), (rpc_held_jobs, jobs),
             (skink_str, modules), /* with spaces between */
             (skink_str, resource_id), (offered_devices, devices));

/* What one event did to a worker's deployments. */
SKINK_LIST(deployment_reports, deployment_report);
SKINK_RECORD(rpc_reports, (deployment_reports, reports), (bool, worker_died));

SKINK_RECORD(rpc_job, (skink_bytes, graph), (skink_str, program_sha256), (bool, attached),
             (graph_settings, settings) /* the job's own over the JobManager's */
);

SKINK_RECORD(rpc_deploy, (deployment_id, id), (slot_list, slots),
             (skink_bytes, plan), /* an encoded deployment_plan */
             (device_grants, grants));

SKINK_RECORD(rpc_program, (uint64_t, offset), (uint64_t, total), (skink_bytes, piece));

/* Sequence numbers rise through the life of a TaskManager, across its jobs. */
SKINK_RECORD(rpc_output, (uint64_t, sequence), (skink_bytes, text),
             (bool, collected) /* records for the entry function, which never go to stdout */
);

/* Covers the job's output up to that number. What no client has read goes to stdout. */
SKINK_RECORD(rpc_output_taken, (uint64_t, sequence), (bool, unread));

/* The end of an enum transcript. Answers come in the order of the requests. */
SKINK_RECORD(rpc_transcript, (uint32_t, stream), (uint64_t, limit), (skink_bytes, text));

enum rpc_kind {
    RPC_PING,
    RPC_PONG,

    /* From a TaskManager to the leader. */
    RPC_HELLO,
    RPC_REGISTER,   /* registration */
    RPC_LEAVING,    /* it was told to stop */
    RPC_SUPERSEDED, /* it has heard of a later leader, and hangs up */
    RPC_REPORTS,    /* reports; STOPPED comes only in answer to STOP */
    RPC_ACK,        /* ack */
    RPC_COMMITTED,  /* notice */
    RPC_OUTPUT,     /* output */
    RPC_FETCH,      /* number: the offset of a piece of the program */

    /* From the leader to a TaskManager. */
    RPC_WELCOME,      /* epoch */
    RPC_JOB,          /* description; before the first DEPLOY */
    RPC_DEPLOY,       /* deploy */
    RPC_STOP,         /* deployment */
    RPC_TRIGGER,      /* trigger */
    RPC_COMMIT,       /* notice */
    RPC_PROGRAM,      /* program */
    RPC_OUTPUT_TAKEN, /* taken */
    RPC_RELEASE,      /* the job has no more use for this TaskManager */

    /* With standbys. */
    RPC_COMPLAINT, /* epoch: a TaskManager cannot reach that leader, while this link lasts */
    RPC_FOLLOW,    /* to the leader */
    RPC_CENSUS,    /* number: the TaskManagers that the leader has */

    /* At a job's end, when its deployments have stopped. */
    RPC_RETIRE,  /* to a TaskManager: let the worker exit */
    RPC_RETIRED, /* its answer: the process is gone */

    /* From a TaskManager to the leader. */
    RPC_METRICS, /* metrics */

    /* From the leader to a TaskManager. */
    RPC_STEER, /* steering */

    RPC_VITALS,     /* vitals: from a TaskManager, every few seconds */
    RPC_TRANSCRIPT, /* transcript: the leader asks, and the TaskManager answers with the text */

    RPC_DISMISS, /* to a TaskManager: the cluster ends, and so may it */

    RPC_WANTS_CHECKPOINT, /* notice: from a TaskManager, for one after that */

    RPC_KIND_COUNT,
};

/* On the wire: the job's id, and then the member that the kind names, if any. */
struct rpc_message {
    enum rpc_kind kind;
    const char *job; /* NULL when sent, and empty when received, if it concerns none */
    union {
        uint64_t number;
        ha_epoch epoch;
        rpc_registration registration;
        rpc_reports reports;
        checkpoint_ack ack;
        checkpoint_notice notice;
        checkpoint_trigger trigger;
        rpc_output output;
        rpc_output_taken taken;
        rpc_job description;
        rpc_deploy deploy;
        deployment_id deployment;
        rpc_program program;
        deployment_metrics metrics;
        machine_vitals vitals;
        rpc_transcript transcript;
        deployment_steering steering;
    };
};

#define RPC(...) (&(const struct rpc_message){.kind = __VA_ARGS__})

void rpc_encode(const struct rpc_message *message, struct buffer *out);

/* The message points into `body` and the arena. */
int rpc_decode(enum rpc_kind kind, skink_bytes body, struct arena *arena,
               struct rpc_message *message, struct error *error);

#endif
