/* The jobs and results in the HA store, as the leader of one term knows and changes them. */
#ifndef SKINK_HA_STORE_H
#define SKINK_HA_STORE_H

#include "ha/ha.h"
#include "ha/layout.h"
#include "ha/round.h"

enum {
    STORE_RETRY_MS = 250, /* after a failure that no event will announce the end of */
    STORE_ABSENT = -1,    /* in place of a version */
};

/* The znodes of one id. Only the leader writes, so it knows them without reading again. */
struct job_nodes {
    bool has_job;
    bool has_result;
    int32_t part_versions[PART_COUNT];
};

/* `broken` says that a write was refused, so that the term must end. */
struct store *store_new(struct loop *loop, struct znodes *znodes, const char *root, loop_fn *broken,
                        void *arg);

/* After the znodes are closed. Takes NULL. */
void store_free(struct store *store);

/* Begins a term. `candidate` is the path of the leader's candidate node. */
void store_open(struct store *store, ha_epoch epoch, skink_str candidate);

/* Results are told oldest first. */
void store_remember(struct store *store, const char *id, const struct job_nodes *nodes);

/* Ends the term and drops its writes. It may be called from a write's callback. */
void store_close(struct store *store);

/* Adds the ops that fail once the term is over. */
void store_add_fence(const struct store *store, struct multi *multi);

/* Sends again each write whose reply was lost. */
void store_resend(struct store *store);

enum write_kind { WRITE_ADD, WRITE_PART, WRITE_END, WRITE_CLEAN, WRITE_FORGET, WRITE_TAKEOVERS };

struct write_order {
    enum write_kind kind;
    const ha_job_record *record; /* to add */
    enum job_part part;
    stored_part value; /* of the part */
    const ha_job_result *result;
    ha_takeovers takeovers;
};

/* As "The leader's writes" in ha.h. */
void store_write(struct store *store, const char *id, const struct write_order *order,
                 ha_done_fn *done, void *arg);

#endif
