/*
 * Times are written in digits of six bits, and each place has a wheel with a slot for each digit.
 * An item lies in the wheel of the highest place in which its time differs from the wheels' own,
 * so a slot of the lowest wheel holds one millisecond. When that wheel is empty, the wheels turn to
 * the next slot that holds anything, and its items move down.
 */
#include "state/timer_queue.h"

#include "state/sorted.h"

enum {
    DIGIT_BITS = 6,
    SLOTS = 1 << DIGIT_BITS,
    WHEELS = (64 + DIGIT_BITS - 1) / DIGIT_BITS,
    CHUNK_ITEMS = 21, /* the most that make a small block of the pool */

    /* So few items leave in twos and threes, and their entries have to be prefetched earlier. */
    SPARSE_CHUNKS_MOST = 16,
};

struct timed_item {
    int64_t time;
    struct timer_item item;
};

struct chunk {
    struct chunk *next;
    struct timed_item items[CHUNK_ITEMS];
};

/* Items in the order of their arrival. All zeroes is none. */
struct slot {
    struct chunk *first, *last;
    uint16_t taken;  /* from the first chunk */
    uint16_t filled; /* of the last */
    uint32_t chunks; /* that it has had */
    int64_t earliest, latest;
};

struct timer_wheels {
    int64_t time;              /* no item in them is earlier */
    uint64_t occupied[WHEELS]; /* a bit for each slot */
    struct slot slots[WHEELS][SLOTS];
};

static const skink_type timed_type = {.value_size = sizeof(struct timed_item), .flat = true};

/* The slot for a time that is not before the wheels'. It counts as occupied from now on. */
static inline struct slot *occupy(struct timer_wheels *wheels, int64_t time)
{
    uint64_t differs = (uint64_t)time ^ (uint64_t)wheels->time;
    unsigned wheel = (63 - (unsigned)__builtin_clzll(differs | 1)) / DIGIT_BITS;
    unsigned digit = ((uint64_t)time ^ (uint64_t)INT64_MIN) >> wheel * DIGIT_BITS & (SLOTS - 1);

    wheels->occupied[wheel] |= UINT64_C(1) << digit;
    return &wheels->slots[wheel][digit];
}

static void extend(struct timer_queue *queue, struct slot *slot, int64_t time)
{
    struct chunk *chunk = pool_take(&queue->chunks, sizeof *chunk);

    chunk->next = NULL;
    if (slot->first == NULL)
        *slot = (struct slot){chunk, .earliest = time, .latest = time};
    else
        slot->last->next = chunk;
    slot->last = chunk;
    slot->filled = 0;
    slot->chunks++;
}

static inline void put(struct timer_queue *queue, int64_t time, struct timer_item item)
{
    struct slot *slot = occupy(queue->wheels, time);

    if (UNLIKELY(slot->first == NULL || slot->filled == CHUNK_ITEMS))
        extend(queue, slot, time);
    slot->last->items[slot->filled++] = (struct timed_item){time, item};
    slot->earliest = time < slot->earliest ? time : slot->earliest;
    slot->latest = time > slot->latest ? time : slot->latest;
}

void timer_queue_add(struct timer_queue *queue, int64_t time, struct timer_item item)
{
    if (UNLIKELY(queue->wheels == NULL)) {
        queue->wheels = NEW(struct timer_wheels);
        queue->wheels->time = INT64_MIN;
    }
    if (queue->count++ == 0 || time < queue->earliest)
        queue->earliest = time;
    if (LIKELY(time >= queue->wheels->time))
        put(queue, time, item);
    else
        *(struct timed_item *)sorted_insert(&queue->chunks, &queue->overdue,
                                            sizeof(struct timed_item), time) =
            (struct timed_item){time, item};
}

/* ---- Taking ---- */

static uint32_t items_in_first(const struct slot *slot)
{
    return slot->first == slot->last ? slot->filled : CHUNK_ITEMS;
}

