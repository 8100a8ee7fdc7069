/*
 * The model's task: a source that counts, and a sink that works as the file sink does. It prepares
 * a transaction at each checkpoint and commits it on notice. On restore it commits what the
 * snapshot lists, and then aborts what older attempts have left.
 */
#include <inttypes.h>
#include <libgen.h>
#include <utlist.h>

#include "base/limits.h"
#include "tests/simulation/sim.h"

enum transaction_state { PREPARED, COMMITTED, ABORTED };

struct sim_transaction {
    uint64_t attempt;
    uint64_t checkpoint;
    int64_t from, to;
    enum transaction_state state;
    struct sim_transaction *prev, *next;
};

/* It stands for the transactions of that attempt up to that checkpoint. */
struct snapshot {
    int64_t position;
    uint64_t attempt;
    uint64_t checkpoint;
};

static struct sim_ledger *ledger_of(const struct sim_task *task)
{
    return &task->job->ledgers[task->subtask];
}

static void commit(const struct sim_task *task, struct sim_transaction *transaction)
{
    struct sim_job *job = task->job;
    struct sim_world *world = &job->sim->world;
    struct sim_ledger *ledger = ledger_of(task);

    sim_require(world, transaction->state != ABORTED,
                "job %s lost records: subtask %u had to commit a transaction that was aborted",
                job->id, task->subtask);
    sim_require(world, transaction->from == ledger->committed,
                "job %s %s records: subtask %u committed from %" PRId64 " after %" PRId64, job->id,
                transaction->from < ledger->committed ? "repeated" : "lost", task->subtask,
                transaction->from, ledger->committed);
    transaction->state = COMMITTED;
    ledger->committed = transaction->to;
    DL_DELETE(ledger->transactions, transaction);
    if (job->last_commit_ms > 0 && world->now_ms - job->last_commit_ms > job->longest_commit_gap_ms)
        job->longest_commit_gap_ms = world->now_ms - job->last_commit_ms;
    job->last_commit_ms = world->now_ms;
}

static void commit_up_to(const struct sim_task *task, uint64_t attempt, uint64_t checkpoint)
{
    struct sim_transaction *transaction, *next;

    DL_FOREACH_SAFE (ledger_of(task)->transactions, transaction, next)
        if (transaction->attempt == attempt && transaction->checkpoint <= checkpoint)
            commit(task, transaction);
}

void sim_task_commit(struct sim_task *task, uint64_t checkpoint)
{
    struct sim *sim = task->job->sim;

    sim_require(&sim->world, checkpoint <= task->job->stored.checkpoint || sim->judges_output_only,
                "job %s: a sink was told to commit checkpoint %" PRIu64 " before its pointer",
                task->job->id, checkpoint);
    commit_up_to(task, task->attempt, checkpoint);
}

static int64_t position_of(const struct sim_task *task)
{
    int64_t position = task->restored_at + task->job->sim->world.now_ms - task->started_ms;
    int64_t records = task->job->plan.records;

    return records > 0 && position > records ? records : position;
}

static void prepare(struct sim_task *task, uint64_t checkpoint)
{
    struct sim_transaction *transaction;

    if (position_of(task) == task->prepared_to)
        return;
    transaction = SIM_NEW(&task->job->sim->world, struct sim_transaction);
    *transaction = (struct sim_transaction){.attempt = task->attempt,
                                            .checkpoint = checkpoint,
                                            .from = task->prepared_to,
                                            .to = position_of(task)};
    DL_APPEND(ledger_of(task)->transactions, transaction);
    task->prepared_to = transaction->to;
}

int sim_task_snapshot(struct sim_task *task, struct fs *fs, const checkpoint_trigger *trigger,
                      operator_snapshot *snapshot, struct error *error)
{
    struct arena *arena = &task->job->sim->world.arena;
    struct snapshot *state = ARENA_NEW(arena, struct snapshot, 1);

    snapshot_file *file = ARENA_NEW(arena, snapshot_file, 1);

    prepare(task, trigger->checkpoint);
    *state = (struct snapshot){task->prepared_to, task->attempt, trigger->checkpoint};
    *snapshot = (operator_snapshot){.uid = str_of("sink"),
                                    .subtask = task->subtask,
                                    .parallelism = task->job->plan.parallelism,
                                    .size = sizeof *state,
                                    .files = {file, 1}};
    file->size = sizeof *state;
    if (task->job->plan.stateless || task->subtask % 2 == 1) {
        file->bytes = bytes_of(state, sizeof *state);
        return 0;
    }
    file->path = arena_printf(arena, "sink-%u-%" PRIu64, task->subtask, task->attempt);
    return fs_write_file(fs, arena_printf(arena, "%s/%s", trigger->folder.ptr, file->path.ptr).ptr,
                         bytes_of(state, sizeof *state), error);
}

static int read_snapshot(const struct sim_task *task, struct fs *fs, const char *path,
                         struct snapshot *state, struct error *error)
{
    struct arena *arena = &task->job->sim->world.arena;
    checkpoint_metadata *metadata = NULL;
    const snapshot_file *mine = NULL;
    struct buffer bytes = {0};
    int status = 0;

    if (fs_read_file(fs, path, MIB, &bytes, error) == 0)
        metadata = envelope_open(&checkpoint_metadata_format, buffer_bytes(&bytes), error);
    buffer_free(&bytes);
    if (metadata == NULL)
        return -1;
    for (size_t i = 0; i < metadata->operators.len; i++)
        if (metadata->operators.items[i].subtask == task->subtask)
            mine = metadata->operators.items[i].files.items;
    CHECK(mine != NULL);
    buffer_append(&bytes, mine->bytes.ptr, mine->bytes.len);
    if (mine->path.len > 0) {
        char *folder = dirname((char *)arena_str(arena, str_of(path)).ptr);

        status = fs_read_file(fs, arena_printf(arena, "%s/%s", folder, mine->path.ptr).ptr,
                              sizeof *state, &bytes, error);
    }
    if (status == 0) {
        CHECK(bytes.size == sizeof *state);
        memcpy(state, bytes.data, sizeof *state);
    }
    buffer_free(&bytes);
    free(metadata);
    return status;
}

int sim_task_restore(struct sim_task *task, struct fs *fs, const char *metadata,
                     struct error *error)
{
    struct sim_transaction *transaction;
    struct snapshot state = {0};

    if (metadata[0] != '\0' && read_snapshot(task, fs, metadata, &state, error) != 0)
        return -1;
    commit_up_to(task, state.attempt, state.checkpoint);
    DL_FOREACH (ledger_of(task)->transactions, transaction)
        if (transaction->attempt < task->attempt)
            transaction->state = ABORTED;
    task->restored_at = task->prepared_to = state.position;
    task->started_ms = task->job->last_start_ms = task->job->sim->world.now_ms;
    task->job->task_starts++;
    return 0;
}

bool sim_output_is_complete(const struct sim_job *job)
{
    for (uint32_t subtask = 0; subtask < job->plan.parallelism; subtask++)
        if (job->ledgers[subtask].committed != job->plan.records)
            return false;
    return true;
}
