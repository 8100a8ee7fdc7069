/*
 * Runs in a window's producer, and folds each key's records into partials (partial.h), so that few
 * have to cross the exchange. It holds no state: all is released before a barrier, before a
 * watermark that may end a window, when the task runs out of input, and after HOLD_NS. Where keys
 * do not repeat enough it rests, and records pass as they are.
 */
#include "base/clock.h"
#include "base/cpu.h"
#include "operators/partial.h"
#include "operators/udf.h"
#include "task/output.h"

enum {
    HOLD_NS = 20 * NS_PER_MS,
    TABLE_BYTES_MOST = 8 << 20, /* of entries */

    /* A partial costs about as much as this many records that pass. */
    RECORDS_PER_PARTIAL_LEAST = 3,

    /* From this many keys on, how often they repeat tells how many there are. */
    SAMPLE_KEYS = 4 << 10,

    /* In records. Each trial that fails makes the next rest four times as long. */
    REST_FIRST = 64 << 10,
    REST_MOST = 64 << 20,
};

/*
 * An entry's marks count the records of its run. Its payload is the times at which a record would
 * belong to the run, and the accumulator. A slice has only `from_ms`, since its length is known.
 */
struct span {
    int64_t from_ms, to_ms; /* both included */
};

struct window_combiner {
    struct combiner base;
    struct assigner assigner;
    struct udf udf;
    struct aggregator aggregator;
    int64_t slice_ms; /* in which all records have the same windows; 0 for sessions */
    size_t span_at, accumulator_at;
    size_t keys_most;

    struct key_table table;
    struct key *keys; /* these five for one batch */
    uint64_t *scratch;
    struct key_entry **entries;
    struct key_scratch key_scratch;
    struct buffer made;

    struct link partials;
    int64_t held_since_ns;
    int64_t watermark;  /* the latest, which has been sent on unless something is held */
    int64_t release_ms; /* the watermark that may end a window of what is held */
    bool idle;
    bool was_idle; /* so the window's watermark may be ahead of ours */

    uint64_t records, partials_made; /* of this trial */
    uint64_t rest, next_rest;
};

static int64_t common_divisor(int64_t a, int64_t b)
{
    return b == 0 ? a : common_divisor(b, a % b);
}

static int64_t slice_start(const struct window_combiner *self, int64_t time)
{
    int64_t into = (time - self->assigner.spec.offset_ms) % self->slice_ms;

    return time - (into < 0 ? into + self->slice_ms : into);
}

/* ---- Sending ---- */

static void send_partials(struct receiver *receiver, const struct batch *batch)
{
    struct combiner *combiner =
        (struct combiner *)CONTAINER_OF(receiver, struct op_input, receiver)->op;

    output_send(combiner->output, batch, &combiner->op.partials);
}

/* A key's bytes stay in the table until the partials have been sent. */
static void end_run(struct window_combiner *self, struct key_entry *entry)
{
    const struct op_input *partials = &self->base.op.partials;
    const struct span *span = (const struct span *)((char *)entry + self->span_at);
    const size_t accumulator_size = self->aggregator.type->value_size;
    const int64_t gap_ms = self->slice_ms == 0 ? self->assigner.spec.size_ms : 0;
    skink_link *out = &self->partials.out;
    char *partial = (char *)out->records + out->count * partials->type->value_size;

    *(struct partial *)partial =
        (struct partial){entry->marks, gap_ms > 0 ? span->to_ms - gap_ms : 0};
    value_copy(partial + sizeof(struct partial), (char *)entry + self->accumulator_at,
               accumulator_size);
    if (self->table.form == KEY_WORD)
        *(uint64_t *)(partial + partials->key.offset) = le64toh(entry->key[0]);
    else
        *(skink_bytes *)(partial + partials->key.offset) = key_bytes(key_entry_key(entry));
    out->timestamps[out->count++] = span->from_ms + gap_ms;
    self->partials_made++;
    if (out->count == out->capacity)
        link_flush(&self->partials);
}

static void rest(struct window_combiner *self)
{
    self->rest = self->next_rest;
    self->next_rest = self->next_rest < REST_MOST ? 4 * self->next_rest : REST_MOST;
}

