#include "task/partitioner.h"

#include "base/cpu.h"
#include "task/task.h"

/* Up to so many lanes, a pass over the batch for each is faster than sorting it. */
enum { SIFTED_LANES_MOST = 8 };

/* ---- Each record's lane ---- */

BATCH_LOOP void choose_owners(const uint64_t *restrict hashes, size_t count, uint32_t key_groups,
                              uint64_t factor, uint32_t *restrict lanes)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        lanes[i] = key_group_owner_by(key_group_of(hashes[i], key_groups), factor);
}

WIDE static void choose_owners_wide(const uint64_t *hashes, size_t count, uint32_t key_groups,
                                    uint64_t factor, uint32_t *lanes)
{
    choose_owners(hashes, count, key_groups, factor, lanes);
}

static void choose_by_key(struct partitioner *self, const struct batch *batch,
                          const struct key_selector *key, size_t record_size)
{
    const uint32_t key_groups = self->task->host->graph->key_groups;
    const uint64_t factor = key_group_owner_factor(key_groups, (uint32_t)self->lane_count);

    keys_extract(key, batch->records, record_size, batch->count, self->keys, &self->key_scratch);
    keys_hash(key->form, self->keys, batch->count, self->hashes);
    if (cpu_is_wide())
        choose_owners_wide(self->hashes, batch->count, key_groups, factor, self->lanes);
    else
        choose_owners(self->hashes, batch->count, key_groups, factor, self->lanes);
}

static void choose_in_turn(struct partitioner *self, const struct batch *batch)
{
    const uint32_t lane_count = (uint32_t)self->lane_count;
    uint32_t lane = (uint32_t)self->next_lane;

    for (size_t i = 0; i < batch->count; i++) {
        self->lanes[i] = lane;
        lane = lane + 1 < lane_count ? lane + 1 : 0;
    }
    self->next_lane = lane;
}

static void choose_at_random(struct partitioner *self, const struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        self->dice = self->dice * 6364136223846793005 + 1442695040888963407;
        self->lanes[i] = (uint32_t)((self->dice >> 32) * self->lane_count >> 32);
    }
}

/* Returns for how many records, which is all unless it has failed the task. */
static size_t choose_by_function(struct partitioner *self, const struct batch *batch)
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
            return i;
        }
        self->lanes[i] = (uint32_t)lane;
    }
    return batch->count;
}

/* ---- Each lane's records ---- */

WIDE static void pick_by_sifting(struct partitioner *self, size_t count)
{
    uint16_t *to = self->sorted;

    for (uint32_t lane = 0; lane < self->lane_count; lane++) {
        self->picks[lane] = (struct picks){to, wide_find_all(self->lanes, count, lane, to)};
        to += self->picks[lane].count;
    }
}

static void pick_by_counting(struct partitioner *self, size_t count)
{
    struct picks *picks = self->picks;
    const uint32_t *lanes = self->lanes;
    uint16_t ranks[BATCH_RECORDS_MAX], *to = self->sorted;

    for (size_t lane = 0; lane < self->lane_count; lane++)
        picks[lane].count = 0;
    for (size_t i = 0; i < count; i++)
        ranks[i] = (uint16_t)picks[lanes[i]].count++;
    for (size_t lane = 0; lane < self->lane_count; to += picks[lane++].count)
        picks[lane].items = to;
    for (size_t i = 0; i < count; i++)
        ((uint16_t *)picks[lanes[i]].items)[ranks[i]] = (uint16_t)i;
}

static bool is_undivided(const struct partitioner *self)
{
    return self->kind != SKINK_CUSTOM &&
           (self->lane_count == 1 || self->kind == SKINK_GLOBAL || self->kind == SKINK_BROADCAST);
}

void partitioner_sort(struct partitioner *self, const struct batch *batch,
                      const struct op_input *partials)
{
    size_t count = batch->count;

    if (is_undivided(self)) {
        for (size_t lane = 0; lane < (self->kind == SKINK_BROADCAST ? self->lane_count : 1); lane++)
            self->picks[lane] = (struct picks){self->sorted, count};
        return;
    }
    if (partials != NULL)
        choose_by_key(self, batch, &partials->key, partials->type->value_size);
    else if (self->kind == SKINK_HASH)
        choose_by_key(self, batch, &self->key, self->type->value_size);
    else if (self->kind == SKINK_CUSTOM)
        count = choose_by_function(self, batch);
    else if (self->kind == SKINK_SHUFFLE)
        choose_at_random(self, batch);
    else
        choose_in_turn(self, batch);
    if (self->lane_count <= SIFTED_LANES_MOST && cpu_is_wide())
        pick_by_sifting(self, count);
    else
        pick_by_counting(self, count);
}

static int set_up_keys(struct partitioner *self, const graph_edge *edge, struct error *error)
{
    struct task *task = self->task;
    const job_graph *graph = task->host->graph;
    const graph_inputs inputs = graph->vertices.items[edge->to_vertex].operators.items[0].inputs;

    self->keys = ARENA_NEW(&task->arena, struct key, task->capacity);
    self->hashes = ARENA_NEW(&task->arena, uint64_t, task->capacity);
    if (edge->to_input >= inputs.len)
        return error_set(error, ERROR_INVALID, "an edge of the JobGraph leads to no input");
    return operator_key(task, &inputs.items[edge->to_input].key, self->type, &self->key, error);
}

int partitioner_init(struct partitioner *self, struct task *task, const graph_edge *edge,
                     const skink_type *type, size_t lane_count, struct error *error)
{
    *self = (struct partitioner){
        .picks = ARENA_NEW(&task->arena, struct picks, lane_count),
        .lanes = ARENA_NEW(&task->arena, uint32_t, task->capacity),
        .sorted = ARENA_NEW(&task->arena, uint16_t, task->capacity + WIDE_BYTES / sizeof(uint16_t)),
        .task = task,
        .type = type,
        .kind = edge->partitioner,
        .lane_count = lane_count,
        .next_lane = task->subtask % lane_count};
    for (size_t i = 0; i < task->capacity; i++)
        self->sorted[i] = (uint16_t)i;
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
