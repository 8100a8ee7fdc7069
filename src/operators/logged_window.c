/*
 * Tumbling and sliding windows whose function takes all their records: apply, join and co-group.
 * State per key would cost several cache misses a record. Here records are only appended, to a log
 * for each window and key group, and sorted out by key when the window ends, one log at a time.
 * This is for the default trigger with no lateness, and gives what window.c would.
 */
#include "operators/assigner.h"
#include "operators/grouping.h"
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
    SEGMENT_RECORDS_MOST = 384,
    RECENT_LOGS = 1024,
    AHEAD_BYTES = 192, /* there are too many logs for the processor to see where each goes on */
};

struct segment {
    int64_t older;                             /* the number of the log's other segments */
    struct slice records[OPERATOR_INPUTS_MAX]; /* an entry has only as many as there are inputs */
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

    /* Logs that need no lookup. One that has gone no longer has its key, so none is struck off. */
    struct key_entry *recent[RECENT_LOGS];

    struct buffer taken; /* of struct stretch: the log that is being fired */
    struct grouping grouping;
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
    grouping_init(&self->grouping, op);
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

/* A cache has to hold the newest segment of every open log, so there they may have to be short. */
static size_t segment_records(const struct logged_window *self, const struct op_input *input,
                              const void *sample)
{
    const struct backend *backend = &self->op.backend;
    const window_spec *spec = &self->assigner.spec;
    size_t logs, size, fitting;

    if (backend->cache == NULL)
        return SEGMENT_RECORDS_MOST;
    logs =
        (backend->groups.end - backend->groups.first) * (size_t)(spec->size_ms / spec->step_ms + 1);
    size = input->type->value_size + slices_size(input->type, sample);
    fitting = backend->cache->limit / 4 / self->input_count / logs / size;
    return fitting < SEGMENT_RECORDS_MOST ? fitting + 1 : SEGMENT_RECORDS_MOST;
}

static void cut(struct logged_window *self, struct key_entry *log, size_t input)
{
    struct segment *newest = state_value(self->logs, log);
    const struct key key = key_of_segment(start_of(log), log->key_group, ++newest->older);

    edit_segment(self, select_segment(self, key))->records[input] = newest->records[input];
    newest->records[input] = (struct slice){0};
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

/* An input that has filled one segment is likely to fill the next, so that gets its room at once.
 */
static void append_first(struct logged_window *self, struct key_entry *log,
                         const struct op_input *input, const void *record, size_t most)
{
    struct segment *newest = state_value(self->logs, log);
    struct slice *records = &newest->records[input->index];

    if (!state_is_present(self->logs, log)) {
        edit_segment(self, log);
        await_end(self, log);
    }
    owned_append(&self->op.backend.pool, records, input->type, record);
    if (newest->older > 0)
        owned_reserve(&self->op.backend.pool, records, input->type->value_size, most + most / 16);
}

/* What the loops need of one input, where no store to a log can change it. */
struct appender {
    struct logged_window *self;
    const struct op_input *input;
    skink_type type;
    size_t records_at, most;
};

static inline void append(const struct appender *to, struct key_entry *log, const char *record)
{
    struct slice *records = (struct slice *)((char *)log + to->records_at);

    if (UNLIKELY(records->count == 0))
        append_first(to->self, log, to->input, record, to->most);
    else
        prefetch((char *)owned_append(&to->self->op.backend.pool, records, &to->type, record) +
                 AHEAD_BYTES);
    if (UNLIKELY(records->count >= to->most))
        BUFFER_PUSH(&to->self->full, struct key_entry *, log);
}

static inline size_t recent_index(int64_t start, uint32_t key_group)
{
    return (((uint64_t)start * UINT64_C(0x9e3779b97f4a7c15) >> 40) + key_group) % RECENT_LOGS;
}

/* Only here does a log become recent or cease to be, so its records stay in their order. */
static void append_waiting(struct appender to)
{
    struct logged_window *self = to.self;
    struct backend *backend = &self->op.backend;

    backend_select_keys(backend, self->waiting_count);
    for (size_t i = 0; i < self->waiting_count; i++) {
        struct key_entry *log = backend->entries[i];

        append(&to, log, self->waiting[i]);
        self->recent[recent_index(start_of(log), key_group_of_segment(log))] = log;
    }
    for (size_t i = 0; i < BUFFER_COUNT(&self->full, struct key_entry *); i++) {
        struct key_entry *log = BUFFER_ITEMS(&self->full, struct key_entry *)[i];

        if (((struct slice *)((char *)log + to.records_at))->count > 0)
            cut(self, log, to.input->index);
    }
    self->full.size = 0;
    self->waiting_count = 0;
}

static void wait_for_log(struct appender to, struct key key, const char *record)
{
    struct logged_window *self = to.self;

    self->op.backend.keys[self->waiting_count] = key;
    self->waiting[self->waiting_count++] = record;
    if (self->waiting_count == self->op.task->capacity)
        append_waiting(to);
}

static inline void append_all(const struct appender *to, struct batch batch)
{
    struct logged_window *self = to->self;
    struct assigner assigner = self->assigner;
    const uint32_t key_groups = self->op.task->host->graph->key_groups;
    const bool is_direct = self->op.backend.cache == NULL && self->op.backend.capture == NULL;
    const int64_t size_ms = assigner.spec.size_ms;
    const uint64_t *hashes = self->hashes;
    int64_t time;

    for (size_t i = 0; i < batch.count && assigner_time(&assigner, batch.timestamps[i], &time);
         i++) {
        const char *record = batch.records + i * to->type.value_size;
        const uint32_t key_group = key_group_of(hashes[i], key_groups);
        int64_t latest = assigner_latest_start(&assigner, time), start = latest;

        for (; start + size_ms > time && !assigner_is_late(&assigner, start + size_ms);
             start -= assigner.spec.step_ms) {
            const struct key key = key_of_segment(start, key_group, 0);
            struct key_entry *log = self->recent[recent_index(start, key_group)];

            if (LIKELY(is_direct && log != NULL && log->key[0] == key.low &&
                       log->key[1] == key.high)) {
                entry_change(log);
                append(to, log, record);
            } else {
                wait_for_log(*to, key, record);
            }
        }
        if (start == latest)
            assigner_skip(&self->assigner, to->input->index, record, time);
    }
}

static void process_piece(struct op *op, const struct op_input *input, const struct batch *batch)
{
    struct logged_window *self = (struct logged_window *)op;
    const struct appender to = {self, input, *input->type,
                                self->logs->offset +
                                    offsetof(struct segment, records[input->index]),
                                segment_records(self, input, batch->records)};

    self->assigner.now_ms = task_wall_ms(op->task);
    keys_extract(&input->key, batch->records, input->type->value_size, batch->count, self->keys,
                 &self->key_scratch);
    keys_hash(input->key.form, self->keys, batch->count, self->hashes);
    append_all(&to, *batch);
    append_waiting(to);
}

static void process(struct op *op, const struct op_input *input, const struct batch *batch)
{
    udfs_process(op, input, batch, process_piece);
}

/* ---- Firing ---- */

struct log_name {
    int64_t start;
    uint32_t key_group;
};

/* Takes a segment out of the backend's entries. Its records still lie in the pool. */
static struct segment take_segment(struct logged_window *self, struct log_name log, int64_t number)
{
    struct key_entry *entry =
        select_segment(self, key_of_segment(log.start, log.key_group, number));
    struct segment *stored = edit_segment(self, entry), segment = {0};

    memcpy(&segment, stored, self->logs->type->value_size);
    memset(stored, 0, self->logs->type->value_size);
    backend_clear(&self->op.backend, self->logs, entry);
    backend_release(&self->op.backend);
    return segment;
}

static void note_taken(struct logged_window *self, struct segment segment)
{
    buffer_append(&self->taken, segment.records, sizeof(struct stretch));
}

static void take_log(struct logged_window *self, struct log_name log)
{
    const struct segment newest = take_segment(self, log, 0);

    for (int64_t number = 1; number <= newest.older && !task_is_over(self->op.task); number++) {
        note_taken(self, take_segment(self, log, number));
        operator_weigh(&self->op);
    }
    note_taken(self, newest);
}

static void drop_taken(struct logged_window *self)
{
    struct stretch *stretches = BUFFER_ITEMS(&self->taken, struct stretch);

    for (size_t s = 0; s < BUFFER_COUNT(&self->taken, struct stretch); s++)
        for (size_t i = 0; i < self->input_count; i++)
            owned_clear(&self->op.backend.pool, self->logs->type->fields[1 + i].type,
                        &stretches[s].records[i]);
    self->taken.size = 0;
}

static void fire(struct logged_window *self, struct log_name log)
{
    const skink_window window = {log.start, log.start + self->assigner.spec.size_ms};
    struct grouping *grouping = &self->grouping;
    struct udf *udf = &self->udf;

    take_log(self, log);
    grouping_sort(grouping, BUFFER_ITEMS(&self->taken, struct stretch),
                  BUFFER_COUNT(&self->taken, struct stretch));
    self->op.buffered = grouping_memory(grouping);
    operator_weigh(&self->op);
    FOR_EACH_ENTRY (&grouping->keys, entry) {
        if (self->op.task->failed)
            break;
        udf_focus(udf, entry, window.end_ms - 1);
        udf->window = &window;
        udf->function.fn.apply(&udf->ctx, grouping_group(grouping, entry, 0),
                               grouping_group(grouping, entry, 1), &self->op.outputs->out);
        if (number % TIMERS_AT_ONCE == 0)
            udfs_leave(&self->op);
    }
    drop_taken(self);
    udfs_leave(&self->op);
    key_table_clear(&grouping->keys);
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
    grouping_free(&self->grouping);
    key_scratch_free(&self->key_scratch);
    buffer_free(&self->full);
    buffer_free(&self->taken);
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
