/*
 * How Skink starts processes of its own. An order says all that one needs, settings included, and
 * `skink deployed` reads it from stdin: so nothing of it shows in a command line, and it can travel
 * to another machine as a file. child.h starts such a process here, and hears its one report.
 *
 * local_driver.h starts TaskManagers that way. jar_store.h keeps the uploads whose entry functions
 * are run that way, and ending.h remembers how an application ended.
 */
#ifndef SKINK_DEPLOY_ORDER_H
#define SKINK_DEPLOY_ORDER_H

#include "config/config.h"
#include "graph/job_graph.h"

enum order_kind {
    /* A JobManager. */
    ORDER_SESSION,
    ORDER_PER_JOB,     /* for the one job of this id, which its client submits */
    ORDER_APPLICATION, /* for this entry function, which it has a child run */

    ORDER_TASKMANAGER,

    /* An entry function, as a client of the JobManager at this address. */
    ORDER_ENTRY_RUN,    /* it waits for its jobs, and reports how it ended */
    ORDER_ENTRY_SUBMIT, /* it is detached, and reports once its first job is accepted */
    ORDER_ENTRY_PLAN,   /* it reports the graph of its first job, which is not run */
};

SKINK_RECORD(process_order, (uint32_t, kind), (graph_settings, settings),
             (int32_t, parent),    /* the process that it must not outlive, or 0 */
             (bool, reports),      /* on ORDER_REPORT_FD */
             (skink_str, job_id),  /* of the first job; see order_job_id */
             (skink_str, program), /* the path of a shared object */
             (skink_str, entry),   /* empty for skink_main */
             (str_list, arguments), (skink_str, rest_address),
             (skink_bytes, code) /* the shared object itself; `program` is then merely its name */
);

enum order_outcome {
    OUTCOME_SUCCEEDED,
    OUTCOME_CANCELED, /* the entry function failed because a job was cancelled */
    OUTCOME_FAILED,
    OUTCOME_UNABLE, /* it did not get as far as its task */
};

SKINK_RECORD(order_report, (uint32_t, outcome), (skink_str, message), (skink_str, hint),
             (skink_str, rest_address), /* of a JobManager, which reports when it has started */
             (skink_bytes, graph)       /* sealed */
);

enum { ORDER_REPORT_FD = 3 };

/* The word after `skink deployed`, which is for people who list processes. */
const char *order_role(const process_order *order);

/* The options that were set. */
graph_settings order_settings_of(const struct config *config, struct arena *arena);
struct config *order_config(const process_order *order, struct error *error);

void order_seal(const process_order *order, struct buffer *out);

/* Reads to the end of the descriptor. Returns one block for free(). */
process_order *order_read(int fd, struct error *error);

/* Sends the report if the order asks for one and none was sent, and notes that in the order. */
void order_send_report(process_order *order, const order_report *report);
void order_report_error(process_order *order, enum order_outcome outcome,
                        const struct error *error);

/* For free(); NULL if the bytes are no report. */
order_report *order_open_report(skink_bytes bytes);

/* Returns -1. */
int order_error_of(const order_report *report, struct error *error);

/* The ids of an entry function's jobs count up from the first, in their last 8 digits. */
void order_job_id(const char *first, uint32_t index, char *id);
bool order_covers_job(const char *first, const char *id);

#endif
