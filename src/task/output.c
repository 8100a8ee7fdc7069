#include "task/output.h"

#include <sys/param.h>
#include <utlist.h>

#include "record/wire.h"
#include "task/gather.h"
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
    struct op *combiner;             /* or NULL */
    const struct op_input *partials; /* if that is what the open parcels hold */
    const skink_type *type;          /* of what they hold */
    struct slice_offsets slices;
    struct slice_offsets record_slices, partial_slices;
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
    parcel->head.partials = output->partials != NULL;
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

static size_t pack_plain(struct output *output, struct parcel *parcel, const struct batch *batch,
                         const uint16_t *picks, size_t count)
{
    char *to = parcel->records + parcel->head.count * output->type->value_size;

    gather(to, batch->records, output->type->value_size, picks, count);
    if (output->type->flat)
        return count;
    return gather_slices(output->task, output->type, output->slices, parcel, to, count);
}

static size_t pack_encoded(struct output *output, const struct lane *lane,
                           const struct batch *batch, const uint16_t *picks, size_t count)
{
    struct buffer *bytes = &lane->parcel->bytes;
    size_t last_size, done;

    /* Stopping an eighth early lets the last record fit without growth, unless it is large. */
    done = wire_encode(output->type, (struct picked){batch->records, picks, count},
                       lane->target - lane->target / 8, bytes, &last_size);
    if (!task_refuses_record(output->task, last_size))
        return done;
    bytes->size -= last_size;
    return done - 1;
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

static void seal_all(struct output *output)
{
    for (size_t i = 0; i < output->lane_count; i++)
        seal(output, &output->lanes[i]);
}

static void notice_timestamps(struct output *output, const struct batch *batch)
{
    if (batch->timestamps == output->task->no_timestamps ||
        memcmp(batch->timestamps, output->task->no_timestamps, batch->count * sizeof(int64_t)) == 0)
        return;
    seal_all(output);
    output->timed = true;
}

static void change_cargo(struct output *output, const struct op_input *partials)
{
    seal_all(output);
    if (partials != NULL && output->partial_slices.items == NULL && !partials->type->flat)
        output->partial_slices = slices_locate(partials->type, &output->task->arena);
    output->partials = partials;
    output->type = partials != NULL ? partials->type : output->partitioner.type;
    output->slices = partials != NULL ? output->partial_slices : output->record_slices;
}

void output_send(struct output *output, const struct batch *batch, const struct op_input *partials)
{
    const struct picks *picks = output->partitioner.picks;

    if (partials != output->partials)
        change_cargo(output, partials);
    if (!output->timed)
        notice_timestamps(output, batch);
    partitioner_sort(&output->partitioner, batch, partials);
    for (size_t i = 0; i < output->lane_count; i++)
        if (picks[i].count > 0)
            append(output, &output->lanes[i], batch, picks[i].items, picks[i].count);
    send_sealed(output);
}

void output_set_watermark(struct output *output, int64_t ms, bool idle)
{
    output->watermark = ms;
    output->idle = idle;
}

bool output_takes_partials(const struct output *output)
{
    for (size_t i = 0; i < output->lane_count; i++)
        if (!output->lanes[i].channel->takes_partials)
            return false;
    return true;
}

static void take(struct receiver *receiver, const struct batch *batch)
{
    output_send(CONTAINER_OF(receiver, struct output, receiver), batch, NULL);
}

static void take_watermark(struct receiver *receiver, int64_t ms, bool idle)
{
    output_set_watermark(CONTAINER_OF(receiver, struct output, receiver), ms, idle);
}

static int add_combiner(struct output *output, const graph_edge *edge, struct error *error)
{
    const graph_vertex *consumer = &output->task->host->graph->vertices.items[edge->to_vertex];

    if (operator_new_combiner(output->task, &consumer->operators.items[0], &output->combiner,
                              error) != 0)
        return -1;
    if (output->combiner != NULL) {
        ((struct combiner *)output->combiner)->output = output;
        OPERATOR_CALL(output->combiner, prepare, output->combiner);
    }
    return 0;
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
    output->record_slices = output->slices;
    if (partitioner_init(&output->partitioner, task, edge, type, count, error) != 0 ||
        add_combiner(output, edge, error) != 0)
        return NULL;
    return output;
}

void output_free(struct output *output)
{
    for (size_t i = 0; i < output->lane_count; i++)
        parcel_free(output->lanes[i].parcel);
    partitioner_free(&output->partitioner);
    if (output->combiner != NULL)
        operator_free(output->combiner);
}

struct receiver *output_receiver(struct output *output)
{
    return output->combiner != NULL ? &output->combiner->inputs[0].receiver : &output->receiver;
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

static void release_combined(struct output *output)
{
    if (output->combiner != NULL)
        OPERATOR_CALL(output->combiner, finish, output->combiner);
}

void output_flush(struct output *output, bool idle)
{
    if (idle)
        release_combined(output);
    else if (output->combiner != NULL && output_has_credit(output))
        OPERATOR_CALL(output->combiner, flush, output->combiner);
    for (size_t i = 0; i < output->lane_count; i++)
        if (has_credit(&output->lanes[i]))
            flush_lane(output, &output->lanes[i]);
    send_sealed(output);
}

void output_broadcast(struct output *output, enum parcel_kind kind, uint64_t value)
{
    release_combined(output);

    /* It has dropped records if the task is over, and the event would hide that. */
    if (task_is_over(output->task))
        return;
    for (size_t i = 0; i < output->lane_count; i++) {
        struct parcel *event = parcel_new(output->lanes[i].channel, kind);

        flush_lane(output, &output->lanes[i]);
        event->head.value = value;
        DL_APPEND(output->sealed, event);
    }
    send_sealed(output);
}
