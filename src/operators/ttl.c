/* The expiry of state: when it is touched, and in the background for keys that never come again. */
#include <sys/param.h>

#include "base/clock.h"
#include "operators/udf.h"

enum {
    /* A pass over all keys takes about as long as the TTL, in steps that do not hold records up. */
    SWEEP_STEP_ENTRIES = 4096,
    SWEEP_PASS_LEAST_MS = 100,
    SWEEP_PASS_MOST_MS = 60000,

    /* While much has expired it keeps up with new keys, by looking at this many for each. */
    SWEEP_ENTRIES_PER_NEW_KEY = 4,

    /* On disk it may take longer. A step that finds little waits this many times what it took. */
    SWEEP_REST_FACTOR = 20,
};

int64_t ttl_now_ms(struct udf *udf)
{
    if (udf->now_ms == 0)
        udf->now_ms = task_wall_ms(udf->op->task);
    return udf->now_ms;
}

/* Items are appended in the order of time, and none expires before one that precedes it. */
static void purge_list(const struct user_state *self, struct udf *udf, struct slice *list)
{
    size_t expired = 0;

    while (expired < list->count &&
           ttl_has_expired(self, udf, list_item(list, self->item->value_size, expired)))
        expired++;
    if (expired > 0)
        owned_remove(&udf->op->backend.pool, list, self->item, 0, expired);
}

/* Backwards, so that what moves in has been seen. Returns a lower bound for those that are left. */
static int64_t purge_items(const struct user_state *self, struct udf *udf, struct owned_map *map,
                           size_t first, size_t most)
{
    int64_t oldest_ms = ttl_now_ms(udf);

    for (size_t i = MIN(first + most, map->items.count); i-- > first;) {
        void *item = list_item(&map->items, self->item->value_size, i);

        if (ttl_has_expired(self, udf, item))
            owned_map_remove(&udf->op->backend.pool, map, self->item, item);
        if (i < map->items.count)
            oldest_ms = MIN(oldest_ms, *ttl_written(self, item));
    }
    return oldest_ms;
}

static bool may_have_expired(const struct user_state *self, struct udf *udf, int64_t oldest_ms)
{
    return oldest_ms == 0 || ttl_now_ms(udf) - oldest_ms >= self->ttl_ms;
}

/* In a large map something expires all the time, so it is only looked for where it can be. */
static void purge_map(const struct user_state *self, struct udf *udf, struct user_map *map)
{
    size_t count = map->map.items.count;
    int64_t *bounds;

    if (!may_have_expired(self, udf, map->oldest_ms))
        return;
    if (count <= OWNED_MAP_STRETCH) {
        map->oldest_ms = purge_items(self, udf, &map->map, 0, count);
        return;
    }
    bounds = owned_map_bounds(&udf->op->backend.pool, &map->map, self->item);
    map->oldest_ms = ttl_now_ms(udf);
    for (size_t i = (count - 1) / OWNED_MAP_STRETCH + 1; i-- > 0;) {
        if (may_have_expired(self, udf, bounds[i]))
            bounds[i] = purge_items(self, udf, &map->map, i * OWNED_MAP_STRETCH, OWNED_MAP_STRETCH);
        map->oldest_ms = MIN(map->oldest_ms, bounds[i]);
    }
}

void ttl_purge(const struct user_state *self, struct udf *udf, struct key_entry *entry)
{
    void *value = state_value(self->state, entry);
    size_t count;

    if (!state_is_present(self->state, entry))
        return;
    count = self->shape != SHAPE_SINGLE ? slice_at(value).count : 0;
    if (self->shape == SHAPE_LIST)
        purge_list(self, udf, value);
    else if (self->shape == SHAPE_MAP)
        purge_map(self, udf, value);
    if (count > 0 && slice_at(value).count < count)
        entry_change(entry);
    if (self->shape == SHAPE_SINGLE ? ttl_has_expired(self, udf, value)
                                    : slice_at(value).count == 0)
        backend_clear(&udf->op->backend, self->state, entry);
}

/* Returns whether much had expired. */
static bool sweep_some(struct user_state *self, struct udf *udf)
{
    struct backend *backend = &udf->op->backend;
    size_t seen = 0, expired = 0;

    for (size_t count = 1; count > 0 && seen < SWEEP_STEP_ENTRIES; seen += count) {
        count = walk_step(&self->sweep, backend);
        for (size_t i = 0; i < count; i++) {
            struct key_entry *entry = backend->entries[i];
            uint16_t before = entry->present;

            ttl_purge(self, udf, entry);
            expired += entry->present != before;
        }
        udfs_leave(udf->op);
        if (count == 0)
            walk_end(&self->sweep, backend);
    }
    return 10 * expired > seen;
}

static void sweep(struct user_state *self, struct udf *udf, int64_t now_ns)
{
    const struct backend *backend = &udf->op->backend;
    int64_t pass_ms = self->ttl_ms < SWEEP_PASS_LEAST_MS  ? SWEEP_PASS_LEAST_MS
                      : self->ttl_ms > SWEEP_PASS_MOST_MS ? SWEEP_PASS_MOST_MS
                                                          : self->ttl_ms;
    size_t entries = backend->table.numbered + (backend_key_count(backend) - backend->table.count);
    int64_t rest_ns = pass_ms * NS_PER_MS / (int64_t)(entries / SWEEP_STEP_ENTRIES + 1);
    int64_t began_ns = clock_monotonic_ns();
    size_t new_keys = self->swept_keys > 0 && backend->table.count > self->swept_keys
                          ? backend->table.count - self->swept_keys
                          : 0;
    size_t more_steps = new_keys * SWEEP_ENTRIES_PER_NEW_KEY / SWEEP_STEP_ENTRIES;
    bool found_much = sweep_some(self, udf);
    int64_t least_ns;

    for (; found_much && more_steps > 0 && !backend_has_spilled(backend); more_steps--)
        found_much = sweep_some(self, udf);
    least_ns = (clock_monotonic_ns() - began_ns) * (found_much ? 2 : SWEEP_REST_FACTOR);
    self->swept_keys = found_much ? backend->table.count : 0;
    self->sweep_ns =
        now_ns + (backend_has_spilled(backend) && least_ns > rest_ns ? least_ns : rest_ns);
}

void user_states_clean_up(struct udf *udf)
{
    for (struct user_state *self = udf->states; self < udf->states + udf->function.state_count;
         self++) {
        if (self->ttl_ms == 0)
            continue;
        if (self->sweep_ns <= udf->op->task->now_ns)
            sweep(self, udf, udf->op->task->now_ns);
        operator_wake_at(udf->op, self->sweep_ns);
    }
}
