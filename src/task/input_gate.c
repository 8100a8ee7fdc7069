#include "task/input_gate.h"

#include <sys/param.h>
#include <utlist.h>

#include "base/clock.h"
#include "record/wire.h"
#include "task/weighing.h"

enum {
    /* All channels together hold about this much work, which is what a barrier waits behind. */
    DRAIN_TARGET_NS = 10 * NS_PER_MS,

    /* Slow records get more, so that a producer can keep several consumers busy. */
    DRAIN_MOST_NS = 250 * NS_PER_MS,

    /* A pace that was measured on a few records may owe much to empty channels downstream. */
    WINDOW_GROWTH = 4,
    WINDOW_STEP = 128,

    WINDOW_MOST = 4 << 20,
    GATE_BYTES_MOST = 8 << 20,
};

struct lane {
    struct channel *channel;
    struct op_input *input;
    struct parcel *held; /* what has come behind its barrier */
    int64_t watermark;
    bool idle;
    uint64_t probed; /* the round of its last probe; past all of them once it has ended */
    uint64_t consumed;
    uint64_t granted_at; /* what it had consumed at its last credit */
    uint64_t window;
    bool blocked;
    bool jammed;
};

struct input_gate {
    struct task *task;
    struct lane *lanes;
    size_t lane_count;
    uint64_t windows, windows_most; /* of all lanes together */
    size_t blocked_count;
    size_t ended_count;
    size_t jammed_count;
    uint64_t checkpoint; /* the one whose barriers count */
    bool at_least_once;
    int64_t watermark;
    bool idle;
    uint64_t probed; /* the last round that all lanes have delivered */
    bool active[2];  /* what the probes of the next two rounds have said */

    struct parcel *queue; /* of all lanes, in the order of arrival */

    /* The parcel that is being processed, and how far. */
    struct parcel *in_hand;
    size_t records_done;
    size_t marks_done;
    skink_bytes encoded;
    int64_t begun_ns;

    double recent_cost, recent_ns;
    struct buffer decoded;
    struct arena lists;
};

struct input_gate *input_gate_new(struct task *task)
{
    struct input_gate *gate = ARENA_NEW(&task->arena, struct input_gate, 1);

    *gate = (struct input_gate){.task = task,
                                .lanes = ARENA_NEW(&task->arena, struct lane, task->input_count),
                                .lane_count = task->input_count,
                                .windows = task->input_count * CHANNEL_FIRST_WINDOW,
                                .windows_most = MIN(task_buffer_allowance(task), GATE_BYTES_MOST),
                                .watermark = INT64_MIN};
    for (size_t i = 0; i < gate->lane_count; i++) {
        struct op_input *input = &task->operators[0]->inputs[task->inputs[i]->edge->to_input];

        gate->lanes[i] = (struct lane){task->inputs[i], input, .watermark = INT64_MIN,
                                       .window = CHANNEL_FIRST_WINDOW};
    }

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
    buffer_free(&gate->decoded);
    arena_free(&gate->lists);
}

size_t input_gate_memory(const struct input_gate *gate)
{
    return gate->windows;
}

void input_gate_add(struct input_gate *gate, struct parcel *parcels)
{
    DL_CONCAT(gate->queue, parcels);
}

static uint64_t choose_window(const struct input_gate *gate, const struct lane *lane)
{
    double pace = gate->recent_cost / (gate->recent_ns + 1) / (double)gate->lane_count;
    double least = MIN(pace * DRAIN_MOST_NS + 1, CHANNEL_NARROW_WINDOW);
    uint64_t share = gate->windows_most / gate->lane_count + 1;
    uint64_t most = MIN(lane->window * WINDOW_GROWTH + WINDOW_STEP, WINDOW_MOST);

    return (uint64_t)MIN(MAX(least, pace * DRAIN_TARGET_NS), (double)MIN(share, most));
}

