/*
 * Tumbling and sliding windows whose function takes all their records: apply, join and co-group.
 * State per key would cost several cache misses a record. Here records are only appended, to a log
 * for each window and key group, and sorted out by key when the window ends, one log at a time.
 * This is for the default trigger with no lateness, and gives what window.c would.
 */
#include "operators/assigner.h"
#include "operators/udf.h"
#include "record/slices.h"
#include "state/cache.h"
#include "task/weighing.h"

/*
 * A log is cut into segments, so that a snapshot writes each record once and never much in one
 * step. In the backend, a segment's key is its window's start, its key group and its number. Number
 * 0 stands for the log, and has its newest records.
 */
enum {
    LOG_KEY_BYTES = sizeof(int64_t) + sizeof(uint16_t) + sizeof(uint32_t),
    SEGMENT_RECORDS_MOST = 384
};

struct segment {
    int64_t older; /* the number of the log's other segments */
    struct slice records[OPERATOR_INPUTS_MAX];
};

/* One key's records in the log that is being fired. */
struct tally {
    uint32_t count[OPERATOR_INPUTS_MAX];
    uint32_t end[OPERATOR_INPUTS_MAX]; /* in the sorted array, so far */
};

struct logged_window {
    struct op op;
    struct assigner assigner;
    struct udf udf;
    const struct state *logs; /* of struct segment */
    size_t input_count;

    /* The batch's records, once for each of their windows, on their way to the logs. */
    struct key *keys;
    uint64_t *hashes;
    const char **waiting;
    size_t waiting_count;
    struct key_scratch key_scratch;
    struct buffer full; /* of struct key_entry *: the logs to be cut */

    struct key_table tallies;
    struct buffer made;
    struct buffer entries[OPERATOR_INPUTS_MAX]; /* of struct key_entry *, by record */
    struct buffer sorted[OPERATOR_INPUTS_MAX];
};

/* A segment belongs to the key group of its records, not to that of its own key. */
static uint16_t key_group_of_segment(const struct key_entry *entry)
{
    return (uint16_t)le64toh(entry->key[1]);
}

static void prepare(struct op *op)
{
    static const struct key_selector log_key = {KEY_TEXT, skink_type_of(skink_bytes), 0, NULL};
    struct logged_window *self = (struct logged_window *)op;
    struct arena *types = &op->backend.types;
    skink_field fields[] = {{.name = "older", .type = skink_type_of(int64_t)},
                            {.name = "records"},
                            {.name = "second_records"}};
    enum key_form form = op->inputs[0].key.form;

    if (!assigner_prepare(&self->assigner, op) || !udf_prepare(&self->udf, op, &op->spec->function))
        return;
    self->input_count = op->spec->inputs.len;
    for (size_t i = 0; i < self->input_count; i++)
        fields[1 + i].type = type_list_of(op->inputs[i].type, types);
    op->state_key = &log_key;
    op->backend.key_group_of = key_group_of_segment;
    self->logs = backend_declare(&op->backend, "logs", SCOPE_KEY,
                                 type_record_of("log", fields, COUNT_OF(fields), 0, types));
    self->keys = ARENA_NEW(types, struct key, op->task->capacity);
    self->hashes = ARENA_NEW(types, uint64_t, op->task->capacity);
    self->waiting = ARENA_NEW(types, const char *, op->task->capacity);
    key_table_init(&self->tallies, form, key_table_payload_offset(form) + sizeof(struct tally), 1);
}

static int64_t start_of(const struct key_entry *log)
{
    return (int64_t)le64toh(log->key[0]);
}

static struct key key_of_segment(int64_t start, uint32_t key_group, int64_t number)
{
    return (struct key){htole64((uint64_t)start), htole64(key_group | (uint64_t)number << 16 |
                                                          (uint64_t)LOG_KEY_BYTES << 56)};
}

static struct segment *edit_segment(struct logged_window *self, struct key_entry *entry)
{
    entry->key_group = key_group_of_segment(entry);
    return state_edit(self->logs, entry);
}

static struct key_entry *select_segment(struct logged_window *self, struct key key)
{
    self->op.backend.keys[0] = key;
    backend_select_keys(&self->op.backend, 1);
    return self->op.backend.entries[0];
}

static void move_records(struct logged_window *self, struct slice *to, struct slice *from)
{
    for (size_t i = 0; i < self->input_count; i++)
        owned_move_items(&self->op.backend.pool, &to[i], &from[i],
                         self->op.inputs[i].type->value_size);
}

/* A cache has to hold the newest segment of every open log, so there they may have to be short. */
static size_t segment_records(const struct logged_window *self, const struct op_input *input)
{
    const struct backend *backend = &self->op.backend;
    const window_spec *spec = &self->assigner.spec;
    size_t logs, size, fitting;

    if (backend->cache == NULL || self->waiting_count == 0)
        return SEGMENT_RECORDS_MOST;
    logs =
        (backend->groups.end - backend->groups.first) * (size_t)(spec->size_ms / spec->step_ms + 1);
    size = input->type->value_size + slices_size(input->type, self->waiting[0]);
    fitting = backend->cache->limit / 4 / self->input_count / logs / size;
    return fitting < SEGMENT_RECORDS_MOST ? fitting + 1 : SEGMENT_RECORDS_MOST;
}

