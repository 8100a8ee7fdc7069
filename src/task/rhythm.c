#include "task/rhythm.h"

#include <sys/param.h>

#include "base/clock.h"

enum {
    /* All producers of an edge together send one parcel that is not full in this time. */
    PARCEL_SPACING_NS = 4000,
    LINGER_MOST_NS = 20 * NS_PER_MS,

    /* A consumer takes in this many rounds what all its producers send in one. */
    DOZES_PER_ROUND = 4,

    /* A timer for less costs more than the parcels or wake-ups that it saves. */
    PAUSE_LEAST_NS = 200000,
};

/* The time in which each of that many channels gets a parcel. */
static int64_t round_ns(size_t parallelism, size_t channels)
{
    return MIN((int64_t)(MIN(parallelism, channels) * channels) * PARCEL_SPACING_NS,
               LINGER_MOST_NS);
}

static int64_t if_worth_it(int64_t pause_ns)
{
    return pause_ns >= PAUSE_LEAST_NS ? pause_ns : 0;
}

struct rhythm rhythm_of(size_t parallelism, size_t inputs, size_t outputs)
{
    return (struct rhythm){.parcel_ns = if_worth_it(round_ns(parallelism, outputs)) /
                                        (int64_t)MAX(outputs, 1),
                           .doze_ns = if_worth_it(round_ns(parallelism, inputs) / DOZES_PER_ROUND)};
}

void rhythm_note_sent(struct rhythm *rhythm, int64_t now_ns, uint64_t parcels)
{
    rhythm->send_ns = now_ns + MIN((int64_t)parcels * rhythm->parcel_ns, LINGER_MOST_NS);
}

void rhythm_note_woken(struct rhythm *rhythm, int64_t now_ns)
{
    if (now_ns - rhythm->woken_ns < 2 * rhythm->doze_ns)
        rhythm->doze_until_ns = now_ns + rhythm->doze_ns;
    rhythm->woken_ns = now_ns;
}
