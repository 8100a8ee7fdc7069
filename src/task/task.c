#include "task/task.h"

#include "base/clock.h"
#include "task/checkpointing.h"
#include "task/crash.h"
#include "task/input_gate.h"
#include "task/output.h"

enum {
    FLUSH_INTERVAL_NS = NS_PER_MS,
    BATCH_BYTES_MOST = 256 << 10, /* large records make shorter batches */
};

void task_tell(struct task *task, struct task_news news)
{
    news.task = task;
    loop_post(task->host->loop, task->hear, xmemdup(&news, sizeof news));
}

static void tell_failure(void *task, const struct error *error)
{
    task_tell(task, (struct task_news){.kind = TASK_FAILED, .error = *error});
}

void task_fail(struct task *task, const struct error *error)
{
    if (!task->failed)
        tell_failure(task, error);
    task->failed = true;
}

void task_fail_on_size(struct task *task, size_t size)
{
    struct error error;

    error_set(&error, ERROR_LIMIT, "%s: a record has %zu bytes, and the limit is %zu MiB",
              task->place != NULL ? task->place : task->vertex->name.ptr, size,
              LIMIT_RECORD_BYTES / MIB);
    task_fail(task, &error);
}

void task_wait(struct task *task)
{
    mailbox_wait(&task->mailbox, NO_DEADLINE);
}

/* ---- Setting up ---- */

static void fit_capacity(struct task *task, const skink_type *type)
{
    while (type != NULL && task->capacity > 1 &&
           task->capacity * type->value_size > BATCH_BYTES_MOST)
        task->capacity /= 2;
}

static int make_operators(struct task *task, struct error *error)
{
    const graph_operators specs = task->vertex->operators;
    skink_bytes constants = program_constants(task->host->program);
    int64_t *no_timestamps = ARENA_NEW(&task->arena, int64_t, BATCH_RECORDS_MAX);

    for (size_t i = 0; i < BATCH_RECORDS_MAX; i++)
        no_timestamps[i] = SKINK_NO_TIMESTAMP;
    task->no_timestamps = no_timestamps;
    task->constants = (struct lasting){constants.ptr, constants.len, NULL};
    task->capacity = BATCH_RECORDS_MAX;
    task->operators = ARENA_NEW(&task->arena, struct op *, specs.len);
    for (size_t i = 0; i < specs.len; i++) {
        struct op *op = operator_new(task, &specs.items[i], error);

        if (op == NULL)
            return error_prefix(error, "operator \"%s\"", specs.items[i].name.ptr);
        task->operators[task->operator_count++] = op;
        fit_capacity(task, op->input_type);
        fit_capacity(task, op->output_type);
    }
    return 0;
}

static int wire_operators(struct task *task, struct error *error)
{
    struct op *head = task->operators[0];

    for (size_t i = 0; i < task->operator_count; i++) {
        struct op *op = task->operators[i];

        if (op->output_type != NULL)
            link_init(&op->output, task, op->output_type);
        if (op != head)
            link_add_receiver(&task->operators[op->spec->parent]->output, &op->input);
    }
    for (struct task_edge *out = task->edges; out < task->edges + task->edge_count; out++) {
        struct link *link = &task->operators[out->edge->from_operator]->output;

        out->output =
            output_new(task, out->edge, link->type, out->channels, out->channel_count, error);
        if (out->output == NULL)
            return -1;
        link_add_receiver(link, output_receiver(out->output));
    }
    if (task->input_count > 0)
        task->gate =
            input_gate_new(task, head->input_type, &head->input, task->inputs, task->input_count);
    return 0;
}

static void set_up(struct task *task)
{
    struct error error;

    if (make_operators(task, &error) != 0 || wire_operators(task, &error) != 0) {
        task_fail(task, &error);
        return;
    }
    for (size_t i = 0; i < task->operator_count; i++) {
        struct op *op = task->operators[i];

        OPERATOR_CALL(op, prepare, op);
        backend_open(&op->backend, op->key.type != NULL ? &op->key : NULL,
                     task->host->graph->key_groups, task->capacity);
    }
    if (!task->failed && task_is_restored(task))
        task_restore(task);

    /* Downstream first, so that each has somewhere to emit to. */
    for (size_t i = task->operator_count; i-- > 0;)
        OPERATOR_CALL(task->operators[i], open, task->operators[i]);

    /* Channels begin without a watermark, so restored ones are sent again. */
    for (size_t i = 0; i < task->operator_count; i++)
        link_send_watermark(&task->operators[i]->output, task->operators[i]->watermark);
    if (!task->failed)
        task_tell(task, (struct task_news){.kind = TASK_OPENED});
}

static void tear_down(struct task *task)
{
    background_finish(&task->background);
    for (size_t i = 0; i < task->operator_count; i++)
        operator_free(task->operators[i]);
    for (size_t i = 0; i < task->edge_count; i++)
        if (task->edges[i].output != NULL)
            output_free(task->edges[i].output);
    input_gate_free(task->gate);
    free(task->trigger);
    arena_free(&task->arena);
}

