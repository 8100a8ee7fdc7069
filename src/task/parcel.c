#include "task/parcel.h"

#include <endian.h>

#include "task/channel.h"

struct parcel *parcel_new(struct channel *channel, enum parcel_kind kind)
{
    struct parcel *parcel = xmalloc(sizeof *parcel);

    *parcel = (struct parcel){.channel = channel, .head.kind = kind};
    parcel->head.marks.items = &parcel->only_mark;
    return parcel;
}

void parcel_add_mark(struct parcel *parcel, parcel_mark mark)
{
    parcel_mark *marks = (parcel_mark *)parcel->head.marks.items;

    if (parcel->head.marks.len == 1) {
        parcel->head.marks.items = marks = xrealloc(NULL, PARCEL_MARKS_MAX, sizeof mark);
        marks[0] = parcel->only_mark;
    }
    marks[parcel->head.marks.len++] = mark;
}

void parcel_free(struct parcel *parcel)
{
    if (parcel == NULL)
        return;
    if (parcel->head.marks.items != &parcel->only_mark)
        free((parcel_mark *)parcel->head.marks.items);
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

static size_t timestamp_bytes(const parcel_head *head)
{
    return timestamp_count(head) * (head->narrow ? sizeof(uint32_t) : sizeof(uint64_t));
}

/* In place. A parcel's timestamps nearly always lie within weeks of each other. */
static void pack_timestamps(struct parcel *parcel)
{
    size_t count = timestamp_count(&parcel->head);
    int64_t *timestamps = parcel->timestamps, earliest = INT64_MAX, latest = INT64_MIN;

    for (size_t i = 0; i < count; i++) {
        earliest = timestamps[i] < earliest ? timestamps[i] : earliest;
        latest = timestamps[i] > latest ? timestamps[i] : latest;
    }
    parcel->head.narrow = count > 0 && (uint64_t)latest - (uint64_t)earliest <= UINT32_MAX;
    parcel->head.earliest = parcel->head.narrow ? earliest : 0;
    for (size_t i = 0; i < count && !parcel->head.narrow; i++)
        timestamps[i] = (int64_t)htole64((uint64_t)timestamps[i]);
    for (size_t i = parcel->head.narrow ? 0 : count; i < count; i++)
        memcpy((char *)timestamps + i * sizeof(uint32_t),
               &(uint32_t){htole32((uint32_t)(timestamps[i] - earliest))}, sizeof(uint32_t));
}

static int64_t *unpack_timestamps(parcel_head head, const uint8_t *packed)
{
    int64_t *timestamps = xrealloc(NULL, head.count, sizeof *timestamps);

    for (size_t i = 0; i < head.count; i++) {
        uint32_t distance;
        uint64_t whole;

        if (head.narrow) {
            memcpy(&distance, packed + i * sizeof distance, sizeof distance);
            timestamps[i] = (int64_t)((uint64_t)head.earliest + le32toh(distance));
        } else {
            memcpy(&whole, packed + i * sizeof whole, sizeof whole);
            timestamps[i] = (int64_t)le64toh(whole);
        }
    }
    return timestamps;
}

void parcel_to_wire(struct parcel *parcel, struct buffer *scratch, skink_bytes parts[PARCEL_PARTS])
{
    parcel->head.channel = parcel->channel->id;
    pack_timestamps(parcel);
    scratch->size = 0;
    record_encode(skink_type_of(parcel_head), &parcel->head, scratch);
    parts[0] = buffer_bytes(scratch);
    parts[1] = bytes_of(parcel->timestamps, timestamp_bytes(&parcel->head));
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
           after <= head->count && timestamp_bytes(head) <= size;
}

static struct parcel *assemble(const parcel_head *head, struct buffer buffer, skink_bytes rest)
{
    struct parcel *parcel = parcel_new(NULL, head->kind);

    parcel->head = *head;
    parcel->head.marks = (parcel_marks){&parcel->only_mark, 0};
    for (size_t i = 0; i < head->marks.len; i++)
        parcel_add_mark(parcel, head->marks.items[i]);
    if (head->timed)
        parcel->timestamps = unpack_timestamps(*head, rest.ptr);
    parcel->bytes = buffer;
    parcel->encoded_at = buffer.size - rest.len + timestamp_bytes(head);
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