static void release(struct op *op)
{
    struct window_combiner *self = (struct window_combiner *)op;

    if (self->table.count > 0) {
        FOR_EACH_ENTRY (&self->table, entry)
            if (entry->marks > 0)
                end_run(self, entry);
        link_flush(&self->partials);
        key_table_clear(&self->table);
        if (self->records < RECORDS_PER_PARTIAL_LEAST * self->partials_made)
            rest(self);
        else
            self->next_rest = REST_FIRST;
        self->records = self->partials_made = 0;
    }
    output_set_watermark(self->base.output, self->watermark, self->idle);
}

static void flush(struct op *op)
{
    if (op->task->now_ns - ((struct window_combiner *)op)->held_since_ns >= HOLD_NS)
        release(op);
}

/* ---- Combining ---- */

static void begin_run(struct window_combiner *self, struct key_entry *entry, int64_t time)
{
    struct span *span = (struct span *)((char *)entry + self->span_at);
    int64_t end_ms;

    if (entry->marks > 0) {
        end_run(self, entry);
        memset((char *)entry + self->accumulator_at, 0, self->aggregator.type->value_size);
        entry->marks = 0;
    }
    if (self->slice_ms == 0) {
        end_ms = time + self->assigner.spec.size_ms;
        *span = (struct span){time - self->assigner.spec.size_ms, end_ms};
    } else {
        span->from_ms = slice_start(self, time);
        end_ms = span->from_ms + self->slice_ms;
    }
    if (end_ms - 1 < self->release_ms)
        self->release_ms = end_ms - 1;
}

/* An earlier record may be late, or just miss a session: that depends on its place in the stream.
 */
static int64_t earliest_on_time(const struct window_combiner *self)
{
    if (self->watermark < -TIME_MOST + self->slice_ms)
        return -TIME_MOST + 2 * self->slice_ms;
    if (self->watermark >= TIME_MOST - 1)
        return TIME_MOST;
    return self->slice_ms == 0 ? self->watermark + 2 : slice_start(self, self->watermark + 1);
}

/* Returns the index of the first record that is not on time. */
BATCH_LOOP size_t add_all(struct window_combiner *self, const struct batch *batch, bool sessions)
{
    const struct aggregator aggregator = self->aggregator;
    const size_t size = self->base.op.inputs[0].type->value_size, count = batch->count;
    const size_t span_at = self->span_at, accumulator_at = self->accumulator_at;
    const int64_t gap_ms = self->assigner.spec.size_ms, earliest_ms = earliest_on_time(self);
    const uint64_t slice_ms = (uint64_t)self->slice_ms;
    struct key_entry *const *entries = self->entries;
    const int64_t *timestamps = batch->timestamps;
    const char *records = batch->records;
    size_t i = 0;

    for (; i < count; i++) {
        struct key_entry *entry = entries[i];
        struct span *span = (struct span *)((char *)entry + span_at);
        const int64_t time = timestamps[i];

        if (UNLIKELY(time < earliest_ms || time >= TIME_MOST))
            break;
        if (UNLIKELY(entry->marks == 0 ||
                     (sessions ? time < span->from_ms || time > span->to_ms
                               : (uint64_t)(time - span->from_ms) >= slice_ms)))
            begin_run(self, entry, time);
        if (sessions) {
            span->from_ms = time - gap_ms < span->from_ms ? time - gap_ms : span->from_ms;
            span->to_ms = time + gap_ms > span->to_ms ? time + gap_ms : span->to_ms;
        }
        aggregator_add(&aggregator, (char *)entry + accumulator_at, entry->marks++ == 0,
                       records + i * size);
    }
    return i;
}

/* Among n records of k equally likely keys, about n * n / 2k repeat one. */
static bool has_too_many_keys(const struct window_combiner *self)
{
    const uint64_t keys = self->table.count;

    return keys >= SAMPLE_KEYS &&
           self->records * self->records / 2 / self->keys_most + keys > self->records &&
           self->records < 2 * keys;
}

