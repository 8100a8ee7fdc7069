#include "task/output.h"

#include <sys/param.h>
#include <utlist.h>

#include "record/slices.h"
#include "task/partitioner.h"
#include "task/task.h"

enum {
    PARCEL_BYTES_MAX = 512 << 10,
    PARCEL_BYTES_LEAST = 256,
    PARCELS_PER_WINDOW = 4,
    PARCEL_BASE_COST = 64, /* so that a parcel of watermarks alone uses credit too */

    /* What a step may send past a second window: on one channel, and on all together. */
    LANE_OVERDRAFT = 16 << 10,
    OUTPUT_OVERDRAFT = 128 << 10,
};

struct lane {
    struct channel *channel;
    struct parcel *parcel; /* being filled, or NULL */
    size_t room;           /* in it, for records */
    size_t target;         /* the bytes at which it is full */
    size_t expected;       /* what the next one may come to, by those before it */
    uint64_t sent;
    int64_t watermark; /* the last one put into a parcel */
    bool idle;
};

struct output {
    struct receiver receiver;
    struct task *task;
    const skink_type *type;
    struct slice_offsets slices;
    int64_t watermark;
    bool idle;
    bool timed;   /* a record has had a timestamp; from then on all carry one */
    bool starved; /* a lane may be out of credit */

    struct lane *lanes;
    size_t lane_count;
    size_t overdraft;      /* of each */
    struct parcel *sealed; /* to leave together */
    struct partitioner partitioner;
};

static bool is_local(const struct lane *lane)
{
    return lane->channel->consumer != NULL;
}

static size_t bytes_per_record(const struct output *output)
{
    return output->type->value_size + (output->timed ? sizeof(int64_t) : 0);
}

static size_t size_of(const struct output *output, const struct parcel *parcel)
{
    return parcel->head.count * bytes_per_record(output) + parcel->bytes.size;
}

/*
 * A slow consumer has a small window and so gets small parcels, which keeps barriers prompt. A
 * channel with little traffic gets small ones too, so that their memory is about their credit.
 */
static struct parcel *open_parcel(struct output *output, struct lane *lane)
{
    struct parcel *parcel = lane->parcel;

    if (parcel != NULL)
        return parcel;
    lane->target = lane->channel->window / PARCELS_PER_WINDOW + 1;
    lane->target = MIN(lane->target, MIN(lane->expected + PARCEL_BYTES_LEAST, PARCEL_BYTES_MAX));
    lane->room = lane->target / bytes_per_record(output) + 1;
    parcel = lane->parcel = parcel_new(lane->channel, PARCEL_RECORDS);
    parcel->head.timed = output->timed;
    if (output->timed)
        parcel->timestamps = xrealloc(NULL, lane->room, sizeof(int64_t));
    if (is_local(lane))
        parcel->records = xrealloc(NULL, lane->room, output->type->value_size);
    if (!is_local(lane) || !output->type->flat)
        buffer_reserve(&parcel->bytes, lane->target);
    return parcel;
}

static void seal(struct output *output, struct lane *lane)
{
    struct parcel *parcel = lane->parcel;

    if (parcel == NULL)
        return;
    parcel->head.cost = PARCEL_BASE_COST + size_of(output, parcel);
    lane->sent += parcel->head.cost;
    lane->expected = MAX(2 * size_of(output, parcel), lane->expected / 4 * 3);
    output->task->meter.bytes_out += parcel->head.cost;
    output->task->meter.parcels_out++;
    lane->parcel = NULL;
    output->starved |= lane->sent >= lane->channel->credit;
    DL_APPEND(output->sealed, parcel);
}

static void send_sealed(struct output *output)
{
    channel_send_all(output->sealed);
    output->sealed = NULL;
}

static void wait_if_overdrawn(struct output *output, const struct lane *lane)
{
    while (lane->sent > lane->channel->credit + lane->channel->window + output->overdraft &&
           !task_is_over(output->task)) {
        send_sealed(output);
        task_wait_for_credit(output->task);
    }
}

