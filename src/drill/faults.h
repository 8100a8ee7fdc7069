/* The faults that a drill can inject. */
#ifndef SKINK_DRILL_FAULTS_H
#define SKINK_DRILL_FAULTS_H

#include "drill/site.h"

/* Whom a fault strikes. A standby, TaskManager or worker is chosen by chance. */
enum {
    HITS_LEADER = 1 << 0,
    HITS_STANDBY = 1 << 1,
    HITS_TASKMANAGER = 1 << 2, /* one that runs the canary */
    HITS_WORKER = 1 << 3,
    HITS_EACH_ZOOKEEPER = 1 << 4, /* one after the other */
    HITS_QUORUM = 1 << 5,
    HITS_ALL = 1 << 6,

    /* These may restart the canary's tasks, and no other may. */
    HITS_TASKS = HITS_TASKMANAGER | HITS_WORKER | HITS_ALL,

    /* These reach whoever else uses the ensemble. */
    HITS_ZOOKEEPER = HITS_EACH_ZOOKEEPER | HITS_QUORUM | HITS_ALL,
};

struct fault {
    const char *name;
    enum site_action action;
    unsigned hits;
    const char *summary;
};

enum { FAULT_COUNT = 17 };

extern const struct fault faults[FAULT_COUNT];

/* NULL if there is none. */
const struct fault *fault_find(skink_str name);

#endif
