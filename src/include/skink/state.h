/*
 * State: what a function remembers, and what checkpoints keep for it. Declare a state beside the
 * function, and list it in the binding: .state = {&name}. Options follow the arguments shown, as
 * in SKINK_VALUE_STATE(seen, int64_t, .ttl_ms = 1000); skink_state_def in skink/abi.h has them.
 *
 * What a call returns is good until your function returns, or the state is next changed; the
 * slices in it, until your function returns. What you store is copied, with all its slices.
 */
#ifndef SKINK_STATE_H
#define SKINK_STATE_H

#include <skink/bind.h>

/* One for each key. The function's input needs skink_key_by. */
#define SKINK_VALUE_STATE(/* name, T */...)  SKINKP_STATE_1(SKINK_STATE_VALUE, __VA_ARGS__, )
#define SKINK_LIST_STATE(/* name, T */...)   SKINKP_STATE_1(SKINK_STATE_LIST, __VA_ARGS__, )
#define SKINK_MAP_STATE(/* name, K, T */...) SKINKP_STATE_2(SKINK_STATE_MAP, __VA_ARGS__, )

/* (name, a function bound with SKINK_REDUCE or SKINK_AGGREGATE). Its value is the accumulator. */
#define SKINK_REDUCING_STATE(...)    SKINKP_FOLDING_STATE(SKINK_FN_REDUCE, __VA_ARGS__, )
#define SKINK_AGGREGATING_STATE(...) SKINKP_FOLDING_STATE(SKINK_FN_AGGREGATE, __VA_ARGS__, )

/* One list for each subtask. On restore, a union list holds the items of all subtasks. */
#define SKINK_OPERATOR_LIST_STATE(name, T) SKINKP_STATE_1(SKINK_STATE_OPERATOR_LIST, name, T, )
#define SKINK_UNION_LIST_STATE(name, T)    SKINKP_STATE_1(SKINK_STATE_UNION_LIST, name, T, )

/* A map that is the same in each subtask, since only the broadcast input may change it. */
#define SKINK_BROADCAST_STATE(name, K, T) SKINKP_STATE_2(SKINK_STATE_BROADCAST, name, K, T, )

#define skink_state_clear(ctx, name) skinkp_state_clear(ctx, &(name))

/* ---- Values and accumulators ---- */

