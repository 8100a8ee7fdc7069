/*
 * Sequences and generators. The state is a list of the ranges that are left, and a subtask can
 * work on any number of them. At the start and after rescaling, each cuts its own from them all.
 */
#include <math.h>

#include "base/clock.h"
#include "connectors/connectors.h"
#include "graph/specs.h"
#include "operators/udf.h"

/* A short sleep would cost more than it buys, and a long one might not fit in nanoseconds. */
#define SLEEP_LEAST_NS 5e5
#define SLEEP_MOST_NS  1e12

/* Stored: next, next + step and so on, while they do not pass last. It is never empty. */
SKINK_RECORD(number_range, (int64_t, next), (int64_t, last), (uint32_t, step));
SKINK_LIST(number_ranges, number_range);

struct strand {
    number_range range;
    int64_t split;
};

struct sequence {
    struct op op;
    struct udf udf; /* of a generator */
    sequence_spec spec;
    struct state *left;
    struct buffer strands; /* of struct strand */
    size_t turn;
    int64_t *indexes;

    double credit; /* records that are due */
    int64_t credited_ns;
};

static size_t strand_count(const struct sequence *self)
{
    return BUFFER_COUNT(&self->strands, struct strand);
}

static struct strand *strand_at(const struct sequence *self, size_t index)
{
    return &BUFFER_ITEMS(&self->strands, struct strand)[index];
}

static void add_strand(struct sequence *self, number_range range)
{
    int64_t split = (int64_t)strand_count(self);

    BUFFER_PUSH(&self->strands, struct strand, range, split);
    splits_select(&self->op.task->splits, split);
}

static __int128 range_length(const number_range *range)
{
    return ((__int128)range->last - range->next) / range->step + 1;
}

/* A sequence's subtasks get equal runs of the ranges, laid end to end. */
static void take_run(struct sequence *self, number_ranges all)
{
    const struct task *task = self->op.task;
    uint32_t subtasks = task->vertex->parallelism;
    __int128 total = 0, from, until;

    for (size_t i = 0; i < all.len; i++)
        total += range_length(&all.items[i]);
    from = (total * task->subtask + subtasks - 1) / subtasks;
    until = (total * (task->subtask + 1) + subtasks - 1) / subtasks;
    for (const number_range *range = all.items; range < all.items + all.len; range++) {
        __int128 length = range_length(range), first = from > 0 ? from : 0,
                 end = until < length ? until : length;

        if (first < end)
            add_strand(self, (number_range){(int64_t)(range->next + first * range->step),
                                            (int64_t)(range->next + (end - 1) * range->step),
                                            range->step});
        from -= length;
        until -= length;
    }
}

/* Finds the numbers at the end of which none is missing. False if some have been emitted. */
static bool find_untouched(number_ranges all, number_range *untouched)
{
    size_t count = 0;

    *untouched = all.items[0];
    for (const number_range *range = all.items; range < all.items + all.len; range++) {
        if (range->last > untouched->last) {
            *untouched = *range;
            count = 0;
        }
        if (range->last == untouched->last && range->step != untouched->step)
            return false;
        if (range->last == untouched->last && range->next > untouched->next)
            untouched->next = range->next;
        count += range->last == untouched->last;
    }
    return count == untouched->step;
}

/*
 * A generator's subtasks take turns, so that its indexes rise with time at any parallelism. What
 * the slower ones had left below the fastest is dealt out as it is.
 */
static void take_turns(struct sequence *self, number_ranges all)
{
    const struct task *task = self->op.task;
    uint32_t subtasks = task->vertex->parallelism;
    number_range untouched;
    bool has_untouched = all.len > 0 && find_untouched(all, &untouched);

    for (size_t i = task->subtask; i < all.len; i += subtasks) {
        number_range range = all.items[i];

        if (has_untouched && range.last == untouched.last)
            range.last = untouched.next - 1;
        if (range.next <= range.last)
            add_strand(self, range);
    }
    if (has_untouched && task->subtask <= (__int128)untouched.last - untouched.next)
        add_strand(self, (number_range){untouched.next + task->subtask, untouched.last, subtasks});
}

static void prepare(struct op *op)
{
    struct sequence *self = (struct sequence *)op;

    self->left =
        backend_declare(&op->backend, "ranges left", SCOPE_POOLED, skink_type_of(number_ranges));
    if (OPERATOR_SETTINGS(op, sequence_spec, &self->spec) && op->spec->function.name.len > 0)
        udf_prepare(&self->udf, op, &op->spec->function);
}

