/* For calls that spend their time waiting, as for a sync or a remote store. */
#ifndef SKINK_BASE_OVERLAP_H
#define SKINK_BASE_OVERLAP_H

#include <stddef.h>

#include "base/error.h"

enum { OVERLAP_MOST = 16 };

typedef int overlap_fn(void *arg, size_t index, struct error *error);

/*
 * Makes a call for each index below `count`, up to OVERLAP_MOST at a time, on this thread and on
 * others that end before it returns. After a failure it begins no more, and gives that error.
 */
int overlap_calls(size_t count, overlap_fn *call, void *arg, struct error *error);

#endif