static void drop_first(struct timer_queue *queue, struct slot *slot)
{
    struct chunk *chunk = slot->first;

    slot->first = chunk->next;
    slot->taken = 0;
    if (slot->first != NULL && slot->first != slot->last)
        prefetch_all(slot->first->next, sizeof *chunk, true);
    pool_discard(&queue->chunks, chunk, sizeof *chunk);
    pool_collect(&queue->chunks);
}

static size_t first_wheel(const struct timer_wheels *wheels)
{
    size_t wheel = 0;

    while (wheels->occupied[wheel] == 0)
        wheel++;
    return wheel;
}

static struct slot *first_slot(struct timer_wheels *wheels, size_t wheel)
{
    return &wheels->slots[wheel][__builtin_ctzll(wheels->occupied[wheel])];
}

/* Brings the earliest items to the lowest wheel. */
static void turn(struct timer_queue *queue)
{
    struct timer_wheels *wheels = queue->wheels;
    size_t wheel = first_wheel(wheels);
    struct slot slot = *first_slot(wheels, wheel);
    bool is_sparse = wheel == 1 && slot.chunks <= SPARSE_CHUNKS_MOST;

    *first_slot(wheels, wheel) = (struct slot){0};
    wheels->occupied[wheel] &= wheels->occupied[wheel] - 1;
    wheels->time = slot.earliest & ~(int64_t)(SLOTS - 1);
    if (slot.earliest == slot.latest) {
        *occupy(wheels, slot.earliest) = slot;
        return;
    }
    for (; slot.first != NULL; drop_first(queue, &slot)) {
        const struct timed_item *items = slot.first->items;

        for (uint32_t i = 0, count = items_in_first(&slot); i < count; i++) {
            if (is_sparse)
                prefetch(items[i].item.entry);
            put(queue, items[i].time, items[i].item);
        }
    }
}

static void take_from_wheels(struct timer_queue *queue, size_t most, struct due_timers *due)
{
    struct timer_wheels *wheels = queue->wheels;
    struct slot *slot;
    size_t count = 0;

    if (wheels->occupied[0] == 0)
        turn(queue);
    slot = first_slot(wheels, 0);
    while (count < most && slot->first != NULL) {
        const struct timed_item *items = slot->first->items;
        uint32_t at = slot->taken, end = items_in_first(slot);

        for (; count < most && at < end; count++, at++) {
            due->items[count] = items[at].item;
            prefetch(items[at].item.entry);
        }
        slot->taken = (uint16_t)at;
        if (at == end)
            drop_first(queue, slot);
    }
    if (slot->first == NULL)
        wheels->occupied[0] &= wheels->occupied[0] - 1;
    due->count = count;
}

static void take_overdue(struct timer_queue *queue, size_t most, struct due_timers *due)
{
    const struct timed_item *first;

    for (due->count = 0; due->count < most && queue->overdue.count > 0 &&
                         (first = sorted_first(&queue->overdue))->time == due->time;) {
        due->items[due->count++] = first->item;
        sorted_remove_first(&queue->chunks, &queue->overdue, &timed_type);
    }
    pool_collect(&queue->chunks);
}

bool timer_queue_take(struct timer_queue *queue, int64_t limit, size_t most, struct due_timers *due)
{
    if (!timer_queue_peek(queue, &due->time) || due->time > limit)
        return false;
    if (queue->overdue.count > 0)
        take_overdue(queue, most, due);
    else
        take_from_wheels(queue, most, due);
    queue->count -= due->count;
    if (queue->overdue.count > 0)
        queue->earliest = *(const int64_t *)sorted_first(&queue->overdue);
    else if (queue->count > 0)
        queue->earliest = first_slot(queue->wheels, first_wheel(queue->wheels))->earliest;
    return true;
}

size_t timer_queue_memory(const struct timer_queue *queue)
{
    return pool_memory(&queue->chunks);
}

void timer_queue_free(struct timer_queue *queue)
{
    free(queue->wheels);
    pool_free(&queue->chunks);
    *queue = (struct timer_queue){0};
}