/* ---- Running ---- */

static void broadcast(struct task *task, enum parcel_kind kind, uint64_t checkpoint)
{
    for (size_t i = 0; i < task->edge_count; i++)
        output_broadcast(task->edges[i].output, kind, checkpoint);
}

/* Once the task is over, links drop records: a barrier or an end after that would hide the loss. */
static void take_checkpoint(struct task *task)
{
    for (size_t i = 0; i < task->operator_count && !task_is_over(task); i++)
        OPERATOR_CALL(task->operators[i], snapshot, task->operators[i], task->trigger->checkpoint);
    if (task_is_over(task))
        return;
    broadcast(task, PARCEL_BARRIER, task->trigger->checkpoint);
    task_snapshot(task);
}

static void flush(struct task *task)
{
    for (size_t i = 0; i < task->operator_count; i++)
        OPERATOR_CALL(task->operators[i], flush, task->operators[i]);
    for (size_t i = 0; i < task->edge_count; i++)
        output_flush(task->edges[i].output);
    task->flush_ns = task->now_ns + FLUSH_INTERVAL_NS;
    task->held_back = false;
}

/* An operator that was restored as ended has finished before, and does not again. */
static void end_input(struct task *task)
{
    operator_advance(task->operators[0], INT64_MAX);
    for (size_t i = 0; i < task->operator_count && !task_is_over(task); i++) {
        struct op *op = task->operators[i];

        if (!op->ended)
            OPERATOR_CALL(op, finish, op);
        op->ended = true;
    }
    if (task_is_over(task))
        return;
    broadcast(task, PARCEL_END, 0);
    task->ended = true;
    task_tell(task, (struct task_news){.kind = TASK_ENDED});
}

/* A trigger always reaches a task before the barrier that it causes. */
static void read_mail(struct task *task)
{
    struct mail mail = mailbox_take(&task->mailbox);

    task->started |= mail.start;
    if (task->gate != NULL)
        input_gate_add(task->gate, mail.parcels);
    else
        parcels_free(mail.parcels);
    if (mail.commit != 0 && !task->failed)
        task_commit(task, mail.commit);
    if (mail.trigger != NULL) {
        free(task->trigger);
        task->trigger = mail.trigger;
        if (task->gate != NULL)
            input_gate_expect(task->gate, task->trigger->checkpoint);
        else
            take_checkpoint(task);
    }
}

static bool step_source(struct task *task)
{
    struct op *source = task->operators[0];
    skink_status status = SKINK_END;

    if (task->ended || task->now_ns < task->resume_ns)
        return false;
    task->resume_ns = 0;
    task->place = source->label;
    if (!source->ended)
        status = source->kind->poll(source);
    task->place = NULL;
    if (status == SKINK_END)
        end_input(task);
    return task->resume_ns == 0;
}

static bool step_gate(struct task *task)
{
    enum gate_event event = input_gate_step(task->gate);

    if (event == GATE_ALIGNED)
        take_checkpoint(task);
    else if (event == GATE_ENDED)
        end_input(task);
    return event != GATE_EMPTY;
}

static bool has_credit(struct task *task)
{
    for (size_t i = 0; i < task->edge_count; i++)
        if (!output_has_credit(task->edges[i].output))
            return false;
    return true;
}

static void idle(struct task *task, int64_t until_ns)
{
    if (!task->mailbox.has_mail && !task_is_over(task))
        mailbox_wait(&task->mailbox, until_ns);
}

static void run(struct task *task)
{
    while (!task_is_over(task)) {
        if (atomic_load_explicit(&task->mailbox.has_mail, memory_order_relaxed)) {
            read_mail(task);
            continue;
        }
        task->now_ns = clock_monotonic_ns();
        if (!task->started) {
            idle(task, NO_DEADLINE);
            continue;
        }
        if (task->now_ns >= task->flush_ns)
            flush(task);
        if (!task->ended && !has_credit(task)) {
            /* Parcels of the other channels may fill up further, if credit comes soon. */
            idle(task, task->held_back ? task->flush_ns : NO_DEADLINE);
        } else if (task->gate != NULL ? step_gate(task) : step_source(task)) {
            task->held_back = true;
        } else {
            flush(task);
            idle(task, task->resume_ns != 0 && !task->ended ? task->resume_ns : NO_DEADLINE);
        }
    }
    /* A commit that came just before the order to stop is still carried out. */
    read_mail(task);
}

static void *run_thread(void *arg)
{
    struct task *task = arg;
    struct crash_watch watch;

    crash_watch_begin(&watch, &task->place);
    background_init(&task->background, tell_failure, task);
    set_up(task);
    run(task);
    tear_down(task);
    crash_watch_end(&watch);
    task_tell(task, (struct task_news){.kind = TASK_EXITED});
    return NULL;
}

int task_start(struct task *task, struct error *error)
{
    int failure = pthread_create(&task->thread, NULL, run_thread, task);

    if (failure != 0)
        return error_system(error, failure, "cannot start a thread for \"%s\"",
                            task->vertex->name.ptr);
    return 0;
}