/* A producer that a restore has left behind the operator's watermark cannot tell what is late. */
static bool welcomes_partials(const struct lane *lane)
{
    const struct op *op = lane->input->op;

    return op->partials.type != NULL && lane->watermark >= op->watermark;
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
    gate->task->meter.bytes_in += cost;
    gate->task->meter.remote_bytes_in += lane->channel->producer == NULL ? cost : 0;
    lane->consumed += cost;
    if (lane->consumed - lane->granted_at < lane->window / 2)
        return;
    gate->windows -= lane->window;
    lane->window = choose_window(gate, lane);
    gate->windows += lane->window;
    lane->granted_at = lane->consumed;
    credit = parcel_new(lane->channel, PARCEL_CREDIT);
    credit->head.cost = lane->window;
    credit->head.partials = welcomes_partials(lane);
    credit->head.value = lane->consumed + lane->window;
    channel_send(credit);
}

/*
 * The watermark is the lowest of the lanes that count. One that has come back from idleness counts
 * once it has caught up. With all lanes idle, nothing is to wait for up to the highest of them. A
 * lane that has finished never counts, or it would end time for an idle one.
 */
static void combine_watermarks(struct input_gate *gate)
{
    int64_t lowest = INT64_MAX, highest_idle = INT64_MIN, ms;
    bool any_active = false, any_idle = false;

    for (const struct lane *lane = gate->lanes; lane < gate->lanes + gate->lane_count; lane++) {
        if (lane->watermark == INT64_MAX)
            continue;
        any_idle |= lane->idle;
        any_active |= !lane->idle;
        if (lane->idle && lane->watermark > highest_idle)
            highest_idle = lane->watermark;
        if (!lane->idle && lane->watermark >= gate->watermark && lane->watermark < lowest)
            lowest = lane->watermark;
    }
    ms = any_active ? (lowest < INT64_MAX ? lowest : INT64_MIN)
         : any_idle ? highest_idle
                    : INT64_MAX;
    if (ms <= gate->watermark && gate->idle == (any_idle && !any_active))
        return;
    gate->idle = any_idle && !any_active;
    gate->watermark = ms > gate->watermark ? ms : gate->watermark;
    gate->lanes->input->receiver.watermark(&gate->lanes->input->receiver, gate->watermark,
                                           gate->idle);
}

static void take_mark(struct input_gate *gate, struct lane *lane, const parcel_mark *mark)
{
    bool matters = lane->watermark <= gate->watermark || lane->idle || mark->idle ||
                   mark->watermark == INT64_MAX;

    lane->watermark = mark->watermark;
    lane->idle = mark->idle;
    if (matters)
        combine_watermarks(gate);
}

static void deliver(struct input_gate *gate, const struct parcel *parcel, size_t count)
{
    struct op_input *own = gate->lanes[parcel->channel->lane].input;
    struct op_input *input = parcel->head.partials ? &own->op->partials : own;
    struct lasting bytes = {parcel->bytes.data, parcel->bytes.size, &gate->task->constants};
    struct batch batch = {NULL, gate->task->no_timestamps, count, &bytes};
    struct error error;

    if (input->type == NULL) {
        error_set(&error, ERROR_CORRUPT, "partials came for an operator that takes none");
        task_fail(gate->task, &error);
        return;
    }
    if (parcel->head.timed)
        batch.timestamps = parcel->timestamps + gate->records_done;
    if (parcel->records != NULL) {
        batch.records = parcel->records + gate->records_done * input->type->value_size;
        prefetch_all(batch.records + count * input->type->value_size,
                     MIN(count, parcel->head.count - gate->records_done - count) *
                         input->type->value_size,
                     false);
    } else {
        batch.records = (char *)buffer_reserve(&gate->decoded, count * input->type->value_size);
        arena_reset(&gate->lists);
        if (wire_decode(input->type, &gate->encoded, &gate->lists, gate->decoded.data, count,
                        &error) != 0) {
            task_fail(gate->task, &error);
            return;
        }
    }
    gate->task->meter.records_in += count;
    input->receiver.take(&input->receiver, &batch);
    gate->records_done += count;
}

static void deliver_a_step(struct input_gate *gate, const struct parcel *parcel, size_t available)
{
    size_t count = available < gate->task->stride ? available : gate->task->stride;

    deliver(gate, parcel, count);
    task_adjust_stride(gate->task, count);
}

