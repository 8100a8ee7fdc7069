#include "task/input_gate.h"

#include <utlist.h>

#include "base/clock.h"
#include "task/task.h"

enum {
    /* All channels together hold about this much work, which is what a barrier waits behind. */
    DRAIN_TARGET_NS = 10 * NS_PER_MS,
    STEP_TARGET_NS = NS_PER_MS,

    WINDOW_LEAST = 1 << 10,
    WINDOW_MOST = 1 << 20,
    GATE_BYTES_MOST = 8 << 20,
};

struct lane {
    struct channel *channel;
    struct parcel *held; /* what has come behind its barrier */
    int64_t watermark;
    uint64_t consumed;
    uint64_t granted_at; /* what it had consumed at its last credit */
    uint64_t window;
    bool blocked;
};

struct input_gate {
    struct task *task;
    const skink_type *type;
    struct receiver *receiver;
    struct lane *lanes;
    size_t lane_count;
    size_t blocked_count;
    size_t ended_count;
    uint64_t checkpoint; /* the one whose barriers count */
    int64_t watermark;

    struct parcel *queue; /* of all lanes, in the order of arrival */

    /* The parcel that is being processed, and how far. */
    struct parcel *in_hand;
    size_t records_done;
    size_t marks_done;
    skink_bytes encoded;
    int64_t begun_ns;

    size_t step; /* records per batch: fewer when they take long */
    double recent_cost, recent_ns;
    char *decoded;
    struct arena lists;
};

struct input_gate *input_gate_new(struct task *task, const skink_type *type,
                                  struct receiver *receiver, struct channel *const *channels,
                                  size_t count)
{
    struct input_gate *gate = ARENA_NEW(&task->arena, struct input_gate, 1);

    *gate = (struct input_gate){.task = task,
                                .type = type,
                                .receiver = receiver,
                                .lanes = ARENA_NEW(&task->arena, struct lane, count),
                                .lane_count = count,
                                .watermark = INT64_MIN,
                                .step = 1,
                                .decoded = xrealloc(NULL, task->capacity, type->value_size)};
    for (size_t i = 0; i < count; i++)
        gate->lanes[i] = (struct lane){
            .channel = channels[i], .watermark = INT64_MIN, .window = CHANNEL_FIRST_WINDOW};
    return gate;
}

void input_gate_free(struct input_gate *gate)
{
    if (gate == NULL)
        return;
    for (size_t i = 0; i < gate->lane_count; i++)
        parcels_free(gate->lanes[i].held);
    parcels_free(gate->queue);
    parcel_free(gate->in_hand);
    free(gate->decoded);
    arena_free(&gate->lists);
}

void input_gate_add(struct input_gate *gate, struct parcel *parcels)
{
    DL_CONCAT(gate->queue, parcels);
}

static uint64_t choose_window(const struct input_gate *gate)
{
    double total = gate->recent_cost / (gate->recent_ns + 1) * DRAIN_TARGET_NS;
    uint64_t window =
        (uint64_t)(total < GATE_BYTES_MOST ? total : GATE_BYTES_MOST) / gate->lane_count;

    return window < WINDOW_LEAST ? WINDOW_LEAST : window > WINDOW_MOST ? WINDOW_MOST : window;
}

/*
 * Credit goes back half a window at a time, so that a waiting producer wakes to real work. One
 * that has run out has a whole window outstanding, so it never waits for credit that is not due.
 */
static void account(struct input_gate *gate, struct lane *lane, uint64_t cost)
{
    const double memory = 0.75;
    struct parcel *credit;

    gate->recent_cost = gate->recent_cost * memory + (double)cost;
    gate->recent_ns = gate->recent_ns * memory + (double)(clock_monotonic_ns() - gate->begun_ns);
    lane->consumed += cost;
    if (lane->consumed - lane->granted_at < lane->window / 2)
        return;
    lane->window = choose_window(gate);
    lane->granted_at = lane->consumed;
    credit = parcel_new(lane->channel, PARCEL_CREDIT);
    credit->head.cost = lane->window;
    credit->head.value = lane->consumed + lane->window;
    channel_send(credit);
}

static void advance_watermark(struct input_gate *gate, struct lane *lane, int64_t ms)
{
    bool was_slowest = lane->watermark == gate->watermark;

    lane->watermark = ms;
    for (size_t i = 0; was_slowest && i < gate->lane_count; i++)
        if (gate->lanes[i].watermark < ms)
            ms = gate->lanes[i].watermark;
    if (was_slowest && ms > gate->watermark) {
        gate->watermark = ms;
        gate->receiver->watermark(gate->receiver, ms);
    }
}

