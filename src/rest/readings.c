#include "rest/readings.h"

/* Where readings go, and whose they are. */
struct scope {
    struct buffer *readings;
    skink_str operator_name;
};

static void add(struct scope scope, const char *name, const char *help, struct reading reading)
{
    reading.name = str_of(name);
    reading.operator_name = scope.operator_name;
    reading.help = help;
    if (reading.form != READING_REAL)
        reading.real = (double)reading.integer;
    buffer_append(scope.readings, &reading, sizeof reading);
}

static void gauge(struct scope scope, const char *name, int64_t value, const char *help)
{
    add(scope, name, help, (struct reading){.integer = value});
}

static void amount(struct scope scope, const char *name, uint64_t value, const char *help)
{
    gauge(scope, name, (int64_t)value, help);
}

static void counter(struct scope scope, const char *name, uint64_t value, const char *help)
{
    add(scope, name, help, (struct reading){.is_counter = true, .integer = (int64_t)value});
}

static void rate(struct scope scope, const char *name, flow value, const char *help)
{
    add(scope, name, help,
        (struct reading){.form = READING_REAL, .real = (double)value.per_second});
}

/* Flink names a rate after its counter. */
#define METER(scope, name, value, what)                                    \
    do {                                                                   \
        counter(scope, name, (value).total, what ".");                     \
        rate(scope, name "PerSecond", value, what " in the last second."); \
    } while (0)

/* ---- Daemons ---- */

static void read_process(struct scope scope, const process_vitals *process)
{
    amount(scope, "Status.Process.Memory.Resident", process->resident_bytes,
           "Resident bytes of the daemon.");
    counter(scope, "Status.Process.CPU.Time", process->cpu_ms,
            "Milliseconds of processor time that the daemon has used.");
    amount(scope, "Status.Process.Threads.Count", process->threads, "Threads of the daemon.");
}

static void read_high_availability(struct scope scope, const cluster_view *cluster)
{
    const ha_takeover *last = cluster->takeovers.items;

    gauge(scope, "HighAvailability.isLeader", cluster->is_leader, "1 if this JobManager leads.");
    gauge(scope, "HighAvailability.hasLeader", cluster->leader.address.len > 0,
          "1 if this JobManager knows of a leader.");
    amount(scope, "HighAvailability.epoch", cluster->epoch, "The number of the leader's term.");
    if (!cluster->highly_available)
        return;
    amount(scope, "HighAvailability.numStandbys", cluster->standbys.len, "Standby JobManagers.");
    gauge(scope, "HighAvailability.zooKeeperConnected", cluster->zookeeper_connected,
          "1 if this JobManager is connected to ZooKeeper.");
    if (cluster->takeovers.len == 0)
        return;
    gauge(scope, "HighAvailability.lastTakeoverDuration", last->duration_ms,
          "Milliseconds that the last takeover took.");
    gauge(scope, "HighAvailability.lastTakeoverTimestamp", last->time,
          "When the last takeover began, in milliseconds since 1970.");
}

void read_jobmanager(const cluster_view *cluster, struct buffer *readings)
{
    const struct scope scope = {.readings = readings};
    const process_vitals process = vitals_of_machine().daemon;
    uint64_t running = 0;

    read_process(scope, &process);
    read_high_availability(scope, cluster);
    if (!cluster->is_leader)
        return;
    for (size_t i = 0; i < cluster->jobs.len; i++)
        running += !job_state_has_ended(cluster->jobs.items[i].state);
    amount(scope, "numRegisteredTaskManagers", cluster->taskmanagers.len,
           "Registered TaskManagers.");
    amount(scope, "numRunningJobs", running, "Jobs that have not ended.");
    amount(scope, "taskSlotsAvailable", cluster->free_slots, "Free slots.");
    amount(scope, "taskSlotsTotal", cluster->slots, "Slots of all TaskManagers.");
}

