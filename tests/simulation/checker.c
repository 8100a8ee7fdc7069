/* The rules on what is stored and printed. Those on workers and commits are in the model. */
#include <inttypes.h>
#include <utlist.h>

#include "ha/layout.h"
#include "state/snapshot_file.h"
#include "tests/simulation/sim.h"

#define JOBS    SIM_ZNODE "/" LAYOUT_JOBS
#define RESULTS SIM_ZNODE "/" LAYOUT_RESULTS

/* ---- Writes to ZooKeeper ---- */

static const char *after(skink_str path, const char *prefix)
{
    return strncmp(path.ptr, prefix, strlen(prefix)) == 0 ? path.ptr + strlen(prefix) : NULL;
}

static void *open_node(const znode_op *op, const struct envelope_format *format)
{
    struct error error;
    void *value = envelope_open(format, op->data, &error);

    CHECK(value != NULL);
    return value;
}

static void check_added(struct sim_job *job, const znode_op *op)
{
    struct arena *arena = &job->sim->world.arena;
    ha_job_record *record = open_node(op, &layout_job);

    sim_require(&job->sim->world, !job->stored.added, "job %s was added twice", job->id);
    job->stored.added = true;
    job->stored.graph = arena_str(arena, record->graph.path).ptr;
    job->stored.program = arena_str(arena, record->program.path).ptr;
    free(record);
}

static void check_attempts(struct sim_job *job, ha_attempts attempts, ha_parallelisms parallelisms)
{
    struct sim_world *world = &job->sim->world;
    ha_attempts before = job->stored.attempts;
    uint32_t *kept = ARENA_NEW(&world->arena, uint32_t, attempts.len), highest = 0;
    uint32_t parallelism = parallelisms.len > 0 ? parallelisms.items[0] : job->plan.parallelism;
    bool is_rescaled = parallelism != job->stored.parallelism;

    for (size_t r = 0; r < before.len; r++)
        highest = before.items[r] > highest ? before.items[r] : highest;
    for (size_t r = 0; r < attempts.len; r++) {
        kept[r] = attempts.items[r];
        sim_require(world, kept[r] >= (is_rescaled ? highest : before.items[r]),
                    "job %s: a stored attempt went back", job->id);
    }
    job->stored.attempts = (ha_attempts){kept, attempts.len};
    job->stored.parallelism = parallelism;
}

static checkpoint_metadata *open_metadata(struct sim *sim, const char *path)
{
    const struct sim_file *file = sim_disk_find(&sim->disk, path);

    return file != NULL ? envelope_open(&checkpoint_metadata_format,
                                        bytes_of(file->bytes, file->size), &(struct error){0})
                        : NULL;
}

static void add_files(struct sim *sim, const char *folder, struct buffer *paths)
{
    skink_str own = arena_printf(&sim->world.arena, "%s/" CHECKPOINT_METADATA_NAME, folder);
    checkpoint_metadata *metadata = open_metadata(sim, own.ptr);

    buffer_append(paths, &own, sizeof own);
    for (size_t i = 0; metadata != NULL && i < metadata->operators.len; i++) {
        snapshot_files files = metadata->operators.items[i].files;

        for (size_t f = 0; f < files.len && files.items[f].path.len > 0; f++) {
            char *path = snapshot_file_path(folder, &files.items[f], &(struct error){0});
            skink_str kept = arena_str(&sim->world.arena, str_of(path));

            buffer_append(paths, &kept, sizeof kept);
            free(path);
        }
    }
    free(metadata);
}

static str_list files_of_all(struct sim *sim, ha_checkpoints checkpoints)
{
    struct buffer paths = {0};
    str_list list;

    for (size_t i = 0; i < checkpoints.len; i++)
        add_files(sim, checkpoints.items[i].path.ptr, &paths);
    list = (str_list){arena_copy(&sim->world.arena, paths.data, paths.size),
                      BUFFER_COUNT(&paths, skink_str)};
    buffer_free(&paths);
    return list;
}

str_list sim_files_of(struct sim *sim, const char *folder)
{
    return files_of_all(sim, (ha_checkpoints){&(ha_checkpoint){.path = str_of(folder)}, 1});
}

static void check_pointers(struct sim_job *job, ha_checkpoints pointers)
{
    struct sim *sim = job->sim;
    ha_checkpoint pointer = pointers.items[pointers.len - 1];
    checkpoint_metadata *metadata;

    sim_require(&sim->world, pointer.id > job->stored.checkpoint,
                "job %s: its checkpoint pointer went back", job->id);
    sim_require(&sim->world, job->stored.stop_point == NULL,
                "job %s took a checkpoint after its stop point", job->id);
    job->stored.checkpoint = pointer.id;
    job->stored.metadata =
        arena_printf(&sim->world.arena, "%s/" CHECKPOINT_METADATA_NAME, pointer.path.ptr).ptr;
    job->stored.needed = files_of_all(sim, pointers);
    if (pointer.stop_id.len > 0)
        job->stored.stop_point = arena_str(&sim->world.arena, pointer.path).ptr;
    metadata = open_metadata(sim, job->stored.metadata);
    sim_require(&sim->world,
                metadata != NULL && metadata->id == pointer.id &&
                    metadata->operators.len == job->plan.parallelism,
                "job %s: \"%s\" is not a whole checkpoint", job->id, job->stored.metadata);
    free(metadata);
}

