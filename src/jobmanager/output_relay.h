/*
 * An attached job's printed output, on its way from the TaskManagers to the client.
 *
 * The relay keeps nothing that a takeover would lose. A TaskManager holds each numbered chunk until
 * it hears that the client has it, and the client's cursor lists the last chunk that it has from
 * each TaskManager. So any leader can ask for all again, and drop the repeats.
 */
#ifndef SKINK_JOBMANAGER_OUTPUT_RELAY_H
#define SKINK_JOBMANAGER_OUTPUT_RELAY_H

#include "jobmanager/jobmanager.h"
#include "jobmanager/resource_manager.h"

struct output_relay {
    const struct resource_manager *taskmanagers;
    const char *job_id;
    struct wakeup *changed;
    struct timer *patience;
    bool has_reader;
    bool had_last_chance;
    struct relayed_chunk *chunks; /* those that the client has not confirmed */
    uint64_t arrivals;
};

void output_relay_init(struct output_relay *relay, struct loop *loop,
                       const struct resource_manager *taskmanagers, const char *job_id,
                       struct wakeup *changed);
void output_relay_release(struct output_relay *relay);

void output_relay_add(struct output_relay *relay, struct registration *from, rpc_output output);

/* That TaskManager has registered again, and will send its chunks once more. */
void output_relay_forget(struct output_relay *relay, const struct registration *taskmanager);

/* See jobmanager_read_output. */
int output_relay_read(struct output_relay *relay, const char *cursor, size_t limit,
                      struct arena *arena, struct job_output *output, struct error *error);

/* Hands what is unconfirmed back to the TaskManagers, and all that comes before the next read. */
void output_relay_detach(struct output_relay *relay);

/* Tells the TaskManager to print it itself. */
void output_relay_refuse(struct registration *from, const char *job_id, uint64_t sequence);

#endif
