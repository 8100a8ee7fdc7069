/* The canary's committed output (canary.h), read part by part as it appears. */
#ifndef SKINK_DRILL_LEDGER_H
#define SKINK_DRILL_LEDGER_H

#include "base/buffer.h"
#include "drill/canary.h"

struct ledger_totals {
    uint64_t records;
    uint64_t lost;
    uint64_t repeated;
    uint64_t miscounted; /* by the keyed state */
    uint64_t garbled;    /* lines that the canary would not write */
    uint64_t altered;    /* parts that changed or vanished after their commit */
    bool ended;          /* each subtask's last record is there, so a lost tail would show */
};

struct ledger *ledger_new(const char *folder);

/* Takes NULL. */
void ledger_free(struct ledger *ledger);

/* Reads the parts that are new, and returns whether there were any. */
bool ledger_update(struct ledger *ledger);

/* How often the canary's tasks have been restored, as far as its output shows. */
uint64_t ledger_restarts(const struct ledger *ledger);

/* Also reads every part again. */
struct ledger_totals ledger_close(struct ledger *ledger);

#endif
