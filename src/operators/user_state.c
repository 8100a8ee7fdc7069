/* A job's function reading and writing its state. */
#include "operators/udf.h"

static enum state_scope scope_of(int64_t kind)
{
    return state_kind_is_keyed(kind)        ? SCOPE_KEY
           : kind == SKINK_STATE_UNION_LIST ? SCOPE_UNION
           : kind == SKINK_STATE_BROADCAST  ? SCOPE_BROADCAST
                                            : SCOPE_SUBTASK;
}

static const skink_type *type_of_shape(const struct user_state *self, struct arena *types)
{
    skink_field entries = {.name = "entries", .type = type_list_of(self->item, types)};

    if (self->shape == SHAPE_MAP)
        return type_record_of("map", &entries, 1, sizeof(struct user_map) - sizeof(struct slice),
                              types);
    return self->shape == SHAPE_LIST ? entries.type : self->item;
}

void user_state_declare(struct user_state *self, struct udf *udf,
                        const struct function_state *declared)
{
    const skink_state_def *def = &declared->def;
    struct op *op = udf->op;
    struct state *state;
    skink_field fields[] = {
        {.name = "key", .type = def->key},
        {.name = "value", .type = def->type},
        {.name = "written", .type = def->ttl_ms != 0 ? skink_type_of(int64_t) : NULL}};

    *self = (struct user_state){declared->handle, def, .item = def->type};
    self->shape = def->key != NULL                                      ? SHAPE_MAP
                  : def->kind == SKINK_STATE_VALUE || def->fold != NULL ? SHAPE_SINGLE
                                                                        : SHAPE_LIST;
    self->ttl_ms = def->ttl_ms != 0 && op->spec->ttl_ms != 0 ? op->spec->ttl_ms : def->ttl_ms;
    if (def->key != NULL || def->ttl_ms != 0) {
        self->item = type_record_of("item", fields, COUNT_OF(fields), 0, &op->backend.types);
        self->value_offset = fields[1].offset;
        self->written_offset = fields[2].offset;
    }
    if (def->fold != NULL)
        aggregator_of_function(&self->aggregator, op, &declared->fold, &udf->ctx);
    state = backend_declare(&op->backend, def->name, scope_of(def->kind),
                            type_of_shape(self, &op->backend.types));
    state->is_map = self->shape == SHAPE_MAP;
    self->state = state;
}

/* One state of one key, for one call. */
struct access {
    struct udf *udf;
    const struct user_state *state;
    struct key_entry *entry; /* NULL, with the task failed, if it cannot be used here */
};

enum intent { TO_READ, TO_CHANGE };

static struct key_entry *entry_of_own_state(struct udf *udf, const struct state *state,
                                            enum intent intent)
{
    if (state->scope == SCOPE_KEY)
        udf_misused(udf, 0, "the keyed state \"%s\" is used where there is no key", state->name);
    else if (state->scope == SCOPE_BROADCAST && intent == TO_CHANGE && !udf->on_broadcast)
        udf_misused(udf, 0, "only the broadcast input may change the state \"%s\"", state->name);
    else
        return state->own;
    return NULL;
}

static inline struct access reach(skink_ctx *ctx, const skink_state_def *handle, enum intent intent)
{
    struct udf *udf = udf_of(ctx);

    for (const struct user_state *self = udf->states;
         self < udf->states + udf->function.state_count; self++) {
        if (self->handle != handle)
            continue;
        if (LIKELY(ctx->entries != NULL && self->state->scope == SCOPE_KEY))
            return (struct access){udf, self, udf_entry(udf)};
        return (struct access){udf, self, entry_of_own_state(udf, self->state, intent)};
    }
    udf_misused(udf, 0, "the state \"%s\" is not listed in the binding's .state", handle->name);
    return (struct access){udf, NULL, NULL};
}

static inline struct pool *pool_of(struct access at)
{
    return &at.udf->op->backend.pool;
}

/* What has expired is gone for whoever reads next, unless the state may return it. */
static inline void expire(struct access at)
{
    if (UNLIKELY(at.state->ttl_ms != 0) && !at.state->def->return_expired)
        ttl_purge(at.state, at.udf, at.entry);
}

static inline const void *read_item(struct access at, const char *item)
{
    if (at.state->def->refresh_on_read && !ttl_has_expired(at.state, at.udf, item)) {
        ttl_touch(at.state, at.udf, item);
        entry_change(at.entry);
    }
    return item + at.state->value_offset;
}

/* As in Flink, an expired value that may be returned is returned once. Its slices last the call. */
static const void *last_look(struct access at, const char *item)
{
    if (!at.state->def->return_expired)
        return NULL;
    return arena_copy(&at.udf->scratch, item + at.state->value_offset,
                      at.state->def->type->value_size);
}

/* ---- Values and accumulators ---- */

const void *skink_raw_state_get(skink_ctx *ctx, const skink_state_def *handle)
{
    struct access at = reach(ctx, handle, TO_READ);
    const void *item;

    if (at.entry == NULL || !state_is_present(at.state->state, at.entry))
        return NULL;
    item = state_value(at.state->state, at.entry);
    if (LIKELY(at.state->ttl_ms == 0))
        return item;
    if (!ttl_has_expired(at.state, at.udf, item))
        return read_item(at, item);
    item = last_look(at, item);
    backend_clear(&at.udf->op->backend, at.state->state, at.entry);
    return item;
}

