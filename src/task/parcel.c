#include "task/parcel.h"

#include <endian.h>

#include "task/channel.h"

struct parcel *parcel_new(struct channel *channel, enum parcel_kind kind)
{
    struct parcel *parcel = xmalloc(sizeof *parcel);

    memset(parcel, 0, offsetof(struct parcel, marks));
    parcel->channel = channel;
    parcel->head.kind = kind;
    parcel->head.marks.items = parcel->marks;
    return parcel;
}

void parcel_free(struct parcel *parcel)
{
    if (parcel == NULL)
        return;
    free(parcel->records);
    free(parcel->timestamps);
    buffer_free(&parcel->bytes);
    free(parcel);
}

void parcels_free(struct parcel *list)
{
    while (list != NULL) {
        struct parcel *next = list->next;

        parcel_free(list);
        list = next;
    }
}

static size_t timestamp_count(const parcel_head *head)
{
    return head->timed ? head->count : 0;
}

/* In either direction. It compiles to nothing on a little-endian machine. */
static void swap_timestamps(struct parcel *parcel)
{
    for (size_t i = timestamp_count(&parcel->head); i-- > 0;)
        parcel->timestamps[i] = (int64_t)htole64((uint64_t)parcel->timestamps[i]);
}

void parcel_to_wire(struct parcel *parcel, struct buffer *scratch, skink_bytes parts[PARCEL_PARTS])
{
    parcel->head.channel = parcel->channel->id;
    scratch->size = 0;
    record_encode(skink_type_of(parcel_head), &parcel->head, scratch);
    swap_timestamps(parcel);
    parts[0] = buffer_bytes(scratch);
    parts[1] = bytes_of(parcel->timestamps, timestamp_count(&parcel->head) * sizeof(int64_t));
    parts[2] = buffer_bytes(&parcel->bytes);
}

static bool is_sound(const parcel_head *head, size_t size)
{
    uint32_t after = 0;

    for (size_t i = 0; i < head->marks.len; i++) {
        if (head->marks.items[i].after < after)
            return false;
        after = head->marks.items[i].after;
    }
    return head->kind <= PARCEL_CREDIT && head->marks.len <= PARCEL_MARKS_MAX &&
           after <= head->count && timestamp_count(head) * sizeof(int64_t) <= size;
}

static struct parcel *assemble(const parcel_head *head, struct buffer buffer, skink_bytes rest)
{
    struct parcel *parcel = parcel_new(NULL, head->kind);
    size_t timestamp_bytes = timestamp_count(head) * sizeof(int64_t);

    parcel->head = *head;
    parcel->head.marks.items = parcel->marks;
    for (size_t i = 0; i < head->marks.len; i++)
        parcel->marks[i] = head->marks.items[i];
    if (head->timed) {
        parcel->timestamps = xmemdup(rest.ptr, timestamp_bytes);
        swap_timestamps(parcel);
    }
    parcel->bytes = buffer;
    parcel->encoded_at = buffer.size - rest.len + timestamp_bytes;
    return parcel;
}

struct parcel *parcel_from_wire(struct buffer buffer, size_t start, struct error *error)
{
    skink_bytes frame = bytes_of(buffer.data + start, buffer.size - start);
    struct parcel *parcel = NULL;
    struct arena arena = {0};
    parcel_head head;

    if (record_decode_many(skink_type_of(parcel_head), &frame, &arena, &head, 1, error) == 0) {
        if (is_sound(&head, frame.len))
            parcel = assemble(&head, buffer, frame);
        else
            error_set(error, ERROR_CORRUPT, "a parcel of records is malformed");
    }
    if (parcel == NULL)
        buffer_free(&buffer);
    arena_free(&arena);
    return parcel;
}
