#include "task/task.h"

#include <stdio.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/log.h"
#include "task/chain.h"
#include "task/checkpointing.h"
#include "task/crash.h"
#include "task/input_gate.h"
#include "task/output.h"
#include "task/task_loop.h"
#include "task/weighing.h"

enum {
    FLUSH_INTERVAL_NS = NS_PER_MS,

    /* After this long without input, a task is taken to be idle. */
    QUIET_NS = 20 * NS_PER_MS,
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

void task_want_checkpoint(struct task *task)
{
    uint64_t latest = task->trigger != NULL ? task->trigger->checkpoint : 0;

    task_tell(task, (struct task_news){.kind = TASK_WANTS_CHECKPOINT, .checkpoint = latest});
}

void task_adjust_stride(struct task *task, size_t count)
{
    int64_t took_ns = clock_monotonic_ns() - task->now_ns;

    if (took_ns > 2 * task->step_ns)
        task->stride = (count + 1) / 2;
    else if (took_ns < task->step_ns && count == task->stride)
        task->stride = 2 * count < task->capacity ? 2 * count : task->capacity;
}

void task_wait(struct task *task)
{
    if (!task_advance_snapshot(task))
        mailbox_doze(&task->mailbox, NO_DEADLINE);
}

int64_t task_wall_ms(const struct task *task)
{
    return task->test_clock_ms != NULL ? *task->test_clock_ms : clock_wall_ms();
}

static void broadcast(struct task *task, enum parcel_kind kind, uint64_t checkpoint)
{
    for (size_t i = 0; i < task->edge_count; i++)
        output_broadcast(task->edges[i].output, kind, checkpoint);
}

/* Once the task is over, links drop records: a barrier or an end after that would hide the loss. */
static void take_checkpoint(struct task *task)
{
    meter_note_aligned(&task->meter);
    task->aligning = false;
    task->halted_at = task->trigger->halts ? task->trigger->checkpoint : 0;
    for (size_t i = 0; i < task->operator_count && !task_is_over(task); i++)
        OPERATOR_CALL(task->operators[i], snapshot, task->operators[i], task->trigger->checkpoint);
    if (task_is_over(task))
        return;
    broadcast(task, PARCEL_BARRIER, task->trigger->checkpoint);
    if (task_is_over(task))
        return;
    task_snapshot(task);
    meter_note_resumed(&task->meter);
}

static void flush_outputs(struct task *task, bool idle)
{
    uint64_t before = task->meter.parcels_out;

    for (size_t i = 0; i < task->edge_count; i++)
        output_flush(task->edges[i].output, idle);
    rhythm_note_sent(&task->rhythm, task->now_ns, task->meter.parcels_out - before);
}

static void flush(struct task *task, bool idle)
{
    task_loop_turn(task);
    for (size_t i = 0; i < task->operator_count; i++)
        OPERATOR_CALL(task->operators[i], flush, task->operators[i]);
    task->flush_ns = task->now_ns + FLUSH_INTERVAL_NS;
    task->held_back = task->now_ns < task->rhythm.send_ns;
    if (task->held_back)
        task->flush_ns = MIN(task->flush_ns, task->rhythm.send_ns);
    else
        flush_outputs(task, idle);
    task_weigh(task);
}

static bool any_owes(const struct task *task)
{
    for (size_t i = 0; i < task->operator_count; i++)
        if (task->operators[i]->owes)
            return true;
    return false;
}

static bool any_stays(const struct task *task)
{
    for (size_t i = 0; i < task->operator_count; i++)
        if (task->operators[i]->stays)
            return true;
    return any_owes(task);
}

static bool any_is_full(const struct task *task)
{
    for (size_t i = 0; i < task->operator_count; i++)
        if (task->operators[i]->full)
            return true;
    return false;
}

static void wake_all_soon(struct task *task)
{
    for (size_t i = 0; i < task->operator_count; i++)
        operator_wake_at(task->operators[i], 0);
}

static void wake_operators(struct task *task)
{
    task->wake_ns = NO_DEADLINE;
    for (size_t i = 0; i < task->operator_count; i++) {
        struct op *op = task->operators[i];

        if (op->wake_ns <= task->now_ns)
            operator_wake(op);
        operator_wake_at(op, op->wake_ns);
    }
}

static void send_round_loop(struct task *task, bool flag)
{
    for (size_t i = 0; i < task->edge_count; i++)
        if (task->edges[i].edge->in_loop)
            output_broadcast(task->edges[i].output, PARCEL_PROBE, 2 * task->jam.round + flag);
}

/* A probe follows all that the records before it have caused, timers that they set included. */
static void pass_probe(struct task *task)
{
    struct probe probe = task->probe;

    for (size_t i = 0; i < task->operator_count; i++)
        operator_fire_event_timers(task->operators[i]);
    if (any_owes(task) || task_is_over(task))
        return;
    task->probe.round = 0;
    for (size_t i = 0; i < task->operator_count; i++)
        OPERATOR_CALL(task->operators[i], probe, task->operators[i], probe);
    task->jam.round = probe.round;
    send_round_loop(task, probe.active);
}

static void pass_jam(struct task *task)
{
    task->jam.was_on = task->jam.is_on;
    for (size_t i = 0; i < task->operator_count; i++)
        OPERATOR_CALL(task->operators[i], jam, task->operators[i], task->jam.was_on);
    send_round_loop(task, task->jam.was_on);
}

/* An operator that was restored as ended has finished before, and does not again. */
static void finish(struct task *task)
{
    for (size_t i = 0; i < task->operator_count && !task_is_over(task); i++) {
        struct op *op = task->operators[i];

        if (!op->ended)
            OPERATOR_CALL(op, finish, op);
        op->ended = true;
    }
    if (task_is_over(task))
        return;
    broadcast(task, PARCEL_END, 0);
    if (task_is_over(task))
        return;
    task->ended = true;
    task_tell(task, (struct task_news){.kind = TASK_ENDED});
}

static bool is_halted(const struct task *task)
{
    return !task->started || task->halted_at > task->unhalted;
}

static void take_steering(struct task *task, const struct mail *mail)
{
    task->started |= mail->start;
    task->draining |= mail->drain;
    if (mail->unhalt > task->unhalted)
        task->unhalted = mail->unhalt;
    if (mail->abandon_from != 0)
        task->abandoned_from = mail->abandon_from;
}

/* A trigger always reaches a task before the barrier that it causes. */
static void read_mail(struct task *task)
{
    struct mail mail = mailbox_take(&task->mailbox);

    take_steering(task, &mail);
    if (task->gate != NULL)
        input_gate_add(task->gate, mail.parcels);
    else
        parcels_free(mail.parcels);
    task->was_asked |= mail.sample;
    if (mail.resume)
        task->resume_ns = 0;
    if (mail.poke || mail.trigger != NULL)
        wake_all_soon(task);
    /* A halted task may be at its last commit, after which nobody asks for its metrics. */
    if ((mail.sample || (mail.commit != 0 && is_halted(task))) && !task->failed)
        task_tell_metrics(task);
    if (mail.commit != 0 && !task->failed)
        task_commit(task, mail.commit);
    if (mail.trigger != NULL) {
        free(task->trigger);
        task->trigger = mail.trigger;
        task->aligning = true;
        task->halted_at = 0;
        if (task->gate != NULL)
            input_gate_expect(task->gate, task->trigger);
        else
            take_checkpoint(task);
    }
}

static bool step_source(struct task *task)
{
    struct op *source = task->operators[0];
    bool timed = source->outputs->spent_ns != NULL;
    int64_t began_ns = timed ? clock_monotonic_ns() : 0;
    skink_status status = SKINK_END;

    if (task->input_ended || task->now_ns < task->resume_ns)
        return false;
    task->resume_ns = task->downstream_ns = 0;
    task_loop_unwatch_all(task);
    task->place = source->label;
    if (!source->ended && !task->draining)
        status = source->kind->poll(source);
    task->place = NULL;
    if (task->polled > 0)
        task_adjust_stride(task, task->polled);
    task->polled = 0;
    if (task->wakes_after_poll)
        wake_all_soon(task);
    task->wakes_after_poll = false;
    if (timed)
        task->looking_ns += clock_monotonic_ns() - began_ns - task->downstream_ns;
    if (status == SKINK_END) {
        operator_advance(source, INT64_MAX, false);
        task->input_ended = true;
        task->resume_ns = 0;
    }
    return task->resume_ns == 0;
}

static bool step_gate(struct task *task)
{
    enum gate_event event = input_gate_step(task->gate);

    if (event == GATE_ALIGNED)
        take_checkpoint(task);
    if (event == GATE_ENDED) {
        task->input_ended = true;
        wake_all_soon(task);
    }
    return event != GATE_EMPTY;
}

/* Returns whether there may be more to do at once. */
static bool step(struct task *task)
{
    if (task->now_ns >= task->wake_ns && !task->ended)
        wake_operators(task);
    if (task->jam.is_on != task->jam.was_on && !task->ended)
        pass_jam(task);
    if (task->probe.round != 0)
        pass_probe(task);
    if (task->input_ended && !task->ended && !any_stays(task))
        finish(task);
    if (!task->input_ended && any_is_full(task))
        return false;
    return task->gate != NULL ? step_gate(task) : step_source(task);
}

bool task_step_all(struct task *task)
{
    bool worked = task->mailbox.has_mail;

    if (worked)
        read_mail(task);
    while (!task_is_over(task) && (step(task) || (task->wake_ns == 0 && !task->ended)))
        worked = true;
    if (task_is_over(task))
        return false;
    task->rhythm.send_ns = 0;
    flush(task, true);
    return worked;
}

static bool has_credit(struct task *task)
{
    for (size_t i = 0; i < task->edge_count; i++)
        if (!output_has_credit(task->edges[i].output))
            return false;
    return true;
}

/*
 * Returns for how long. While records come, a snapshot keeps to its half of the time even if the
 * task has more to spare: the threads that bring those records may need this core.
 */
static int64_t sleep_until(struct task *task, int64_t until_ns, bool wants_parcels)
{
    int64_t began_ns;

    if (task->mailbox.has_mail || task_is_over(task))
        return 0;
    began_ns = clock_monotonic_ns();
    if (task->snapshot != NULL && began_ns < task->snapshot_ns && !is_halted(task) &&
        began_ns < task->worked_ns + QUIET_NS)
        until_ns = MIN(until_ns, task->snapshot_ns);
    else if (task_advance_snapshot(task))
        return 0;
    (wants_parcels ? mailbox_wait : mailbox_doze)(&task->mailbox, until_ns);
    return clock_monotonic_ns() - began_ns;
}

/* A sample from just before a long sleep holds until its end, so the sampler need not wake it. */
static int64_t sleep_sampled(struct task *task, int64_t until_ns)
{
    int64_t slept_ns;

    task_tell_metrics(task);
    task->asleep_since_ns = clock_monotonic_ns();
    slept_ns = sleep_until(task, until_ns, true);
    task->asleep_since_ns = 0;
    return slept_ns;
}

static void wait_for_work(struct task *task)
{
    int64_t until_ns = task->ended ? NO_DEADLINE : task->wake_ns, slept_ns;
    bool full = any_is_full(task), dozes = task->now_ns < task->rhythm.doze_until_ns;

    if (until_ns <= task->now_ns)
        return;
    flush(task, true);
    if (task->resume_ns != 0 && task->resume_ns < until_ns && !full)
        until_ns = task->resume_ns;
    if (task->held_back)
        until_ns = MIN(until_ns, task->rhythm.send_ns);
    if (dozes)
        until_ns = MIN(until_ns, task->rhythm.doze_until_ns);
    if (task->was_asked && !full && !task->failed && task->now_ns > task->worked_ns + QUIET_NS &&
        until_ns > task->now_ns + NS_PER_SECOND && task->snapshot == NULL)
        slept_ns = sleep_sampled(task, until_ns);
    else
        slept_ns = sleep_until(task, until_ns, !dozes);
    task->was_asked = false;
    if (task->rhythm.doze_ns > 0 && slept_ns > 0 && task->mailbox.has_mail)
        rhythm_note_woken(&task->rhythm, task->now_ns + slept_ns);
    if (!full)
        task->meter.idle_ns += slept_ns;
    if (!full && !task->aligning)
        task->looking_ns += slept_ns;
}

static void set_rhythm(struct task *task)
{
    size_t widest = 0;

    for (size_t i = 0; i < task->edge_count; i++)
        widest = MAX(widest, task->edges[i].channel_count);
    task->rhythm = rhythm_of(task->vertex->parallelism, task->input_count, widest);
}

static void run(struct task *task)
{
    set_rhythm(task);
    while (!task_is_over(task)) {
        if (atomic_load_explicit(&task->mailbox.has_mail, memory_order_relaxed))
            read_mail(task);
        if (is_halted(task)) {
            task->meter.idle_ns += sleep_until(task, NO_DEADLINE, false);
            continue;
        }
        task->now_ns = clock_monotonic_ns();
        if (task->now_ns >= task->flush_ns)
            flush(task, false);
        if (task->snapshot != NULL && task->now_ns >= task->snapshot_ns) {
            task_advance_snapshot(task);
            task->now_ns = clock_monotonic_ns();
        }
        if (!task->ended && !has_credit(task)) {
            /* Parcels of the other channels may fill up further, if credit comes soon. */
            int64_t until_ns = MAX(task->flush_ns, task->rhythm.send_ns);

            task->meter.back_pressured_ns +=
                sleep_until(task, task->held_back ? until_ns : NO_DEADLINE, false);
        } else {
            task->held_back = true;
            if (task_is_over(task) || step(task))
                task->worked_ns = task->now_ns;
            else
                wait_for_work(task);
        }
    }
    /* A commit that came just before the order to stop is still carried out. */
    read_mail(task);
}

static void *run_thread(void *arg)
{
    struct task *task = arg;
    struct crash_watch watch;
    char name[256];

    snprintf(name, sizeof name, "%.200s (%u/%u)", task->vertex->name.ptr, task->subtask + 1,
             task->vertex->parallelism);
    log_enter_task(task->host->job_id, name);
    crash_watch_begin(&watch, &task->place);
    background_init(&task->background, tell_failure, task);
    chain_build(task);
    if (!task->failed && task_is_restored(task))
        task_restore(task);
    chain_open(task);
    if (!task->failed)
        task_tell(task, (struct task_news){.kind = TASK_OPENED});
    run(task);
    task_abandon_snapshot(task);
    background_finish(&task->background);
    chain_free(task);
    task_loop_free(task);
    free(task->trigger);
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