void read_taskmanager(const taskmanager_view *taskmanager, struct buffer *readings)
{
    const struct scope scope = {.readings = readings};
    const machine_vitals *vitals = &taskmanager->vitals;
    uint64_t resident_bytes = 0;

    amount(scope, "Status.Slots.Total", taskmanager->slots, "Slots of the TaskManager.");
    amount(scope, "Status.Slots.Available", taskmanager->free_slots, "Its free slots.");
    if (vitals->daemon.pid == 0)
        return;
    for (size_t i = 0; i < vitals->workers.len; i++)
        resident_bytes += vitals->workers.items[i].resident_bytes;
    read_process(scope, &vitals->daemon);
    amount(scope, "Status.Workers.Count", vitals->workers.len, "Its worker processes.");
    amount(scope, "Status.Workers.Memory.Resident", resident_bytes,
           "Resident bytes of its workers.");
    amount(scope, "Status.Machine.Memory.Total", vitals->physical_bytes,
           "Bytes of memory that its machine has.");
    amount(scope, "Status.Machine.Memory.Available", vitals->available_bytes,
           "Bytes of memory that its machine can still give out.");
    amount(scope, "Status.Flink.Memory.Managed.Total", vitals->managed_bytes,
           "Bytes of its managed memory.");
    amount(scope, "Status.Flink.Memory.Managed.Used", vitals->managed_used_bytes,
           "Bytes of its managed memory that jobs use.");
}

/* ---- Jobs ---- */

static int64_t time_in(const job_details *job, enum job_state state, int64_t now)
{
    return job->summary.state == state ? now - job->summary.modified_time : 0;
}

static void read_last_checkpoint(struct scope scope, const job_details *job)
{
    const checkpoint_view *view = &job->summary.checkpoints;
    const checkpoint_entries entries = job->history.entries;

    amount(scope, "lastCompletedCheckpointId", view->latest_id, "The id of the last checkpoint.");
    gauge(scope, "lastCheckpointCompletedTimestamp", view->latest_time,
          "When the last checkpoint completed, in milliseconds since 1970.");
    add(scope, "lastCheckpointExternalPath", "The folder of the last checkpoint.",
        (struct reading){.form = READING_TEXT, .text = view->latest_path});
    for (const checkpoint_entry *last = entries.items; last < entries.items + entries.len; last++) {
        if (last->id != view->latest_id)
            continue;
        gauge(scope, "lastCheckpointDuration", last->ack_time - last->trigger_time,
              "Milliseconds that the last checkpoint took.");
        amount(scope, "lastCheckpointSize", last->written_bytes,
               "Bytes that the last checkpoint wrote.");
        amount(scope, "lastCheckpointFullSize", last->state_bytes,
               "Bytes that the last checkpoint consists of.");
        amount(scope, "lastCheckpointProcessedData", last->aligned_bytes,
               "Bytes processed during the last checkpoint's alignment.");
    }
}

void read_job(const job_details *job, int64_t now, struct buffer *readings)
{
    const struct scope scope = {.readings = readings};
    const checkpoint_view *view = &job->summary.checkpoints;
    int64_t running = time_in(job, JOB_RUNNING, now),
            restarting = time_in(job, JOB_RESTARTING, now);
    int64_t failing = time_in(job, JOB_FAILING, now);

    counter(scope, "numRestarts", job->summary.restarts, "Restarts of the job or its regions.");
    gauge(scope, "uptime", running, "Milliseconds for which it has run without a break.");
    gauge(scope, "downtime", restarting + failing,
          "Milliseconds for which it has been restarting or failing.");
    gauge(scope, "createdTime", time_in(job, JOB_CREATED, now), "Milliseconds in CREATED, or 0.");
    gauge(scope, "runningTime", running, "Milliseconds in RUNNING, or 0.");
    gauge(scope, "restartingTime", restarting, "Milliseconds in RESTARTING, or 0.");
    gauge(scope, "failingTime", failing, "Milliseconds in FAILING, or 0.");
    gauge(scope, "cancellingTime", time_in(job, JOB_CANCELLING, now),
          "Milliseconds in CANCELLING, or 0.");
    counter(scope, "totalNumberOfCheckpoints", view->completed + view->failed + view->in_progress,
            "Checkpoints begun.");
    counter(scope, "numberOfCompletedCheckpoints", view->completed, "Checkpoints completed.");
    counter(scope, "numberOfFailedCheckpoints", view->failed, "Checkpoints given up.");
    amount(scope, "numberOfInProgressCheckpoints", view->in_progress, "Checkpoints under way.");
    if (view->latest_id != 0)
        read_last_checkpoint(scope, job);
    if (job->history.restored.time != 0)
        gauge(scope, "lastCheckpointRestoreTimestamp", job->history.restored.time,
              "When it was last restored, in milliseconds since 1970.");
}

/* ---- Subtasks ---- */

