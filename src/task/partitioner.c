#include "task/partitioner.h"

#include "task/task.h"

static void pick_by_key(struct partitioner *self, const struct batch *batch)
{
    const uint32_t key_groups = self->task->host->graph->key_groups;
    const uint16_t *lane_of_group = self->lane_of_group;
    const uint64_t *hashes = self->hashes;
    uint32_t *counts = self->counts;
    uint16_t *picks = self->picks;

    keys_extract(&self->key, batch->records, self->type->value_size, batch->count, self->keys,
                 &self->key_scratch);
    keys_hash(self->key.form, self->keys, batch->count, self->hashes);
    for (size_t i = 0; i < batch->count; i++) {
        size_t lane = lane_of_group[key_group_of(hashes[i], key_groups)];

        picks[lane * BATCH_RECORDS_MAX + counts[lane]++] = (uint16_t)i;
    }
}

static void pick_in_turn(struct partitioner *self, const struct batch *batch)
{
    CHECK(self->lane_count > 0);
    for (size_t first = 0; first < self->lane_count && first < batch->count; first++) {
        size_t lane = (self->next_lane + first) % self->lane_count, count = 0;

        for (size_t i = first; i < batch->count; i += self->lane_count)
            self->picks[lane * BATCH_RECORDS_MAX + count++] = (uint16_t)i;
        self->counts[lane] = (uint32_t)count;
    }
    self->next_lane = (self->next_lane + batch->count) % self->lane_count;
}

static void pick(struct partitioner *self, size_t lane, size_t index)
{
    self->picks[lane * BATCH_RECORDS_MAX + self->counts[lane]++] = (uint16_t)index;
}

static void pick_at_random(struct partitioner *self, const struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        self->dice = self->dice * 6364136223846793005 + 1442695040888963407;
        pick(self, (self->dice >> 32) * self->lane_count >> 32, i);
    }
}

static void pick_by_function(struct partitioner *self, const struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        int64_t lane = self->custom.measure(NULL, batch->records + i * self->type->value_size,
                                            (int64_t)self->lane_count);
        struct error error;

        if ((uint64_t)lane >= self->lane_count) {
            error_set(&error, ERROR_JOB,
                      "the partitioner \"%s\" chose subtask %lld, and there are only 0 to %zu",
                      self->custom.name, (long long)lane, self->lane_count - 1);
            task_fail(self->task, &error);
            return;
        }
        pick(self, (size_t)lane, i);
    }
}

/* The whole batch for each of the first lanes. */
static void pick_all(struct partitioner *self, const struct batch *batch, size_t lanes)
{
    for (size_t lane = 0; lane < lanes; lane++) {
        for (size_t i = 0; i < batch->count; i++)
            self->picks[lane * BATCH_RECORDS_MAX + i] = (uint16_t)i;
        self->counts[lane] = (uint32_t)batch->count;
    }
}

void partitioner_sort(struct partitioner *self, const struct batch *batch)
{
    if (self->kind == SKINK_CUSTOM)
        pick_by_function(self, batch);
    else if (self->lane_count == 1 || self->kind == SKINK_GLOBAL)
        pick_all(self, batch, 1);
    else if (self->kind == SKINK_HASH)
        pick_by_key(self, batch);
    else if (self->kind == SKINK_BROADCAST)
        pick_all(self, batch, self->lane_count);
    else if (self->kind == SKINK_SHUFFLE)
        pick_at_random(self, batch);
    else
        pick_in_turn(self, batch);
}

static int set_up_keys(struct partitioner *self, const graph_edge *edge, struct error *error)
{
    struct task *task = self->task;
    const job_graph *graph = task->host->graph;
    const graph_inputs inputs = graph->vertices.items[edge->to_vertex].operators.items[0].inputs;

    self->keys = ARENA_NEW(&task->arena, struct key, task->capacity);
    self->hashes = ARENA_NEW(&task->arena, uint64_t, task->capacity);
    self->lane_of_group = ARENA_NEW(&task->arena, uint16_t, graph->key_groups);
    for (uint32_t group = 0; group < graph->key_groups; group++)
        self->lane_of_group[group] =
            (uint16_t)key_group_owner(group, graph->key_groups, (uint32_t)self->lane_count);
    if (edge->to_input >= inputs.len)
        return error_set(error, ERROR_INVALID, "an edge of the JobGraph leads to no input");
    return operator_key(task, &inputs.items[edge->to_input].key, self->type, &self->key, error);
}

int partitioner_init(struct partitioner *self, struct task *task, const graph_edge *edge,
                     const skink_type *type, size_t lane_count, struct error *error)
{
    *self = (struct partitioner){
        .picks = arena_take(&task->arena, lane_count * BATCH_RECORDS_MAX * sizeof(uint16_t),
                            sizeof(uint16_t)),
        .counts = ARENA_NEW(&task->arena, uint32_t, lane_count),
        .task = task,
        .type = type,
        .kind = edge->partitioner,
        .lane_count = lane_count,
        .next_lane = task->subtask % lane_count};
    arc4random_buf(&self->dice, sizeof self->dice);
    if (edge->partitioner == SKINK_CUSTOM)
        return program_import_fn(task->host->program, edge->function, &self->custom, &task->arena,
                                 error);
    return edge->partitioner == SKINK_HASH ? set_up_keys(self, edge, error) : 0;
}

void partitioner_free(struct partitioner *self)
{
    key_scratch_free(&self->key_scratch);
}