static void check_part(struct sim_job *job, const char *name, const znode_op *op)
{
    enum job_part part = 0;
    stored_part *value;

    while (strcmp(name, layout_parts[part].name) != 0)
        part++;
    value = open_node(op, &layout_parts[part].format);
    sim_require(&job->sim->world, !job->stored.ended, "job %s went on after its end", job->id);
    if (part == PART_ATTEMPTS) {
        check_attempts(job, value->attempts, value->parallelisms);
    } else if (part == PART_CHECKPOINTS) {
        check_pointers(job, value->checkpoints);
    } else {
        sim_require(&job->sim->world, value->counter > job->stored.counter,
                    "job %s: its checkpoint counter went back", job->id);
        job->stored.counter = value->counter;
    }
    free(value);
}

static void check_result(struct sim_job *job, const znode_op *op)
{
    struct sim_world *world = &job->sim->world;
    ha_job_result *result = open_node(op, &layout_result);

    sim_require(world, !job->stored.ended, "job %s ended twice", job->id);
    sim_require(world,
                result->state != JOB_FINISHED ||
                    (job->stored.stop_point != NULL
                         ? sim_output_ends_at(job, job->stored.stop_point)
                         : sim_output_is_complete(job)),
                "job %s finished before all its output was committed", job->id);
    job->stored.ended = true;
    job->stored.end = result->state;
    job->stored.was_set_aside = result->job.checkpoint_folder.len == 0;
    if (!job->stored.was_set_aside)
        job->stored.needed = files_of_all(job->sim, result->checkpoints);
    job->stored.ended_ms = world->now_ms;
    free(result);
}

void sim_check_write(void *arg, struct sim_process *writer, znode_ops ops)
{
    struct sim *sim = arg;

    for (const znode_op *op = ops.items; op < ops.items + ops.len; op++) {
        const char *job = after(op->path, JOBS "/"), *result = after(op->path, RESULTS "/");

        if (op->kind == ZNODE_SET && str_is(op->path, SIM_ZNODE "/" LAYOUT_EPOCH)) {
            sim->elected = writer;
            sim->elections++;
        }
        if ((job == NULL && result == NULL) ||
            !sim_require(&sim->world, writer == sim->elected,
                         "two leaders had writes accepted: m%d wrote %s after m%d was elected",
                         writer->machine, op->path.ptr, sim->elected->machine))
            continue;
        if (result != NULL && op->kind == ZNODE_CREATE)
            check_result(sim_find_job(sim, result), op);
        else if (job != NULL && op->kind == ZNODE_CREATE && job[JOB_ID_LENGTH] == '\0')
            check_added(sim_find_job(sim, job), op);
        else if (job != NULL && op->kind == ZNODE_SET)
            check_part(sim_find_job(sim, job), job + JOB_ID_LENGTH + 1, op);
    }
    sim_check_files(sim);
}

void sim_check_plan(const struct sim_job *job, const deployment_plan *plan, uint32_t parallelism)
{
    struct sim_world *world = &job->sim->world;
    const struct sim_stored *stored = &job->stored;
    uint64_t latest = plan->id.region < stored->attempts.len
                          ? stored->attempts.items[plan->id.region]
                      : stored->attempts.len > 0 ? UINT64_MAX
                                                 : 0;

    sim_require(world, plan->id.attempt <= latest,
                "job %s: an attempt was deployed before it was stored", job->id);
    sim_require(world,
                plan->id.attempt < latest || str_is(plan->restore_from, stored->metadata) ||
                    job->sim->judges_output_only,
                "job %s: an attempt does not start from the latest checkpoint", job->id);
    sim_require(world, plan->id.attempt < latest || parallelism == stored->parallelism,
                "job %s: an attempt went to a worker with another graph", job->id);
    sim_require(world,
                plan->id.attempt < latest || plan->halted == (stored->stop_point != NULL) ||
                    job->sim->judges_output_only,
                "job %s: an attempt is wrong about whether the job is stopping", job->id);
}

/* ---- Files ---- */

static void require_durable(struct sim_job *job, const char *path)
{
    sim_require(&job->sim->world, path == NULL || sim_disk_is_durable(&job->sim->disk, path),
                "job %s needs \"%s\", which is gone or was never synced", job->id, path);
}

void sim_check_files(void *arg)
{
    struct sim *sim = arg;
    struct sim_job *job;

    DL_FOREACH (sim->jobs, job) {
        if (!job->stored.ended) {
            require_durable(job, job->stored.graph);
            require_durable(job, job->stored.program);
        }
        for (size_t i = 0; i < job->stored.needed.len; i++)
            require_durable(job, job->stored.needed.items[i].ptr);
    }
}

