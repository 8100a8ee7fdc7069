/*
 * For tail-latency: how late this machine wakes a thread that does nothing else.
 * `metronome RATE SECONDS` sleeps until each of RATE moments a second, and prints the delays.
 */
#include <time.h>

#include "jobs/delays.h"

static int64_t now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

int main(int count, char **words)
{
    struct delays *delays = count == 3 ? touched_zeroes(sizeof *delays) : NULL;
    int64_t rate, moments, start_ns = now_ns(), woken_ns = start_ns;

    if (delays == NULL)
        return 2;
    rate = strtoll(words[1], NULL, 10);
    moments = rate * strtoll(words[2], NULL, 10);
    for (int64_t i = 0; i < moments; i++) {
        int64_t due_ns = start_ns + i * NS_PER_SECOND / rate;

        while (woken_ns < due_ns) {
            clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                            &(struct timespec){due_ns / NS_PER_SECOND, due_ns % NS_PER_SECOND},
                            NULL);
            woken_ns = now_ns();
        }
        delays_add(delays, woken_ns - due_ns);
    }
    delays_print(delays, "steady", stdout);
    free(delays);
    return 0;
}
