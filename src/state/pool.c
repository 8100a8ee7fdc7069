#include "state/pool.h"

#include <utlist.h>

#include "base/pages.h"

enum { FIRST_CHUNK_SIZE = 1 << 20, CHUNK_SIZE = 2 * HUGE_PAGE_SIZE };

struct pool_large {
    struct pool_large *prev, *next;
};

static bool is_large(const struct pool *pool, size_t size)
{
    return size > POOL_SMALL_MOST || pool->returns_all;
}

/* With malloc's own word in front, and its rounding. */
static size_t weight_of_large(size_t size)
{
    return align_up(sizeof(size_t) + sizeof(struct pool_large) + size, _Alignof(max_align_t));
}

void *pool_take_new(struct pool *pool, size_t size)
{
    if (is_large(pool, size)) {
        struct pool_large *large = xmalloc(sizeof *large + size);

        DL_PREPEND(pool->large, large);
        pool->taken += weight_of_large(size);
        return large + 1;
    }
    size = align_up(size, POOL_GRAIN);
    if (pool->next == NULL || (size_t)(pool->end - pool->next) < size) {
        bool first = pool->next == NULL;
        size_t chunk_size = first ? FIRST_CHUNK_SIZE : CHUNK_SIZE;

        pool->next = pages_new(chunk_size, !first);
        pool->end = pool->next + chunk_size;
        BUFFER_PUSH(&pool->chunks, struct pool_block, pool->next, chunk_size);
    }
    pool->next += size;
    pool->taken += size;
    return pool->next - size;
}

size_t pool_memory(const struct pool *pool)
{
    size_t bytes = pool->taken;

    for (size_t i = 0; pool->next != NULL && i < COUNT_OF(pool->free_blocks); i++)
        bytes += pool->free_blocks[i].size;
    return bytes;
}

void pool_collect(struct pool *pool)
{
    const struct pool_block *blocks = BUFFER_ITEMS(&pool->discarded, struct pool_block);

    for (size_t i = 0; i < BUFFER_COUNT(&pool->discarded, struct pool_block); i++) {
        if (is_large(pool, blocks[i].size)) {
            struct pool_large *large = (struct pool_large *)blocks[i].address - 1;

            DL_DELETE(pool->large, large);
            pool->taken -= weight_of_large(blocks[i].size);
            free(large);
        } else {
            BUFFER_PUSH(&pool->free_blocks[(blocks[i].size + POOL_GRAIN - 1) / POOL_GRAIN], void *,
                        blocks[i].address);
        }
    }
    pool->discarded.size = 0;
}

void pool_free(struct pool *pool)
{
    const struct pool_block *chunks = BUFFER_ITEMS(&pool->chunks, struct pool_block);
    struct pool_large *large, *next;

    DL_FOREACH_SAFE (pool->large, large, next)
        free(large);
    for (size_t i = 0; i < BUFFER_COUNT(&pool->chunks, struct pool_block); i++)
        pages_free(chunks[i].address, chunks[i].size);
    for (size_t i = 0; i < COUNT_OF(pool->free_blocks); i++)
        buffer_free(&pool->free_blocks[i]);
    buffer_free(&pool->chunks);
    buffer_free(&pool->discarded);
    *pool = (struct pool){0};
}