void sim_check_operation(struct sim_job *job)
{
    const struct sim_operation *operation = &job->client.operation;
    enum operation_kind kind = operation->request.kind;
    struct sim_world *world = &job->sim->world;
    str_list files =
        kind >= OPERATION_SAVEPOINT ? sim_files_of(job->sim, operation->folder) : (str_list){0};

    for (size_t i = 0; i < files.len; i++) {
        require_durable(job, files.items[i].ptr);
        sim_require(world,
                    strncmp(files.items[i].ptr, operation->folder, strlen(operation->folder)) == 0,
                    "job %s: its savepoint needs \"%s\"", job->id, files.items[i].ptr);
    }
    if (kind == OPERATION_RESCALE)
        sim_require(world, job->stored.parallelism == operation->request.parallelism,
                    "job %s was reported as rescaled before that was stored", job->id);
    if (kind > OPERATION_SAVEPOINT)
        sim_require(world,
                    job->stored.ended && (job->client.may_be_cancelled ||
                                          sim_output_ends_at(job, operation->folder)),
                    "job %s was reported as stopped, and its output does not end there", job->id);
}

static bool holds_needed(struct sim_job *job, const struct sim_file *file)
{
    for (size_t i = 0; i < job->stored.needed.len; i++)
        for (const struct sim_file *at =
                 sim_disk_find(&job->sim->disk, job->stored.needed.items[i].ptr);
             at != NULL; at = at->parent)
            if (at == file)
                return true;
    return false;
}

/* A worker or a deposed leader that has not heard of a job's end may write after the cleaning. */
static void check_folder(struct sim_job *job, const struct sim_file *file)
{
    const struct sim_file *child;

    sim_require(&job->sim->world, file->made_ms >= job->stored.ended_ms || holds_needed(job, file),
                "job %s has left %s/%s behind", job->id, file->parent->name, file->name);
    DL_FOREACH (file->children, child)
        check_folder(job, child);
}

void sim_check_leftovers(struct sim *sim)
{
    const struct sim_file *storage = sim_disk_find(&sim->disk, SIM_STORAGE);
    const struct sim_file *checkpoints = sim_disk_find(&sim->disk, SIM_CHECKPOINTS);
    const struct sim_file *folder, *file;

    for (int i = 0; i < sim->shape.taskmanagers; i++)
        sim_require(&sim->world, sim->taskmanagers[i].workers == NULL, "a worker is left on m%d",
                    sim->taskmanagers[i].machine);
    sim_require(&sim->world, sim_keeper_count(&sim->keeper, JOBS) == 1, "znodes of jobs are left");
    if (storage == NULL || checkpoints == NULL)
        return;
    DL_FOREACH (storage->children, folder)
        DL_FOREACH (folder->children, file)
            check_folder(sim_find_job(sim, file->name), file);
    DL_FOREACH (checkpoints->children, folder) {
        struct sim_job *job = sim_find_job(sim, folder->name);

        if (!job->stored.was_set_aside)
            check_folder(job, folder);
    }
}

/* ---- Printed output: each line is its printer's number and its own ---- */

struct sim_printer *sim_printer_new(struct sim_job *job, struct sim_process *taskmanager)
{
    struct sim *sim = job->sim;
    struct sim_printer *printer = SIM_NEW(&sim->world, struct sim_printer);

    printer->taskmanager = taskmanager;
    printer->number = BUFFER_COUNT(&sim->printers, struct sim_printer *);
    BUFFER_PUSH(&sim->printers, struct sim_printer *, printer);
    LL_PREPEND(job->printers, printer);
    return printer;
}

skink_bytes sim_print_line(struct sim *sim, struct sim_printer *printer)
{
    skink_str line =
        arena_printf(&sim->world.arena, "%zu %zu\n", printer->number, printer->fates.size);

    BUFFER_PUSH(&printer->fates, uint8_t, 0);
    return bytes_of(line.ptr, line.len);
}

void sim_check_lines(struct sim *sim, skink_bytes text, enum sim_line_fate fate)
{
    char *copy = xmemdup(text.ptr, text.len);

    for (char *at = copy; *at != '\0'; at++) {
        struct sim_printer *printer =
            BUFFER_ITEMS(&sim->printers, struct sim_printer *)[strtoul(at, &at, 10)];
        size_t line = strtoul(at, &at, 10);

        sim_require(&sim->world, (printer->fates.data[line] & fate) == 0,
                    "printed line %zu %zu was repeated", printer->number, line);
        printer->fates.data[line] |= fate;
        if (fate != SIM_LINE_READ)
            continue;
        sim_require(&sim->world, line >= printer->read, "printed line %zu %zu came out of order",
                    printer->number, line);
        printer->read = line + 1;
    }
    free(copy);
}

size_t sim_count_lines(const struct sim_job *job, unsigned fate)
{
    const struct sim_printer *printer;
    size_t count = 0;

    LL_FOREACH (job->printers, printer)
        for (size_t line = 0; line < printer->fates.size; line++)
            count += !printer->taskmanager->dead && printer->fates.data[line] == fate;
    return count;
}
