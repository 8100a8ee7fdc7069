#include "task/caching.h"

#include <sys/param.h>

#include "config/config.h"
#include "module/module.h"
#include "state/cache.h"

/* In per cent. The rest of a slot is for parcels, snapshots and state that is not keyed. */
enum {
    OF_SLOT_FOR_KEYED_STATE = 65,

    /* Of an operator's share. */
    FOR_ENTRIES = 50,
    FOR_TIMERS = 4, /* of each clock */
    FOR_STORE = 34,
    FOR_OPEN_ROWS = 2, /* of the journal, and again of a capture; their buffers may be twice that */
};

/* More would make the pause in which they are written too long. */
#define TIMER_BYTES_MOST (32 * MIB)

#define SLOT_BYTES_WITHOUT_BUDGET (256 * MIB)

static size_t keyed_operators_in_slot(const struct task *task)
{
    const graph_vertices all = task->host->graph->vertices;
    size_t count = 0;

    for (const graph_vertex *vertex = all.items; vertex < all.items + all.len; vertex++) {
        if (!str_equal(vertex->slot_group, task->vertex->slot_group))
            continue;
        for (size_t i = 0; i < vertex->operators.len; i++) {
            const graph_inputs inputs = vertex->operators.items[i].inputs;

            count += inputs.len > 0 && inputs.items[0].key.keyed;
        }
    }
    return count > 0 ? count : 1;
}

static void fail_operator(void *op, const struct error *error)
{
    operator_fail(op, error);
}

void operator_choose_backend(struct op *op)
{
    const struct task_host *host = op->task->host;
    size_t slot = host->budget != NULL ? host->budget->slot_bytes : SLOT_BYTES_WITHOUT_BUDGET;
    size_t per_cent, limit;
    const struct store_ops *ops;
    struct cache *cache;
    struct error error;

    if (op->backend.key == NULL || host->config->state_backend != CONFIG_BACKEND_ROCKSDB)
        return;
    ops = module_find(str_of("rocksdb/store"), &error);
    if (ops == NULL) {
        operator_fail(op, &error);
        return;
    }
    per_cent = slot / 100 * OF_SLOT_FOR_KEYED_STATE / keyed_operators_in_slot(op->task) / 100;
    limit = per_cent * FOR_ENTRIES;
    if (host->config->rocksdb_cache_size > 0)
        limit = MIN(limit, (size_t)host->config->rocksdb_cache_size);
    cache = NEW(struct cache);
    *cache = (struct cache){
        .disk = {ops, host->config->rocksdb_dir, per_cent * FOR_STORE, fail_operator, .arg = op},
        .limit = limit,
        .timer_limit = MIN(limit * FOR_TIMERS / FOR_ENTRIES, TIMER_BYTES_MOST),
        .open_rows = limit * FOR_OPEN_ROWS / FOR_ENTRIES};
    cache_attach_taking(&op->backend, cache);
}
