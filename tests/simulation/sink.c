/*
 * The model's task: a source that counts, and a sink that works as the file sink does. It prepares
 * a transaction at each checkpoint and commits it on notice. On restore it commits what the
 * snapshot lists, and then aborts what older attempts have left.
 */
#include <inttypes.h>
#include <libgen.h>
#include <utlist.h>

#include "base/limits.h"
#include "state/snapshot_file.h"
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
    uint64_t is_drained;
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

int64_t sim_task_position(const struct sim_task *task)
{
    int64_t ran_ms =
        task->is_halted || task->is_drained ? 0 : task->job->sim->world.now_ms - task->started_ms;
    int64_t position = task->restored_at + ran_ms, records = task->job->plan.records;

    return records > 0 && position > records ? records : position;
}

void sim_task_set_halted(struct sim_task *task, bool halted)
{
    task->restored_at = sim_task_position(task);
    task->started_ms = task->job->sim->world.now_ms;
    task->is_halted = halted;
}

static void prepare(struct sim_task *task, uint64_t checkpoint)
{
    struct sim_transaction *transaction;

    if (sim_task_position(task) == task->prepared_to)
        return;
    transaction = SIM_NEW(&task->job->sim->world, struct sim_transaction);
    *transaction = (struct sim_transaction){.attempt = task->attempt,
                                            .checkpoint = checkpoint,
                                            .from = task->prepared_to,
                                            .to = sim_task_position(task)};
    DL_APPEND(ledger_of(task)->transactions, transaction);
    task->prepared_to = transaction->to;
}

static int write_file(struct fs *fs, const char *folder, const snapshot_file *file,
                      const struct snapshot *state, struct error *error)
{
    char *path = snapshot_file_path(folder, file, error);
    int status = fs_write_file(fs, path, bytes_of(state, sizeof *state), error);

    free(path);
    return status;
}

/* Most checkpoints add a shared file, and the oldest falls out, whether or not they complete. */
static int extend_chain(struct sim_task *task, struct fs *fs, const checkpoint_trigger *trigger,
                        const struct snapshot *state, struct error *error)
{
    snapshot_file file = {.size = sizeof *state};

    if (trigger->checkpoint % 3 == 0)
        return 0;
    file.path = arena_printf(&task->job->sim->world.arena,
                             CHECKPOINT_SHARED_PREFIX "%" PRIu64 "-%u-%" PRIu64,
                             trigger->checkpoint, task->subtask, task->attempt);
    if (write_file(fs, trigger->folder.ptr, &file, state, error) != 0)
        return -1;
    if (task->chain_length == SIM_CHAIN_MAX)
        memmove(task->chain, task->chain + 1, --task->chain_length * sizeof file);
    task->chain[task->chain_length++] = file;
    return 0;
}

/* The first file has the state. The others are only there to be missed. */
int sim_task_snapshot(struct sim_task *task, struct fs *fs, const checkpoint_trigger *trigger,
                      operator_snapshot *snapshot, struct error *error)
{
    struct arena *arena = &task->job->sim->world.arena;
    struct snapshot *state = ARENA_NEW(arena, struct snapshot, 1);
    snapshot_file *files = ARENA_NEW(arena, snapshot_file, 1 + SIM_CHAIN_MAX);

    prepare(task, trigger->checkpoint);
    *state =
        (struct snapshot){task->prepared_to, task->attempt, trigger->checkpoint, task->is_drained};
    *snapshot = (operator_snapshot){.uid = str_of("sink"),
                                    .subtask = task->subtask,
                                    .parallelism = task->job->plan.parallelism,
                                    .size = sizeof *state,
                                    .files = {files, 1}};
    files->size = sizeof *state;
    if (task->job->plan.stateless || task->subtask % 2 == 1) {
        files->bytes = bytes_of(state, sizeof *state);
        return 0;
    }
    if (trigger->shared.len > 0 && !trigger->final) {
        if (extend_chain(task, fs, trigger, state, error) != 0)
            return -1;
        memcpy(files + 1, task->chain, task->chain_length * sizeof *files);
        snapshot->files.len += task->chain_length;
    }
    files->path = arena_printf(arena, "sink-%u-%" PRIu64, task->subtask, task->attempt);
    return write_file(fs, trigger->folder.ptr, files, state, error);
}

static int read_files(struct sim_task *task, struct fs *fs, const char *folder,
                      snapshot_files files, struct buffer *bytes, struct error *error)
{
    int status = 0;

    for (size_t i = 0; status == 0 && i < files.len; i++) {
        const snapshot_file *file = &files.items[i];
        char *path = snapshot_file_path(folder, file, error);

        buffer_append(bytes, file->bytes.ptr, file->bytes.len);
        if (file->path.len > 0)
            status = fs_read_file(fs, path, file->size, bytes, error);
        if (i > 0)
            task->chain[task->chain_length++] = (snapshot_file){
                arena_str(&task->job->sim->world.arena, file->path), .size = file->size};
        free(path);
    }
    return status;
}

static int read_snapshot(struct sim_task *task, struct fs *fs, const char *path,
                         struct snapshot *state, struct error *error)
{
    const char *folder = dirname((char *)arena_str(&task->job->sim->world.arena, str_of(path)).ptr);
    checkpoint_metadata *metadata = NULL;
    struct buffer bytes = {0};
    int status = 0;

    if (fs_read_file(fs, path, MIB, &bytes, error) == 0)
        metadata = envelope_open(&checkpoint_metadata_format, buffer_bytes(&bytes), error);
    buffer_free(&bytes);
    if (metadata == NULL)
        return -1;
    for (size_t i = 0; i < metadata->operators.len; i++)
        if (metadata->operators.items[i].subtask == task->subtask)
            status =
                read_files(task, fs, folder, metadata->operators.items[i].files, &bytes, error);
    if (status == 0) {
        CHECK(bytes.size >= sizeof *state);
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
    sim_require(&task->job->sim->world, !state.is_drained || task->is_halted,
                "job %s runs on from a snapshot of drained tasks", task->job->id);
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

bool sim_output_ends_at(const struct sim_job *job, const char *folder)
{
    struct sim *sim = job->sim;
    struct sim_disk healthy = sim->disk;
    const char *path = arena_printf(&sim->world.arena, "%s/" CHECKPOINT_METADATA_NAME, folder).ptr;

    healthy.broken_until_ms = healthy.is_fading = 0;
    for (uint32_t strand = 0; strand < job->plan.parallelism; strand++) {
        struct sim_task task = {.job = (struct sim_job *)job, .subtask = strand};
        struct snapshot state;

        if (read_snapshot(&task, &healthy.fs, path, &state, &(struct error){0}) != 0 ||
            state.position != job->ledgers[strand].committed)
            return false;
    }
    return true;
}