static void cut(struct logged_window *self, struct key_entry *log)
{
    struct segment *newest = state_value(self->logs, log);
    const struct key key = key_of_segment(start_of(log), log->key_group, ++newest->older);

    move_records(self, edit_segment(self, select_segment(self, key))->records, newest->records);
}

static void await_end(struct logged_window *self, struct key_entry *log)
{
    operator_add_timer(&self->op, self->assigner.spec.clock,
                       start_of(log) + self->assigner.spec.size_ms - 1,
                       (struct timer_item){log, 0});
}

static void requeue(struct op *op, struct key_entry *segment)
{
    if ((uint32_t)(le64toh(segment->key[1]) >> 16) == 0)
        await_end((struct logged_window *)op, segment);
}

static void open_logs(struct op *op)
{
    udfs_visit_keys(op, requeue);
    udfs_open(op);
}

static void append_waiting(struct logged_window *self, const struct op_input *input)
{
    struct backend *backend = &self->op.backend;
    const size_t most = segment_records(self, input);

    backend_select_keys(backend, self->waiting_count);
    for (size_t i = 0; i < self->waiting_count; i++) {
        struct key_entry *log = backend->entries[i];
        struct slice *records =
            &((struct segment *)state_value(self->logs, log))->records[input->index];

        if (UNLIKELY(!state_is_present(self->logs, log))) {
            edit_segment(self, log);
            await_end(self, log);
        }
        owned_append(&backend->pool, records, input->type, self->waiting[i]);
        if (UNLIKELY(records->count >= most))
            BUFFER_PUSH(&self->full, struct key_entry *, log);
    }
    for (size_t i = 0; i < BUFFER_COUNT(&self->full, struct key_entry *); i++) {
        struct key_entry *log = BUFFER_ITEMS(&self->full, struct key_entry *)[i];

        if (((struct segment *)state_value(self->logs, log))->records[input->index].count > 0)
            cut(self, log);
    }
    self->full.size = 0;
    self->waiting_count = 0;
}

static void process_piece(struct op *op, const struct op_input *input, const struct batch *batch)
{
    struct logged_window *self = (struct logged_window *)op;
    struct assigner *assigner = &self->assigner;
    const int64_t size_ms = assigner->spec.size_ms, step_ms = assigner->spec.step_ms;
    const uint32_t key_groups = op->task->host->graph->key_groups;
    int64_t time;

    assigner->now_ms = task_wall_ms(op->task);
    keys_extract(&input->key, batch->records, input->type->value_size, batch->count, self->keys,
                 &self->key_scratch);
    keys_hash(input->key.form, self->keys, batch->count, self->hashes);
    for (size_t i = 0; i < batch->count && assigner_time(assigner, batch->timestamps[i], &time);
         i++) {
        const char *record = batch->records + i * input->type->value_size;
        uint32_t key_group = key_group_of(self->hashes[i], key_groups);
        int64_t latest = assigner_latest_start(assigner, time), start = latest;

        for (; start + size_ms > time && !assigner_is_late(assigner, start + size_ms);
             start -= step_ms) {
            op->backend.keys[self->waiting_count] = key_of_segment(start, key_group, 0);
            self->waiting[self->waiting_count++] = record;
            if (self->waiting_count == op->task->capacity)
                append_waiting(self, input);
        }
        if (start == latest)
            assigner_skip(assigner, input->index, record, time);
    }
    append_waiting(self, input);
}

static void process(struct op *op, const struct op_input *input, const struct batch *batch)
{
    udfs_process(op, input, batch, process_piece);
}

/* ---- Firing: a counting sort by key, which keeps the order within each ---- */

static struct tally *tally_of(const struct logged_window *self, struct key_entry *entry)
{
    return (struct tally *)((char *)entry + key_table_payload_offset(self->tallies.form));
}

static void count_keys(struct logged_window *self, const struct op_input *input,
                       const struct slice *records)
{
    struct key_entry **entries = (void *)buffer_reserve(
        &self->entries[input->index], records->count * sizeof(struct key_entry *));
    size_t size = input->type->value_size, most = self->op.task->capacity;

    for (size_t done = 0; done < records->count; done += most) {
        size_t count = records->count - done < most ? records->count - done : most;

        keys_extract(&input->key, records->items + done * size, size, count, self->keys,
                     &self->key_scratch);
        key_table_find(&self->tallies, self->keys, count, self->hashes, entries + done,
                       &self->made);
        self->made.size = 0;
        for (size_t i = done; i < done + count; i++)
            tally_of(self, entries[i])->count[input->index]++;
    }
}