/* Returns how many of the batch's records it has taken. */
static size_t combine(struct window_combiner *self, const struct op_input *input,
                      const struct batch *batch)
{
    struct op *op = &self->base.op;
    size_t taken;

    if (self->table.count == 0) {
        self->held_since_ns = op->task->now_ns;
        self->release_ms = INT64_MAX;
    }
    keys_extract(&input->key, batch->records, input->type->value_size, batch->count, self->keys,
                 &self->key_scratch);
    key_table_find(&self->table, self->keys, batch->count, self->scratch, self->entries,
                   &self->made);
    self->made.size = 0;
    taken = self->slice_ms == 0 ? add_all(self, batch, true) : add_all(self, batch, false);
    self->records += taken;
    if (taken < batch->count || self->table.count >= self->keys_most || has_too_many_keys(self))
        release(op);
    return taken;
}

/* ---- The operator ---- */

static void set_up(struct window_combiner *self)
{
    struct op *op = &self->base.op;
    const window_spec *spec = &self->assigner.spec;
    const enum key_form form = op->inputs[0].key.form;

    if (!assigner_prepare(&self->assigner, op) ||
        !aggregator_of_operator(&self->aggregator, &self->udf, op, &spec->fold))
        return;
    partials_describe(op, self->aggregator.type);
    op->partials.receiver.take = send_partials;
    link_init(&self->partials, op->task, op->partials.type);
    link_add_receiver(&self->partials, &op->partials.receiver);
    self->slice_ms =
        spec->kind == SKINK_WINDOW_SESSION ? 0 : common_divisor(spec->size_ms, spec->step_ms);
    self->span_at = key_table_payload_offset(form);
    self->accumulator_at =
        self->span_at + (self->slice_ms == 0 ? sizeof(struct span) : sizeof(int64_t));
    key_table_init(&self->table, form, self->accumulator_at + self->aggregator.type->value_size, 1);
    self->keys_most = TABLE_BYTES_MOST / self->table.entry_size;
    self->keys = ARENA_NEW(&op->task->arena, struct key, op->task->capacity);
    self->scratch = ARENA_NEW(&op->task->arena, uint64_t, op->task->capacity);
    self->entries = ARENA_NEW(&op->task->arena, struct key_entry *, op->task->capacity);
    self->next_rest = REST_FIRST;
}

/* A late record would get into a session on the back of a later one in its run. */
static bool knows_what_is_late(const struct window_combiner *self)
{
    return self->slice_ms != 0 || !self->was_idle;
}

static void process(struct op *op, const struct op_input *input, const struct batch *batch)
{
    struct window_combiner *self = (struct window_combiner *)op;
    struct batch left = *batch;

    if (self->keys_most == 0 && output_takes_partials(self->base.output))
        set_up(self);
    if (self->keys_most == 0 || self->rest > 0 || !knows_what_is_late(self)) {
        self->rest -= self->rest < batch->count ? self->rest : batch->count;
    } else {
        size_t taken = combine(self, input, batch);

        left.records += taken * input->type->value_size;
        left.timestamps += taken;
        left.count -= taken;
    }
    if (left.count > 0)
        output_send(self->base.output, &left, NULL);
}

static void watermark(struct op *op, int64_t ms, bool idle)
{
    struct window_combiner *self = (struct window_combiner *)op;

    self->watermark = ms;
    self->idle = idle;
    self->was_idle |= idle;
    if (self->table.count == 0 || idle || ms >= self->release_ms)
        release(op);
}

static void prepare(struct op *op)
{
    ((struct window_combiner *)op)->watermark = INT64_MIN;
}

static void close_combiner(struct op *op)
{
    struct window_combiner *self = (struct window_combiner *)op;

    udfs_close(op);
    key_table_free(&self->table);
    key_scratch_free(&self->key_scratch);
    buffer_free(&self->made);
    link_free(&self->partials);
}

const struct op_kind window_combiner_kind = {.name = "window combiner",
                                             .size = sizeof(struct window_combiner),
                                             .prepare = prepare,
                                             .process = process,
                                             .watermark = watermark,
                                             .flush = flush,
                                             .finish = release,
                                             .close = close_combiner};