/* Watermarks reach a lane only when something else does, so that each costs one store. */
static void catch_up(struct output *output, struct lane *lane)
{
    struct parcel *parcel;

    if (lane->watermark == output->watermark && lane->idle == output->idle)
        return;
    parcel = open_parcel(output, lane);
    parcel_add_mark(parcel, (parcel_mark){parcel->head.count, output->watermark, output->idle});
    lane->idle = output->idle;
    lane->watermark = output->watermark;
    if (parcel->head.marks.len == PARCEL_MARKS_MAX)
        seal(output, lane);
}

static inline __attribute__((always_inline)) void gather_as(char *to, const char *from, size_t size,
                                                            const uint16_t *picks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * size, from + picks[i] * size, size);
}

/* A copy of a size known to the compiler is a move or two, where any other is a call. */
static void gather(void *to, const void *from, size_t size, const uint16_t *picks, size_t count)
{
#define SIZE(n)                               \
    case n:                                   \
        gather_as(to, from, n, picks, count); \
        return
    switch (size) {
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
}

/*
 * The job's literals and constants last as long as the worker, so they travel by address. They
 * still take their room in the parcel, since credit stands for the consumer's work.
 */
static inline bool is_constant(const struct lasting *constants, struct slice slice)
{
    return (uintptr_t)slice.items - (uintptr_t)constants->base < constants->size;
}

static inline size_t size_of_slices(const struct output *output, const char *record)
{
    size_t size = output->slices.count == 0 ? slices_size(output->type, record) : 0;

    for (size_t i = 0; i < output->slices.count; i++)
        size += slice_at(record + output->slices.items[i]).count;
    return size;
}

/* Copies the slices of records already in the parcel. Returns for how many there was room. */
static size_t adopt_slices(struct output *output, struct parcel *parcel, char *record, size_t count)
{
    const struct slice_offsets slices = output->slices;
    const struct lasting constants = output->task->constants;
    const size_t stride = output->type->value_size;
    struct buffer bytes = parcel->bytes;
    size_t done = 0;

    for (; done < count; done++, record += stride) {
        size_t size = size_of_slices(output, record);
        char *to;

        if (UNLIKELY(bytes.capacity - bytes.size <= size)) {
            /* Growth would move the slices of earlier records. */
            if (bytes.size > 0 || parcel->head.count + done > 0 ||
                task_refuses_record(output->task, size))
                break;
            buffer_reserve(&parcel->bytes, size);
            bytes = parcel->bytes;
        }
        to = (char *)bytes.data + bytes.size;
        bytes.size += size;
        if (slices.count == 0)
            slices_move(output->type, record, to);
        for (size_t i = 0; i < slices.count; i++) {
            struct slice slice = slice_at(record + slices.items[i]);

            if (is_constant(&constants, slice))
                continue;
            slice_put(record + slices.items[i], to, slice.count);
            to = slice_copy(to, slice);
        }
    }
    parcel->bytes.size = bytes.size;
    return done;
}

static size_t pack_plain(struct output *output, struct parcel *parcel, const struct batch *batch,
                         const uint16_t *picks, size_t count)
{
    char *to = parcel->records + parcel->head.count * output->type->value_size;

    gather(to, batch->records, output->type->value_size, picks, count);
    return output->type->flat ? count : adopt_slices(output, parcel, to, count);
}

static size_t pack_encoded(struct output *output, const struct lane *lane,
                           const struct batch *batch, const uint16_t *picks, size_t count)
{
    struct buffer *bytes = &lane->parcel->bytes;
    size_t done = 0;

    /* Stopping an eighth early lets the last record fit without growth, unless it is large. */
    for (; done < count && bytes->size < lane->target - lane->target / 8; done++) {
        size_t before = bytes->size;

        record_encode(output->type, batch->records + picks[done] * output->type->value_size, bytes);
        if (task_refuses_record(output->task, bytes->size - before)) {
            bytes->size = before;
            break;
        }
    }
    return done;
}

static void append(struct output *output, struct lane *lane, const struct batch *batch,
                   const uint16_t *picks, size_t count)
{
    catch_up(output, lane);
    while (count > 0 && !task_is_over(output->task)) {
        struct parcel *parcel = open_parcel(output, lane);
        size_t tried = count < lane->room ? count : lane->room;
        size_t packed = is_local(lane) ? pack_plain(output, parcel, batch, picks, tried)
                                       : pack_encoded(output, lane, batch, picks, tried);

        if (output->timed)
            gather(parcel->timestamps + parcel->head.count, batch->timestamps, sizeof(int64_t),
                   picks, packed);
        parcel->head.count += (uint32_t)packed;
        lane->room -= packed;
        picks += packed;
        count -= packed;
        if (count > 0 || size_of(output, parcel) >= lane->target) {
            seal(output, lane);
            wait_if_overdrawn(output, lane);
        }
    }
}

static void notice_timestamps(struct output *output, const struct batch *batch)
{
    if (batch->timestamps == output->task->no_timestamps ||
        memcmp(batch->timestamps, output->task->no_timestamps, batch->count * sizeof(int64_t)) == 0)
        return;
    for (size_t i = 0; i < output->lane_count; i++)
        seal(output, &output->lanes[i]);
    output->timed = true;
}

static void take(struct receiver *receiver, const struct batch *batch)
{
    struct output *output = CONTAINER_OF(receiver, struct output, receiver);
    const uint16_t *picks = output->partitioner.picks;
    uint32_t *counts = output->partitioner.counts;

    if (!output->timed)
        notice_timestamps(output, batch);
    partitioner_sort(&output->partitioner, batch);
    for (size_t i = 0; i < output->lane_count; i++) {
        if (counts[i] > 0)
            append(output, &output->lanes[i], batch, picks + i * BATCH_RECORDS_MAX, counts[i]);
        counts[i] = 0;
    }
    send_sealed(output);
}

static void take_watermark(struct receiver *receiver, int64_t ms, bool idle)
{
    struct output *output = CONTAINER_OF(receiver, struct output, receiver);

    output->watermark = ms;
    output->idle = idle;
}

struct output *output_new(struct task *task, const graph_edge *edge, const skink_type *type,
                          struct channel *const *channels, size_t count, struct error *error)
{
    struct output *output = ARENA_NEW(&task->arena, struct output, 1);

    *output = (struct output){.receiver = {take, take_watermark},
                              .task = task,
                              .type = type,
                              .slices = slices_locate(type, &task->arena),
                              .watermark = INT64_MIN,
                              .lanes = ARENA_NEW(&task->arena, struct lane, count),
                              .lane_count = count,
                              .overdraft = MIN(LANE_OVERDRAFT, OUTPUT_OVERDRAFT / count)};
    for (size_t i = 0; i < count; i++)
        output->lanes[i] = (struct lane){.channel = channels[i], .watermark = INT64_MIN};
    return partitioner_init(&output->partitioner, task, edge, type, count, error) == 0 ? output
                                                                                       : NULL;
}

void output_free(struct output *output)
{
    for (size_t i = 0; i < output->lane_count; i++)
        parcel_free(output->lanes[i].parcel);
    partitioner_free(&output->partitioner);
}

struct receiver *output_receiver(struct output *output)
{
    return &output->receiver;
}

static bool has_credit(const struct lane *lane)
{
    return lane->sent < lane->channel->credit;
}

/* A step overdraws the credit. Before a narrow window, the next has a record for each lane. */
bool output_has_credit(struct output *output)
{
    for (size_t i = 0; output->starved && i < output->lane_count; i++) {
        if (has_credit(&output->lanes[i]))
            continue;
        if (output->lanes[i].channel->window < CHANNEL_NARROW_WINDOW &&
            output->task->stride > output->lane_count)
            output->task->stride = output->lane_count;
        return false;
    }
    output->starved = false;
    return true;
}

static void flush_lane(struct output *output, struct lane *lane)
{
    catch_up(output, lane);
    seal(output, lane);
}

void output_flush(struct output *output)
{
    for (size_t i = 0; i < output->lane_count; i++)
        if (has_credit(&output->lanes[i]))
            flush_lane(output, &output->lanes[i]);
    send_sealed(output);
}

void output_broadcast(struct output *output, enum parcel_kind kind, uint64_t value)
{
    for (size_t i = 0; i < output->lane_count; i++) {
        struct parcel *event = parcel_new(output->lanes[i].channel, kind);

        flush_lane(output, &output->lanes[i]);
        event->head.value = value;
        DL_APPEND(output->sealed, event);
    }
    send_sealed(output);
}