static inline void *edit(struct access at)
{
    void *item = state_edit(at.state->state, at.entry);

    ttl_touch(at.state, at.udf, item);
    return item;
}

void *skink_raw_state_edit(skink_ctx *ctx, const skink_state_def *handle)
{
    struct access at = reach(ctx, handle, TO_CHANGE);

    if (UNLIKELY(at.entry == NULL))
        return arena_zeroed(&at.udf->scratch, handle->type->value_size);
    expire(at);
    return edit(at);
}

void skink_raw_state_put(skink_ctx *ctx, const skink_state_def *handle, const void *value)
{
    struct access at = reach(ctx, handle, TO_CHANGE);

    if (at.entry != NULL)
        owned_assign(pool_of(at), at.state->def->type, edit(at), value);
}

void skink_raw_state_add(skink_ctx *ctx, const skink_state_def *handle, const void *value)
{
    struct access at = reach(ctx, handle, TO_CHANGE);

    if (at.entry == NULL)
        return;
    if (at.state->shape == SHAPE_SINGLE) {
        bool first;

        expire(at);
        first = !state_is_present(at.state->state, at.entry);
        aggregator_add(&at.state->aggregator, edit(at), first, value);
    } else {
        struct slice *list = state_edit(at.state->state, at.entry);
        void *item = owned_insert(pool_of(at), list, at.state->item->value_size, list->count);

        owned_copy(pool_of(at), at.state->def->type, item, value);
        ttl_touch(at.state, at.udf, item);
    }
}

void skink_raw_state_clear(skink_ctx *ctx, const skink_state_def *handle)
{
    struct access at = reach(ctx, handle, TO_CHANGE);

    if (at.entry != NULL)
        backend_clear(&at.udf->op->backend, at.state->state, at.entry);
}

/* ---- Lists and maps. Time stands still during a call, so indices stay good within one. ---- */

static inline struct slice items_of(struct access at)
{
    if (at.entry == NULL)
        return (struct slice){0};
    expire(at);
    return slice_at(state_value(at.state->state, at.entry));
}

/* Reading a list refreshes all of it, for which the first item that is still alive stands. */
static inline struct slice read_items(struct access at)
{
    struct slice items = items_of(at);

    if (UNLIKELY(at.entry != NULL && at.state->def->refresh_on_read) &&
        at.state->shape == SHAPE_LIST) {
        size_t size = at.state->item->value_size, i = 0;

        while (i < items.count && ttl_has_expired(at.state, at.udf, list_item(&items, size, i)))
            i++;
        if (i < items.count)
            read_item(at, list_item(&items, size, i));
    }
    return items;
}

size_t skink_raw_state_count(skink_ctx *ctx, const skink_state_def *handle)
{
    return read_items(reach(ctx, handle, TO_READ)).count;
}

const void *skink_raw_state_at(skink_ctx *ctx, const skink_state_def *handle, size_t index)
{
    struct access at = reach(ctx, handle, TO_READ);
    struct slice items = read_items(at);

    return index < items.count ? read_item(at, list_item(&items, at.state->item->value_size, index))
                               : NULL;
}

const void *skink_raw_state_key_at(skink_ctx *ctx, const skink_state_def *handle, size_t index)
{
    struct access at = reach(ctx, handle, TO_READ);
    struct slice items = items_of(at);
    const char *item;

    if (index >= items.count)
        return NULL;
    item = list_item(&items, at.state->item->value_size, index);
    read_item(at, item);
    return item;
}

static inline char *find_item(struct access at, const void *key)
{
    if (at.entry == NULL)
        return NULL;
    return owned_map_find(pool_of(at), state_value(at.state->state, at.entry), at.state->item, key);
}

static void remove_item(struct access at, void *item)
{
    owned_map_remove(pool_of(at), state_edit(at.state->state, at.entry), at.state->item, item);
    backend_clear_if_empty(&at.udf->op->backend, at.state->state, at.entry);
}

const void *skink_raw_state_find(skink_ctx *ctx, const skink_state_def *handle, const void *key)
{
    struct access at = reach(ctx, handle, TO_READ);
    char *item = find_item(at, key);
    const void *value;

    if (item == NULL || !ttl_has_expired(at.state, at.udf, item))
        return item != NULL ? read_item(at, item) : NULL;
    value = last_look(at, item);
    remove_item(at, item);
    return value;
}

void skink_raw_state_insert(skink_ctx *ctx, const skink_state_def *handle, const void *key,
                            const void *value)
{
    struct access at = reach(ctx, handle, TO_CHANGE);
    char *item = find_item(at, key);

    if (at.entry == NULL)
        return;
    if (item == NULL)
        item =
            owned_map_add(pool_of(at), state_edit(at.state->state, at.entry), at.state->item, key);
    entry_change(at.entry);
    owned_assign(pool_of(at), at.state->def->type, item + at.state->value_offset, value);
    ttl_touch(at.state, at.udf, item);
}

void skink_raw_state_remove(skink_ctx *ctx, const skink_state_def *handle, const void *key)
{
    struct access at = reach(ctx, handle, TO_CHANGE);
    char *item = find_item(at, key);

    if (item != NULL)
        remove_item(at, item);
}
