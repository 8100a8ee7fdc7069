#include "state/timer_queue.h"

#define HASH_FUNCTION(key, size, hash) \
    ((hash) = (unsigned)(*(const uint64_t *)(key)*UINT64_C(0x9e3779b97f4a7c15) >> 32))
#include <uthash.h>

struct timer_bucket {
    int64_t time;
    struct buffer items;
    size_t taken;
    UT_hash_handle hh;
};

/* With its share of the heap and the hash table, and what malloc adds. */
enum { BUCKET_BYTES = sizeof(struct timer_bucket) + 48 };

static struct timer_bucket **heap_of(const struct timer_queue *queue)
{
    return BUFFER_ITEMS(&queue->heap, struct timer_bucket *);
}

static void heap_push(struct timer_queue *queue, struct timer_bucket *bucket)
{
    size_t at = BUFFER_COUNT(&queue->heap, struct timer_bucket *);
    struct timer_bucket **heap;

    BUFFER_PUSH(&queue->heap, struct timer_bucket *, bucket);
    heap = heap_of(queue);
    for (; at > 0 && heap[(at - 1) / 2]->time > bucket->time; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = bucket;
}

static void heap_pop(struct timer_queue *queue)
{
    size_t count = BUFFER_COUNT(&queue->heap, struct timer_bucket *) - 1, at = 0;
    struct timer_bucket **heap = heap_of(queue), *last = heap[count];

    queue->heap.size -= sizeof(struct timer_bucket *);
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && heap[child + 1]->time < heap[child]->time;
        if (heap[child]->time > last->time)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
}

void timer_queue_add(struct timer_queue *queue, int64_t time, struct timer_item item)
{
    struct timer_bucket *bucket = queue->recent;

    if (bucket == NULL || bucket->time != time)
        HASH_FIND(hh, queue->by_time, &time, sizeof time, bucket);
    if (bucket == NULL) {
        bucket = NEW(struct timer_bucket);
        bucket->time = time;
        HASH_ADD(hh, queue->by_time, time, sizeof time, bucket);
        heap_push(queue, bucket);
    }
    if (UNLIKELY(bucket->items.capacity - bucket->items.size <= sizeof item)) {
        queue->item_bytes -= bucket->items.capacity;
        buffer_grow(&bucket->items, sizeof item);
        queue->item_bytes += bucket->items.capacity;
    }
    buffer_append(&bucket->items, &item, sizeof item);
    queue->recent = bucket;
    queue->count++;
}

bool timer_queue_peek(const struct timer_queue *queue, int64_t *time)
{
    if (queue->count > 0)
        *time = heap_of(queue)[0]->time;
    return queue->count > 0;
}

static void free_bucket(struct timer_bucket *bucket)
{
    buffer_free(&bucket->items);
    free(bucket);
}

bool timer_queue_take(struct timer_queue *queue, int64_t limit, size_t most, struct due_timers *due)
{
    struct timer_bucket *bucket;
    size_t left;

    if (!timer_queue_peek(queue, &due->time) || due->time > limit)
        return false;
    bucket = heap_of(queue)[0];
    left = BUFFER_COUNT(&bucket->items, struct timer_item) - bucket->taken;
    due->count = left < most ? left : most;
    for (size_t i = 0; i < due->count; i++) {
        due->items[i] = BUFFER_ITEMS(&bucket->items, struct timer_item)[bucket->taken++];
        prefetch(due->items[i].entry);
    }
    queue->count -= due->count;
    if (due->count == left) {
        heap_pop(queue);
        HASH_DELETE(hh, queue->by_time, bucket);
        queue->recent = NULL;
        queue->item_bytes -= bucket->items.capacity;
        free_bucket(bucket);
    }
    return true;
}

size_t timer_queue_memory(const struct timer_queue *queue)
{
    return queue->item_bytes + BUFFER_COUNT(&queue->heap, struct timer_bucket *) * BUCKET_BYTES;
}

void timer_queue_free(struct timer_queue *queue)
{
    HASH_CLEAR(hh, queue->by_time);
    for (size_t i = 0; i < BUFFER_COUNT(&queue->heap, struct timer_bucket *); i++)
        free_bucket(heap_of(queue)[i]);
    buffer_free(&queue->heap);
    *queue = (struct timer_queue){0};
}