static void open_sequence(struct op *op)
{
    struct sequence *self = (struct sequence *)op;
    const number_range whole = {self->spec.first, self->spec.last, 1};
    number_ranges ranges = op->restored
                               ? *(const number_ranges *)state_value(self->left, self->left->own)
                               : (number_ranges){&whole, whole.next <= whole.last};

    if (op->restored && !op->rescaled)
        for (size_t i = 0; i < ranges.len; i++)
            add_strand(self, ranges.items[i]);
    else if (op->udfs != NULL)
        take_turns(self, ranges);
    else
        take_run(self, ranges);
    self->indexes = ARENA_NEW(&op->task->arena, int64_t, op->task->capacity);
    self->credit = 1 - (double)op->task->subtask / op->task->vertex->parallelism;
    udfs_open(op);
}

/* How many records the rate allows now. After a stall it makes up for a second at most. */
static size_t take_due(struct sequence *self, size_t most)
{
    struct task *task = self->op.task;
    double per_second = self->spec.per_second / task->vertex->parallelism, sleep_ns;

    if (self->credited_ns != 0)
        self->credit += (double)(task->now_ns - self->credited_ns) / NS_PER_SECOND * per_second;
    self->credited_ns = task->now_ns;
    if (self->credit > 1 + per_second)
        self->credit = 1 + per_second;
    if (self->credit < (double)most)
        most = (size_t)self->credit;
    self->credit -= (double)most;
    sleep_ns = (1 - self->credit) / per_second * NS_PER_SECOND;
    if (sleep_ns > 0)
        task->resume_ns =
            task->now_ns + (int64_t)fmin(fmax(sleep_ns, SLEEP_LEAST_NS), SLEEP_MOST_NS);
    return most;
}

static void generate(struct op *op, const struct op_input *input, const struct batch *indexes)
{
    const skink_batch theirs = {indexes->records, indexes->timestamps, indexes->count};

    (void)input;
    op->udfs->function.fn.process(&op->udfs->ctx, &theirs, &op->outputs->out);
    link_send_in_place(op->outputs, indexes->timestamps, indexes->count);
}

static void emit(struct sequence *self, number_range range, size_t count)
{
    const struct batch batch = {(const char *)self->indexes, self->op.task->no_timestamps, count,
                                &self->op.task->constants};
    int64_t *indexes = self->indexes;

    for (size_t i = 0; i < count; i++)
        indexes[i] = range.next + (int64_t)i * range.step;
    self->op.task->polled = count;
    if (self->op.udfs != NULL)
        udfs_process(&self->op, &(struct op_input){.type = skink_type_of(int64_t)}, &batch,
                     generate);
    else
        link_send(self->op.outputs, &batch);
}

static skink_status poll_numbers(struct op *op)
{
    struct sequence *self = (struct sequence *)op;
    size_t count = op->task->stride;
    struct strand *strand;
    uint64_t after_next;

    if (strand_count(self) == 0)
        return SKINK_END;
    if (self->spec.per_second > 0 && (count = take_due(self, count)) == 0)
        return SKINK_MORE;
    strand = strand_at(self, self->turn++ % strand_count(self));
    after_next = ((uint64_t)strand->range.last - (uint64_t)strand->range.next) / strand->range.step;
    splits_select(&op->task->splits, strand->split);
    emit(self, strand->range, after_next < count ? after_next + 1 : count);
    if (after_next >= count) {
        strand->range.next += (int64_t)count * strand->range.step;
        return SKINK_MORE;
    }
    splits_close(&op->task->splits, strand->split);
    *strand = *strand_at(self, strand_count(self) - 1);
    self->strands.size -= sizeof *strand;
    return strand_count(self) > 0 ? SKINK_MORE : SKINK_END;
}

static void snapshot(struct op *op, uint64_t checkpoint)
{
    struct sequence *self = (struct sequence *)op;

    udfs_snapshot(op, checkpoint);
    backend_list_set(&op->backend, self->left, NULL, 0);
    for (size_t i = 0; i < strand_count(self); i++)
        backend_list_add(&op->backend, self->left, &strand_at(self, i)->range);
}

static void close_sequence(struct op *op)
{
    udfs_close(op);
    buffer_free(&((struct sequence *)op)->strands);
}

static double progress(const struct op *op)
{
    const struct sequence *self = (const struct sequence *)op;
    double whole = (double)range_length(&(number_range){self->spec.first, self->spec.last, 1});
    double left = 0;

    if (self->spec.last >= INT64_MAX - 1)
        return -1;
    for (size_t i = 0; i < strand_count(self); i++)
        left += (double)range_length(&strand_at(self, i)->range);
    return left > 0 ? fmax(0, 1 - left * op->task->vertex->parallelism / whole) : 1;
}

const struct op_kind sequence_kind = {.name = "sequence",
                                      .size = sizeof(struct sequence),
                                      .prepare = prepare,
                                      .open = open_sequence,
                                      .poll = poll_numbers,
                                      .finish = udfs_finish,
                                      .snapshot = snapshot,
                                      .commit = udfs_commit,
                                      .close = close_sequence,
                                      .progress = progress};