/* NULL if there is none. */
#define skink_state_get(ctx, name) \
    ((const skinkp_value_##name *)skinkp_state_get(ctx, SKINKP_STATE_FOR(SKINKP_SINGLES, name)))

#define skink_state_put(ctx, name, value)                           \
    skinkp_state_put(ctx, SKINKP_STATE_FOR(SKINKP_VALUES, name),    \
                     SKINKP_POINTER_TO(skinkp_value_##name, value), \
                     skinkp_editable_##name ? sizeof(skinkp_value_##name) : 0)

/*
 * The value to modify in place, zeroed if there was none, never NULL. Only for types without
 * slices, which could be left pointing at borrowed memory.
 */
#define skink_state_edit(ctx, name)                                                          \
    (SKINKP_REQUIRE(skinkp_editable_##name, "this state holds slices: use skink_state_put"), \
     (skinkp_value_##name *)skinkp_state_edit(ctx, SKINKP_STATE_FOR(SKINKP_VALUES, name)))

/* Appends to a list, or folds into an accumulator. */
#define skink_state_add(ctx, name, value)                             \
    skink_raw_state_add(ctx, SKINKP_STATE_FOR(SKINKP_ADDABLES, name), \
                        SKINKP_POINTER_TO(skinkp_added_##name, value))

/* ---- Lists and maps ---- */

/* Past the end, skink_state_at is NULL. A map has no order; a removal moves its last item. */
#define skink_state_count(ctx, name) \
    skinkp_state_count(ctx, SKINKP_STATE_FOR(SKINKP_COLLECTIONS, name))
#define skink_state_at(ctx, name, index)                                                           \
    ((const skinkp_value_##name *)skinkp_state_at(ctx, SKINKP_STATE_FOR(SKINKP_COLLECTIONS, name), \
                                                  index, sizeof(skinkp_value_##name)))
#define skink_state_key_at(ctx, name, index)                                                     \
    ((const skinkp_key_##name *)skink_raw_state_key_at(ctx, SKINKP_STATE_FOR(SKINKP_MAPS, name), \
                                                       index))

/* Each takes a pointer to a map's key. NULL if it has no value. */
#define skink_state_find(ctx, name, key) \
    ((const skinkp_value_##name *)skink_raw_state_find(ctx, SKINKP_MAP_KEY(name, key)))
#define skink_state_insert(ctx, name, key, value)          \
    skink_raw_state_insert(ctx, SKINKP_MAP_KEY(name, key), \
                           SKINKP_POINTER_TO(skinkp_value_##name, value))
#define skink_state_remove(ctx, name, key) skink_raw_state_remove(ctx, SKINKP_MAP_KEY(name, key))

/* ---- How it is done ---- */

enum {
    SKINKP_VALUES = 1 << SKINK_STATE_VALUE,
    SKINKP_SINGLES = SKINKP_VALUES | 1 << SKINK_STATE_FOLDING,
    SKINKP_LISTS =
        1 << SKINK_STATE_LIST | 1 << SKINK_STATE_OPERATOR_LIST | 1 << SKINK_STATE_UNION_LIST,
    SKINKP_ADDABLES = SKINKP_LISTS | 1 << SKINK_STATE_FOLDING,
    SKINKP_MAPS = 1 << SKINK_STATE_MAP | 1 << SKINK_STATE_BROADCAST,
    SKINKP_COLLECTIONS = SKINKP_LISTS | SKINKP_MAPS,
};

/* NULL if it takes a call: for a TTL, or to report a mistake. */
SKINKP_INLINE const skink_direct_state *skinkp_direct(const skink_ctx *ctx,
                                                      const skink_state_def *def)
{
    const skink_direct_state *state = ctx->direct;

    for (; SKINKP_UNLIKELY(state->def != def); state++)
        if (state->def == NULL)
            return NULL;
    return SKINKP_UNLIKELY(ctx->entries == NULL) ? NULL : state;
}

SKINKP_INLINE const void *skinkp_direct_get(const skink_ctx *ctx, const skink_direct_state *state)
{
    uint64_t flags;

    __builtin_memcpy(&flags, ctx->entries[ctx->at], sizeof flags);
    return flags & state->present ? (const char *)ctx->entries[ctx->at] + state->offset : NULL;
}

SKINKP_INLINE const void *skinkp_state_get(skink_ctx *ctx, const skink_state_def *def)
{
    const skink_direct_state *state = skinkp_direct(ctx, def);

    return state != NULL ? skinkp_direct_get(ctx, state) : skink_raw_state_get(ctx, def);
}

SKINKP_INLINE void skinkp_state_clear(skink_ctx *ctx, const skink_state_def *def)
{
    const skink_direct_state *state = skinkp_direct(ctx, def);

    if (state == NULL || skinkp_direct_get(ctx, state) != NULL)
        skink_raw_state_clear(ctx, def);
}

/* Its `len` counts items. */
SKINKP_INLINE skink_bytes skinkp_direct_list(const skink_ctx *ctx, const skink_direct_state *state)
{
    skink_bytes list;

    __builtin_memcpy(&list, (const char *)ctx->entries[ctx->at] + state->offset, sizeof list);
    return list;
}

SKINKP_INLINE size_t skinkp_state_count(skink_ctx *ctx, const skink_state_def *def)
{
    const skink_direct_state *state =
        def->kind == SKINK_STATE_LIST ? skinkp_direct(ctx, def) : NULL;

    return state != NULL ? skinkp_direct_list(ctx, state).len : skink_raw_state_count(ctx, def);
}

SKINKP_INLINE const void *skinkp_state_at(skink_ctx *ctx, const skink_state_def *def, size_t index,
                                          size_t item_size)
{
    const skink_direct_state *state =
        def->kind == SKINK_STATE_LIST ? skinkp_direct(ctx, def) : NULL;
    skink_bytes list;

    if (state == NULL)
        return skink_raw_state_at(ctx, def, index);
    list = skinkp_direct_list(ctx, state);
    return index < list.len ? list.ptr + index * item_size : NULL;
}

SKINKP_INLINE void *skinkp_direct_edit(const skink_ctx *ctx, const skink_direct_state *state)
{
    char *entry = (char *)ctx->entries[ctx->at], *value = entry + state->offset;
    uint64_t flags;

    __builtin_memcpy(&flags, entry, sizeof flags);
    flags |= state->edited;
    __builtin_memcpy(entry, &flags, sizeof flags);
    return value;
}

SKINKP_INLINE void *skinkp_state_edit(skink_ctx *ctx, const skink_state_def *def)
{
    const skink_direct_state *state = skinkp_direct(ctx, def);

    return state != NULL ? skinkp_direct_edit(ctx, state) : skink_raw_state_edit(ctx, def);
}

/* `flat_size` is 0 for a value with slices. */
SKINKP_INLINE void skinkp_state_put(skink_ctx *ctx, const skink_state_def *def, const void *value,
                                    size_t flat_size)
{
    const skink_direct_state *state = flat_size > 0 ? skinkp_direct(ctx, def) : NULL;

    if (state != NULL)
        __builtin_memmove(skinkp_direct_edit(ctx, state), value, flat_size);
    else
        skink_raw_state_put(ctx, def, value);
}

#define SKINKP_STATE_FOR(kinds, id)                                         \
    (SKINKP_REQUIRE((int)(kinds) >> (int)skinkp_sort_##id & 1,              \
                    #id " is another kind of state than this call is for"), \
     &(id))
#define SKINKP_MAP_KEY(id, key) \
    SKINKP_STATE_FOR(SKINKP_MAPS, id), SKINKP_POINTER_TO(skinkp_key_##id, key)

#define SKINKP_STATE(state_kind, id, Value, Added, editable, ...)                \
    typedef Value skinkp_value_##id;                                             \
    typedef Added skinkp_added_##id;                                             \
    enum { skinkp_editable_##id = (editable), skinkp_sort_##id = (state_kind) }; \
    static const skink_state_def id = {.size = sizeof(skink_state_def),          \
                                       .name = #id,                              \
                                       .kind = (state_kind),                     \
                                       __VA_ARGS__.direct = 1}

#define SKINKP_STATE_1(kind, id, T, ...) \
    SKINKP_STATE(kind, id, T, T, SKINKP_FLAT(T), .type = skink_type_of(T), __VA_ARGS__)

#define SKINKP_STATE_2(kind, id, K, T, ...)                                                \
    typedef K skinkp_key_##id;                                                             \
    SKINKP_STATE(kind, id, T, T, false, .type = skink_type_of(T), .key = skink_type_of(K), \
                 __VA_ARGS__)

#define SKINKP_FOLDING_STATE(fn_kind, id, f, ...)                                  \
    SKINKP_ASSERT((int)skinkp_kind_##f == (int)(fn_kind),                          \
                  #f " is bound as another kind of function");                     \
    SKINKP_STATE(SKINK_STATE_FOLDING, id, skinkp_acc_##f, skinkp_input_##f, false, \
                 .fold = &skink_fn_##f, __VA_ARGS__)

#endif