static void sort_records(struct logged_window *self, const struct op_input *input,
                         const struct slice *records)
{
    struct key_entry **entries = BUFFER_ITEMS(&self->entries[input->index], struct key_entry *);
    size_t size = input->type->value_size;
    uint8_t *sorted = buffer_reserve(&self->sorted[input->index], records->count * size);
    uint32_t placed = 0;

    FOR_EACH_ENTRY (&self->tallies, entry) {
        tally_of(self, entry)->end[input->index] = placed;
        placed += tally_of(self, entry)->count[input->index];
    }
    for (size_t i = 0; i < records->count; i++)
        value_copy(sorted + tally_of(self, entries[i])->end[input->index]++ * size,
                   records->items + i * size, size);
}

static skink_group group_of(const struct logged_window *self, const struct tally *tally,
                            size_t input)
{
    if (input == self->input_count)
        return (skink_group){0};
    return (skink_group){self->sorted[input].data + (tally->end[input] - tally->count[input]) *
                                                        self->op.inputs[input].type->value_size,
                         tally->count[input]};
}

struct log_name {
    int64_t start;
    uint32_t key_group;
};

static int64_t take_segment(struct logged_window *self, struct log_name log, int64_t number,
                            struct slice *records)
{
    struct key_entry *entry =
        select_segment(self, key_of_segment(log.start, log.key_group, number));
    struct segment *segment = edit_segment(self, entry);
    int64_t older = segment->older;

    move_records(self, records, segment->records);
    backend_clear(&self->op.backend, self->logs, entry);
    backend_release(&self->op.backend);
    return older;
}

/* Takes a log's records out of the backend's entries. They still lie in its pool. */
static struct segment take_log(struct logged_window *self, struct log_name log)
{
    struct segment all = {0}, newest = {0};
    int64_t older = take_segment(self, log, 0, newest.records);

    for (int64_t number = 1; number <= older && !task_is_over(self->op.task); number++) {
        take_segment(self, log, number, all.records);
        operator_weigh(&self->op);
    }
    move_records(self, all.records, newest.records);
    return all;
}

static void weigh_sorting(struct logged_window *self)
{
    self->op.buffered = key_table_memory(&self->tallies);
    for (size_t i = 0; i < self->input_count; i++)
        self->op.buffered += self->entries[i].capacity + self->sorted[i].capacity;
    operator_weigh(&self->op);
}

static void fire(struct logged_window *self, struct log_name log)
{
    const skink_window window = {log.start, log.start + self->assigner.spec.size_ms};
    struct segment all = take_log(self, log);
    const struct slice *records = all.records;
    struct udf *udf = &self->udf;

    for (size_t i = 0; i < self->input_count; i++)
        count_keys(self, &self->op.inputs[i], &records[i]);
    for (size_t i = 0; i < self->input_count; i++)
        sort_records(self, &self->op.inputs[i], &records[i]);
    weigh_sorting(self);
    FOR_EACH_ENTRY (&self->tallies, entry) {
        const struct tally *tally = tally_of(self, entry);

        if (self->op.task->failed)
            break;
        udf_focus(udf, entry, window.end_ms - 1);
        udf->window = &window;
        udf->function.fn.apply(&udf->ctx, group_of(self, tally, 0), group_of(self, tally, 1),
                               &self->op.outputs->out);
        if (number % TIMERS_AT_ONCE == 0)
            udfs_leave(&self->op);
    }
    owned_clear(&self->op.backend.pool, self->logs->type, &all);
    udfs_leave(&self->op);
    key_table_clear(&self->tallies);
}

static void on_timers(struct op *op, skink_clock clock, const struct due_timers *due)
{
    struct log_name logs[TIMERS_AT_ONCE];

    /* The entries do not outlast the first firing. */
    (void)clock;
    for (size_t i = 0; i < due->count; i++)
        logs[i] = (struct log_name){start_of(due->items[i].entry), due->items[i].entry->key_group};
    for (size_t i = 0; i < due->count && !task_is_over(op->task); i++)
        fire((struct logged_window *)op, logs[i]);
}

static void close_logs(struct op *op)
{
    struct logged_window *self = (struct logged_window *)op;

    udfs_close(op);
    key_table_free(&self->tallies);
    key_scratch_free(&self->key_scratch);
    buffer_free(&self->made);
    buffer_free(&self->full);
    for (size_t i = 0; i < OPERATOR_INPUTS_MAX; i++) {
        buffer_free(&self->entries[i]);
        buffer_free(&self->sorted[i]);
    }
}

const struct op_kind logged_window_kind = {.name = "logged-window",
                                           .size = sizeof(struct logged_window),
                                           .prepare = prepare,
                                           .open = open_logs,
                                           .process = process,
                                           .on_timers = on_timers,
                                           .finish = udfs_finish,
                                           .snapshot = udfs_snapshot,
                                           .commit = udfs_commit,
                                           .close = close_logs};
