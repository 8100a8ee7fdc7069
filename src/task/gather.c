#include "task/gather.h"

#include "base/cpu.h"

enum { PREFETCH_BYTES_MOST = 16 << 10 };

BATCH_LOOP void gather_as(char *restrict to, const char *restrict from, size_t size,
                          const uint16_t *restrict picks, size_t count)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * size, from + picks[i] * size, size);
}

/* A copy of a size known to the compiler is a move or two, where any other is a call. */
BATCH_LOOP void gather_any(char *to, const void *from, size_t size, const uint16_t *picks,
                           size_t count)
{
#define SIZE(n)                               \
    case n:                                   \
        gather_as(to, from, n, picks, count); \
        break
    switch (size) {
        SIZE(4);
        SIZE(8);
        SIZE(16);
        SIZE(24);
        SIZE(32);
        SIZE(40);
        SIZE(48);
        SIZE(56);
        SIZE(64);
    default:
        gather_as(to, from, size, picks, count);
    }
#undef SIZE

    /* The next batch's room was last read by a consumer, perhaps on another core. */
    prefetch_all(to + count * size,
                 count * size < PREFETCH_BYTES_MOST ? count * size : PREFETCH_BYTES_MOST, true);
}

WIDE static void gather_wide(void *to, const void *from, size_t size, const uint16_t *picks,
                             size_t count)
{
    gather_any(to, from, size, picks, count);
}

void gather(void *to, const void *from, size_t size, const uint16_t *picks, size_t count)
{
    if (cpu_is_wide())
        gather_wide(to, from, size, picks, count);
    else
        gather_any(to, from, size, picks, count);
}

struct gathering {
    struct task *task;
    const skink_type *type;
    struct slice_offsets slices;
    struct parcel *parcel;
};

/*
 * The job's literals and constants last as long as the worker, so they travel by address. They
 * still take their room in the parcel, since credit stands for the consumer's work.
 */
static inline bool is_constant(const struct lasting *constants, struct slice slice)
{
    return (uintptr_t)slice.items - (uintptr_t)constants->base < constants->size;
}

/* `places` is slices.count, as a constant where that pays. */
BATCH_LOOP size_t adopt(struct gathering the, char *record, size_t count, size_t places, bool wide)
{
    const struct lasting constants = the.task->constants;
    const size_t stride = the.type->value_size;
    const uint32_t first_place = places > 0 ? the.slices.items[0] : 0;
    struct buffer bytes = the.parcel->bytes;
    size_t done = 0;

    for (; done < count; done++, record += stride) {
        size_t size =
            places == 0 ? slices_size(the.type, record) : slice_at(record + first_place).count;
        char *to;

        for (size_t i = 1; i < places; i++)
            size += slice_at(record + the.slices.items[i]).count;
        if (UNLIKELY(bytes.capacity - bytes.size <= size + WIDE_BYTES)) {
            /* Growth would move the slices of earlier records. */
            if (bytes.size > 0 || the.parcel->head.count + done > 0 ||
                task_refuses_record(the.task, size))
                break;
            buffer_reserve(&the.parcel->bytes, size + WIDE_BYTES);
            bytes = the.parcel->bytes;
        }
        to = (char *)bytes.data + bytes.size;
        bytes.size += size;
        if (places == 0)
            slices_move(the.type, record, to);
        for (size_t i = 0; i < places; i++) {
            char *place = record + (i == 0 ? first_place : the.slices.items[i]);
            struct slice slice = slice_at(place);

            if (is_constant(&constants, slice))
                continue;
            memcpy(place, &to, sizeof to);
            if (wide && slice.count <= WIDE_BYTES)
                wide_copy_padded(to, slice.items, slice.count);
            else
                slice_copy(to, slice);
            to += slice.count;
        }
    }
    the.parcel->bytes.size = bytes.size;
    return done;
}

BATCH_LOOP size_t adopt_any(struct gathering the, char *records, size_t count, bool wide)
{
    return the.slices.count == 1 ? adopt(the, records, count, 1, wide)
                                 : adopt(the, records, count, the.slices.count, wide);
}

WIDE static size_t adopt_wide(struct gathering the, char *records, size_t count)
{
    return adopt_any(the, records, count, true);
}

size_t gather_slices(struct task *task, const skink_type *type, struct slice_offsets slices,
                     struct parcel *parcel, char *records, size_t count)
{
    const struct gathering the = {task, type, slices, parcel};

    return cpu_is_wide() ? adopt_wide(the, records, count) : adopt_any(the, records, count, false);
}
