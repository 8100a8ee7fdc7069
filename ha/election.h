/* The inside of struct ha: ha.c has its public face, and election.c moves it. */
#ifndef SKINK_HA_ELECTION_H
#define SKINK_HA_ELECTION_H

#include "ha/store.h"
#include "ha/view.h"

struct ha {
    struct loop *loop;
    struct znodes *znodes; /* NULL if the leader is fixed */
    char *root;
    struct ha_handlers handlers; /* all zeroes until it is started */
    void *arg;
    struct timer *timer;

    struct view view;
    bool owes_revoked;

    bool online;
    struct round round;
    struct pass *pass; /* the one under way, in the round */
    bool outdated;     /* something has changed since the last one began */

    ha_member *self;   /* NULL unless it contends */
    uint64_t identity; /* with the serial, the name of its candidate node */
    uint64_t serial;
    ha_epoch to_depose;
    struct store *store;
};

/* Hooks the election up to the znodes, the timer and the store. */
void election_init(struct ha *ha);

/* Has the store read again soon. */
void election_wake(struct ha *ha);

void election_end_term(struct ha *ha);

#endif
