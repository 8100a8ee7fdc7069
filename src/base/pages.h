/* Large zeroed blocks straight from the kernel. Only the pages that are touched take memory. */
#ifndef SKINK_BASE_PAGES_H
#define SKINK_BASE_PAGES_H

#include <stdbool.h>

#include "base/memory.h"

enum { HUGE_PAGE_SIZE = 2 << 20 };

/* `huge` suits a block that will be filled and read at random: it saves faults and TLB misses. */
NEVER_NULL void *pages_new(size_t size, bool huge);

/* Takes NULL. */
void pages_free(void *block, size_t size);

/* Gives back the memory behind whole pages of a block. They are zeroes again. */
void pages_forget(void *pages, size_t size);

#endif
