/*
 * How often a task may send parcels that are not full, and be woken by parcels.
 *
 * Between N producers and N consumers, a task that passed on each parcel at once would cut it into
 * N, and wake N others. So the pauses grow with the channels, and an exchange costs about the same
 * number of such parcels and wake-ups a second at any parallelism. A record that comes after a
 * silence does not wait, and between a few tasks there are no pauses.
 */
#ifndef SKINK_TASK_RHYTHM_H
#define SKINK_TASK_RHYTHM_H

#include <stddef.h>
#include <stdint.h>

struct rhythm {
    int64_t parcel_ns; /* what each such parcel puts the next ones off by */
    int64_t doze_ns;   /* 0 if every parcel may wake the task */

    int64_t send_ns;  /* none leaves before then */
    int64_t woken_ns; /* the end of the last sleep */
    int64_t doze_until_ns;
};

/* `outputs` are the channels of its widest outgoing edge. */
struct rhythm rhythm_of(size_t parallelism, size_t inputs, size_t outputs);

void rhythm_note_sent(struct rhythm *rhythm, int64_t now_ns, uint64_t parcels);

/* After a sleep, if parcels have come. */
void rhythm_note_woken(struct rhythm *rhythm, int64_t now_ns);

#endif
