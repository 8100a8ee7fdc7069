#include "task/link.h"

#include "base/clock.h"
#include "task/task.h"

/* With this much in copied slices, a batch leaves before it is full. */
enum { COPIES_TARGET = 1 << 20 };

void link_init(struct link *link, struct task *task, const skink_type *type)
{
    struct slice_offsets slices = slices_locate(type, &task->arena);

    *link = (struct link){.out = {.records = xrealloc(NULL, task->capacity, type->value_size),
                                  .timestamps = NEW_ARRAY(int64_t, task->capacity),
                                  .capacity = (uint32_t)task->capacity,
                                  .timestamp = SKINK_NO_TIMESTAMP,
                                  .slices = slices.items,
                                  .slice_count = slices.count},
                          .task = task,
                          .type = type};
}

void link_free(struct link *link)
{
    free(link->out.records);
    free(link->out.timestamps);
    buffer_free(&link->receivers);
    arena_free(&link->copies);
}

void link_add_receiver(struct link *link, struct receiver *receiver)
{
    BUFFER_PUSH(&link->receivers, struct receiver *, receiver);
}

void link_rely_on(struct link *link, const struct lasting *lasting)
{
    link->lasting = lasting;
    link->out.lasting_size = 0;
}

void link_send(struct link *link, const struct batch *batch)
{
    struct receiver **receivers = BUFFER_ITEMS(&link->receivers, struct receiver *);
    size_t count = batch->count > 0 ? BUFFER_COUNT(&link->receivers, struct receiver *) : 0;

    int64_t began_ns = link->spent_ns != NULL ? clock_monotonic_ns() : 0;

    link->sent += batch->count;
    for (size_t i = 0; i < count && !task_is_over(link->task); i++)
        receivers[i]->take(receivers[i], batch);
    if (link->spent_ns != NULL)
        *link->spent_ns += clock_monotonic_ns() - began_ns;
}

void link_send_in_place(struct link *link, const int64_t *timestamps, size_t count)
{
    struct lasting copies = {link->copies.base, link->copies.used, link->lasting};

    link_send(link, &(struct batch){link->out.records, timestamps, count, &copies});
    link->out.count = 0;
    link->out.capacity = (uint32_t)link->task->capacity;
    if (link->copies.used > 0)
        arena_reset(&link->copies);
}

void link_emit(struct link *link, const void *record, int64_t timestamp)
{
    skink_link *out = &link->out;
    char *to = (char *)out->records + out->count * link->type->value_size;

    value_copy(to, record, link->type->value_size);
    out->timestamps[out->count++] = timestamp;
    if (!link->type->flat)
        skink_raw_keep(out, to);
    if (out->count >= out->capacity)
        link_flush(link);
}

void link_flush(struct link *link)
{
    link_send_in_place(link, link->out.timestamps, link->out.count);
}

void link_send_watermark(struct link *link, int64_t ms, bool idle)
{
    struct receiver **receivers = BUFFER_ITEMS(&link->receivers, struct receiver *);
    size_t count = BUFFER_COUNT(&link->receivers, struct receiver *);

    if (link->out.count > 0)
        link_flush(link);
    for (size_t i = 0; i < count && !task_is_over(link->task); i++)
        receivers[i]->watermark(receivers[i], ms, idle);
}

void skink_raw_flush(skink_link *link)
{
    link_flush(CONTAINER_OF(link, struct link, out));
}

/* Remembers the stretch, so that the next slices of it pass the job's inline check. */
static bool lasts(struct link *link, const void *bytes)
{
    for (const struct lasting *stretch = link->lasting; stretch != NULL; stretch = stretch->next) {
        if ((uintptr_t)bytes - (uintptr_t)stretch->base < stretch->size) {
            link->out.lasting = (uintptr_t)stretch->base;
            link->out.lasting_size = stretch->size;
            return true;
        }
    }
    return false;
}

static char *room_for_copy(struct link *link, void *record, size_t size)
{
    if (task_refuses_record(link->task, size)) {
        memset(record, 0, link->type->value_size);
        return NULL;
    }
    if (link->copies.retired + link->copies.used + size > COPIES_TARGET)
        link->out.capacity = 0;
    link->copied += size;
    return arena_take(&link->copies, size, 1);
}

void skink_raw_keep(skink_link *out, void *record)
{
    struct link *link = CONTAINER_OF(out, struct link, out);
    char *copy;

    if (out->slice_count == 0) {
        copy = room_for_copy(link, record, slices_size(link->type, record));
        if (copy != NULL)
            slices_move(link->type, record, copy);
    }
    for (size_t i = 0; i < out->slice_count; i++) {
        char *field = (char *)record + out->slices[i];
        struct slice slice = slice_at(field);

        if (slice.count == 0 || lasts(link, slice.items))
            continue;
        copy = room_for_copy(link, record, slice.count);
        if (copy != NULL)
            slice_put(field, memcpy(copy, slice.items, slice.count), slice.count);
    }
}
