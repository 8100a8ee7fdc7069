/* The TaskManagers that have registered with this leader, and their slots. */
#ifndef SKINK_JOBMANAGER_RESOURCE_MANAGER_H
#define SKINK_JOBMANAGER_RESOURCE_MANAGER_H

#include <uthash.h>

#include "jobmanager/jobmanager.h"
#include "jobmanager/slot_manager.h"
#include "taskmanager/rpc_link.h"

/* A TaskManager, for as long as one connection lasts. */
struct registration {
    struct resource_manager *manager;
    uint64_t id;
    char *address; /* of its data port */
    struct rpc_link *link;
    struct slot_offer offer;
    bool leaving;
    machine_vitals *vitals; /* the latest, or NULL */
    struct buffer readers;  /* of its transcripts, oldest first */
    char *modules;          /* those installed there, with spaces between */
    char *resource_id;      /* empty unless a driver has started it */
    offered_devices *devices;
    int64_t used_ms; /* when the provisioner last saw a slot in use */
    UT_hash_handle hh;
};

struct resource_manager_handlers {
    void (*registered)(void *arg, struct registration *taskmanager, rpc_held_jobs jobs);
    void (*received)(void *arg, struct registration *taskmanager,
                     const struct rpc_message *message);
    void (*leaving)(void *arg, struct registration *taskmanager);

    /* There is a later leader. No handler is called after this one. */
    void (*superseded)(void *arg);

    /* It can no longer be found, and is freed on return. */
    void (*lost)(void *arg, struct registration *taskmanager, const struct error *why);
};

/* The owner fills in the handlers, `arg` and `slots.more_free`. */
struct resource_manager {
    const struct resource_manager_handlers *handlers;
    void *arg;
    struct slot_manager slots;
    struct registration *taskmanagers;
};

void resource_manager_register_taking(struct resource_manager *manager, struct rpc_link *link,
                                      const rpc_registration *request);
struct registration *resource_manager_find(const struct resource_manager *manager, uint64_t id);
uint32_t resource_manager_count(const struct resource_manager *manager);
void resource_manager_describe(const struct resource_manager *manager, struct arena *arena,
                               cluster_view *view);

/* As jobmanager_read_transcript. */
void registration_read_transcript(struct registration *taskmanager, enum transcript stream,
                                  size_t limit, jobmanager_text_fn *done, void *arg);

/* Closes all links, and calls no handler. */
void resource_manager_close(struct resource_manager *manager);

#endif
