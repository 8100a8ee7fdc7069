#include "base/overlap.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

struct calls {
    size_t count;
    overlap_fn *call;
    void *arg;
    struct error *error; /* for the first to fail */
    atomic_size_t next;
    atomic_bool has_failed;
};

static void *make_calls(void *arg)
{
    struct calls *calls = arg;
    struct error error;

    for (size_t index; !calls->has_failed && (index = calls->next++) < calls->count;)
        if (calls->call(calls->arg, index, &error) != 0 &&
            !atomic_exchange(&calls->has_failed, true))
            *calls->error = error;
    return NULL;
}

int overlap_calls(size_t count, overlap_fn *call, void *arg, struct error *error)
{
    struct calls calls = {count, call, arg, .error = error};
    pthread_t threads[OVERLAP_MOST - 1];
    size_t started = 0;

    /* With fewer threads it only takes longer. */
    while (started + 1 < count && started < OVERLAP_MOST - 1 && calls.next < count &&
           pthread_create(&threads[started], NULL, make_calls, &calls) == 0)
        started++;
    make_calls(&calls);
    while (started > 0)
        pthread_join(threads[--started], NULL);
    return calls.has_failed ? -1 : 0;
}
