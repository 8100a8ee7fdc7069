/* Whether an operator of an edited job can take over what a savepoint holds for it. */
#ifndef SKINK_JOBMANAGER_STATE_FIT_H
#define SKINK_JOBMANAGER_STATE_FIT_H

#include "jobmanager/uid_matching.h"

/* What a restore would leave behind. All zeroes is nothing. */
struct losses {
    struct buffer lines; /* one for each state or field */

    /* Those among them that need -n, with semicolons between, and what to do about the first. */
    struct buffer unasked;
    size_t unasked_count;
    const char *advice;
};

void losses_free(struct losses *losses);

/* Adds to the losses. State that the heir cannot read is an error, which names it. */
int check_state_fit(const struct stored_operator *stored, struct losses *losses,
                    struct arena *arena, struct error *error);

#endif