static void deliver(struct input_gate *gate, const struct parcel *parcel, size_t count)
{
    struct lasting bytes = {parcel->bytes.data, parcel->bytes.size, &gate->task->constants};
    struct batch batch = {gate->decoded, gate->task->no_timestamps, count, &bytes};
    struct error error;

    if (parcel->head.timed)
        batch.timestamps = parcel->timestamps + gate->records_done;
    if (parcel->records != NULL) {
        batch.records = parcel->records + gate->records_done * gate->type->value_size;
    } else {
        arena_reset(&gate->lists);
        if (record_decode_many(gate->type, &gate->encoded, &gate->lists, gate->decoded, count,
                               &error) != 0) {
            task_fail(gate->task, &error);
            return;
        }
    }
    gate->receiver->take(gate->receiver, &batch);
    gate->records_done += count;
}

static void deliver_a_step(struct input_gate *gate, const struct parcel *parcel, size_t available)
{
    size_t count = available < gate->step ? available : gate->step;
    int64_t took_ns;

    deliver(gate, parcel, count);
    took_ns = clock_monotonic_ns() - gate->task->now_ns;
    if (took_ns > 2 * (int64_t)STEP_TARGET_NS)
        gate->step = (count + 1) / 2;
    else if (took_ns < STEP_TARGET_NS && count == gate->step)
        gate->step = 2 * count < gate->task->capacity ? 2 * count : gate->task->capacity;
}

static void begin_records(struct input_gate *gate, struct parcel *parcel)
{
    gate->in_hand = parcel;
    gate->records_done = gate->marks_done = 0;
    gate->encoded = buffer_bytes(&parcel->bytes);
    gate->begun_ns = gate->task->now_ns;
}

static void work_on_records(struct input_gate *gate)
{
    struct parcel *parcel = gate->in_hand;
    struct lane *lane = &gate->lanes[parcel->channel->lane];
    const parcel_marks marks = parcel->head.marks;
    size_t until =
        gate->marks_done < marks.len ? marks.items[gate->marks_done].after : parcel->head.count;

    if (gate->records_done < until)
        deliver_a_step(gate, parcel, until - gate->records_done);
    while (gate->marks_done < marks.len &&
           marks.items[gate->marks_done].after == gate->records_done)
        advance_watermark(gate, lane, marks.items[gate->marks_done++].watermark);
    if (gate->records_done == parcel->head.count) {
        account(gate, lane, parcel->head.cost);
        parcel_free(parcel);
        gate->in_hand = NULL;
    }
}

static void unblock_all(struct input_gate *gate)
{
    for (struct lane *lane = gate->lanes; lane < gate->lanes + gate->lane_count; lane++) {
        DL_CONCAT(lane->held, gate->queue);
        gate->queue = lane->held;
        lane->held = NULL;
        lane->blocked = false;
    }
    gate->blocked_count = 0;
}

void input_gate_expect(struct input_gate *gate, uint64_t checkpoint)
{
    gate->checkpoint = checkpoint;
    unblock_all(gate);
}

static enum gate_event take_barrier(struct input_gate *gate, struct lane *lane, uint64_t checkpoint)
{
    if (checkpoint != gate->checkpoint)
        return GATE_WORKED;
    lane->blocked = true;
    if (++gate->blocked_count < gate->lane_count)
        return GATE_WORKED;
    unblock_all(gate);
    return GATE_ALIGNED;
}

enum gate_event input_gate_step(struct input_gate *gate)
{
    while (gate->in_hand == NULL) {
        struct parcel *parcel = gate->queue;
        struct lane *lane;
        parcel_head head;

        if (parcel == NULL)
            return GATE_EMPTY;
        DL_DELETE(gate->queue, parcel);
        lane = &gate->lanes[parcel->channel->lane];
        head = parcel->head;
        if (lane->blocked) {
            DL_APPEND(lane->held, parcel);
        } else if (head.kind == PARCEL_RECORDS) {
            begin_records(gate, parcel);
        } else {
            parcel_free(parcel);
            if (head.kind == PARCEL_BARRIER)
                return take_barrier(gate, lane, head.value);
            return ++gate->ended_count == gate->lane_count ? GATE_ENDED : GATE_WORKED;
        }
    }
    work_on_records(gate);
    return GATE_WORKED;
}