static void begin_records(struct input_gate *gate, struct parcel *parcel)
{
    gate->in_hand = parcel;
    gate->records_done = gate->marks_done = 0;
    if (parcel->records == NULL)
        gate->encoded = bytes_of(parcel->bytes.data + parcel->encoded_at,
                                 parcel->bytes.size - parcel->encoded_at);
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
        take_mark(gate, lane, &marks.items[gate->marks_done++]);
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

void input_gate_expect(struct input_gate *gate, const checkpoint_trigger *trigger)
{
    gate->checkpoint = trigger->checkpoint;
    gate->at_least_once = trigger->at_least_once;
    unblock_all(gate);
}

static enum gate_event take_barrier(struct input_gate *gate, struct lane *lane, uint64_t checkpoint)
{
    if (checkpoint != gate->checkpoint)
        return GATE_WORKED;
    if (gate->blocked_count == 0)
        meter_note_barrier(&gate->task->meter);
    lane->blocked = true;
    if (++gate->blocked_count < gate->lane_count)
        return GATE_WORKED;
    unblock_all(gate);
    return GATE_ALIGNED;
}

/* A probe does not block its lane, which may so be one round ahead of the others. */
static void join_probes(struct input_gate *gate)
{
    uint64_t round = UINT64_MAX;

    for (size_t i = 0; i < gate->lane_count; i++)
        if (gate->lanes[i].probed < round)
            round = gate->lanes[i].probed;
    if (round == gate->probed || round == UINT64_MAX)
        return;
    gate->probed = round;
    gate->task->probe = (struct probe){round, gate->active[round % 2]};
    gate->active[round % 2] = false;
}

static enum gate_event take_event(struct input_gate *gate, struct lane *lane,
                                  const parcel_head *head)
{
    if (head->kind == PARCEL_BARRIER)
        return take_barrier(gate, lane, head->value);
    if (head->kind == PARCEL_PROBE && head->value / 2 == lane->probed) {
        gate->jammed_count -= lane->jammed;
        lane->jammed = head->value % 2;
        gate->jammed_count += lane->jammed;
        gate->task->jam.is_on = gate->jammed_count > 0;
    } else if (head->kind == PARCEL_PROBE) {
        lane->probed = head->value / 2;
        gate->active[lane->probed % 2] |= head->value % 2;
    } else {
        lane->probed = UINT64_MAX;
        gate->ended_count++;
    }
    if (gate->task->vertex->loop != 0)
        join_probes(gate);
    return gate->ended_count == gate->lane_count ? GATE_ENDED : GATE_WORKED;
}

/* Even at least once, an end must not overtake a barrier: a restart would bring records after it.
 */
static bool must_wait(const struct input_gate *gate, const struct lane *lane,
                      const parcel_head *head)
{
    return lane->blocked &&
           (!gate->at_least_once || head->kind != PARCEL_RECORDS || lane->held != NULL);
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
        if (must_wait(gate, lane, &head)) {
            DL_APPEND(lane->held, parcel);
        } else if (head.kind == PARCEL_RECORDS) {
            begin_records(gate, parcel);
        } else {
            parcel_free(parcel);
            return take_event(gate, lane, &head);
        }
    }
    work_on_records(gate);
    return GATE_WORKED;
}

int64_t input_gate_watermark(const struct input_gate *gate)
{
    return gate->watermark;
}

input_figures_list input_gate_measure(const struct input_gate *gate, struct arena *arena)
{
    input_figures *inputs = ARENA_NEW(arena, input_figures, gate->lane_count);
    const graph_edge **edges = ARENA_NEW(arena, const graph_edge *, gate->lane_count);
    size_t count = 0;

    for (const struct lane *lane = gate->lanes; lane < gate->lanes + gate->lane_count; lane++) {
        const graph_edge *edge = lane->channel->edge;
        input_figures figures = {edge->from_vertex, edge->to_input, lane->watermark,
                                 lane->channel->id.producer, lane->idle};
        size_t at = 0;

        while (at < count && edges[at] != edge)
            at++;
        if (at == count || input_holds_back_more(&figures, &inputs[at]))
            inputs[at] = figures;
        if (at == count)
            edges[count++] = edge;
    }
    return (input_figures_list){inputs, count};
}