static void read_task(struct scope scope, const task_figures *of)
{
    flow local = {of->bytes_in.total - of->remote_bytes_in.total,
                  of->bytes_in.per_second - of->remote_bytes_in.per_second};

    METER(scope, "numRecordsIn", of->records_in, "Records from other tasks");
    METER(scope, "numRecordsOut", of->records_out, "Records to other tasks");
    METER(scope, "numBytesIn", of->bytes_in, "Bytes from other tasks");
    METER(scope, "numBytesInLocal", local, "Bytes from tasks of the same worker");
    METER(scope, "numBytesInRemote", of->remote_bytes_in, "Bytes from tasks of other workers");
    METER(scope, "numBytesOut", of->bytes_out, "Bytes to other tasks");
    METER(scope, "numBuffersOut", of->parcels_out, "Parcels to other tasks");
    rate(scope, "busyTimeMsPerSecond", of->busy_ms, "Milliseconds at work in the last second.");
    amount(scope, "idleTimeMsPerSecond", of->idle_ms.per_second,
           "Milliseconds without input in the last second.");
    amount(scope, "backPressuredTimeMsPerSecond", of->back_pressured_ms.per_second,
           "Milliseconds without credit in the last second.");
    counter(scope, "accumulateBusyTimeMs", of->busy_ms.total, "Milliseconds at work.");
    counter(scope, "accumulateIdleTimeMs", of->idle_ms.total, "Milliseconds without input.");
    counter(scope, "accumulateBackPressuredTimeMs", of->back_pressured_ms.total,
            "Milliseconds without credit.");
    add(scope, "isBackPressured", "Whether it spent most of the last second without credit.",
        (struct reading){.form = READING_BOOLEAN,
                         .integer = of->back_pressured_ms.per_second >
                                    of->busy_ms.per_second + of->idle_ms.per_second});
    gauge(scope, "checkpointStartDelayNanos", of->start_delay_ns,
          "Nanoseconds from the last checkpoint's trigger to its first barrier.");
    gauge(scope, "checkpointAlignmentTime", of->alignment_ns,
          "Nanoseconds from the last checkpoint's first barrier to its last.");
}

/* Only for a head with two inputs. */
static void read_both_inputs(struct scope scope, input_figures_list edges)
{
    const input_figures *slowest[2] = {NULL, NULL};

    for (const input_figures *edge = edges.items; edge < edges.items + edges.len; edge++) {
        const input_figures **known = &slowest[edge->input > 0];

        if (*known == NULL || input_holds_back_more(edge, *known))
            *known = edge;
    }
    if (slowest[0] == NULL || slowest[1] == NULL)
        return;
    gauge(scope, "currentInput1Watermark", slowest[0]->watermark, "The first input's watermark.");
    gauge(scope, "currentInput2Watermark", slowest[1]->watermark, "The second input's watermark.");
}

static void read_input_watermark(struct scope scope, const operator_figures *figures)
{
    gauge(scope, "currentInputWatermark", figures->input_watermark, "The last watermark received.");
}

static void read_own(const metric *own, struct buffer *readings)
{
    BUFFER_PUSH(readings, struct reading, .name = own->name, .operator_name = own->owner,
                .is_counter = own->kind == SKINKP_COUNTER,
                .form = own->is_real ? READING_REAL : READING_INTEGER, .integer = own->integer,
                .real = metric_real(own));
}

void read_subtask(const vertex_view *vertex, const subtask_view *subtask, struct buffer *readings)
{
    const struct scope task = {.readings = readings};

    for (size_t i = 0; i < subtask->operators.len && i < vertex->operators.len; i++) {
        const struct scope op = {readings, vertex->operators.items[i].name};
        const operator_figures *figures = &subtask->operators.items[i];

        if (i == 0)
            read_task(task, &subtask->attempt.figures);
        if (i == 0 && vertex->inputs.len > 0) {
            read_input_watermark(task, figures);
            read_both_inputs(op, subtask->inputs);
        }
        METER(op, "numRecordsIn", figures->records_in, "Records received");
        METER(op, "numRecordsOut", figures->records_out, "Records emitted");
        if (i > 0 || vertex->inputs.len > 0)
            read_input_watermark(op, figures);
        gauge(op, "currentOutputWatermark", figures->output_watermark,
              "The last watermark emitted.");
    }
    for (size_t i = 0; i < subtask->metrics.len; i++)
        if (!metric_is_accumulator(&subtask->metrics.items[i]))
            read_own(&subtask->metrics.items[i], readings);
}
