/* The memory of one backend's values: many small blocks, one thread, and all freed at the end. */
#ifndef SKINK_STATE_POOL_H
#define SKINK_STATE_POOL_H

#include "base/buffer.h"

enum { POOL_GRAIN = 8, POOL_CLASSES = 64 };

/* AddressSanitizer sees only what comes from malloc. */
#ifdef __SANITIZE_ADDRESS__
enum { POOL_SMALL_MOST = 0 };
#else
enum { POOL_SMALL_MOST = POOL_GRAIN * POOL_CLASSES };
#endif

/* All zeroes is an empty pool. */
struct pool {
    /* A stack of addresses for each size, in grains. A list through the blocks would miss the cache
     * at each step. */
    struct buffer free_blocks[POOL_CLASSES + 1];
    char *next, *end; /* of the newest chunk */
    struct buffer chunks;
    struct pool_large *large;
    struct buffer discarded;
    size_t taken;     /* from the system, in bytes */
    bool returns_all; /* each block goes back to malloc, so that `taken` follows what is in use */
};

void *pool_take_new(struct pool *pool, size_t size);

/* `size` is above 0. The block is aligned to 8 bytes, and not zeroed. */
static inline void *pool_take(struct pool *pool, size_t size)
{
    enum { AHEAD = 8 };
    struct buffer *stack =
        &pool->free_blocks[size <= POOL_SMALL_MOST ? (size + POOL_GRAIN - 1) / POOL_GRAIN : 0];
    void **blocks = BUFFER_ITEMS(stack, void *);
    size_t count = BUFFER_COUNT(stack, void *);

    if (count == 0)
        return pool_take_new(pool, size);
    if (count > AHEAD) {
        prefetch(blocks[count - 1 - AHEAD]);
        prefetch((char *)blocks[count - 1 - AHEAD] + size - 1);
    }
    stack->size -= sizeof(void *);
    return blocks[count - 1];
}

struct pool_block {
    void *address;
    size_t size;
};

/* The block stays readable until pool_collect, since records in the batch may point into it. */
static inline void pool_discard(struct pool *pool, const void *block, size_t size)
{
    BUFFER_PUSH(&pool->discarded, struct pool_block, (void *)block, size);
}

size_t pool_memory(const struct pool *pool);
void pool_collect(struct pool *pool);
void pool_free(struct pool *pool);

#endif
