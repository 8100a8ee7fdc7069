/*
 * A job's declared state, as values of the backend. With a TTL, each item has the time of its last
 * write beside it:
 *
 *     value, accumulator   item              an item is T, or (value, written)
 *     list                 [item, ...]
 *     map                  ([entry, ...])    an entry is (key, value) or (key, value, written)
 *
 * An item of a list counts as written no earlier than those before it.
 */
#ifndef SKINK_OPERATORS_USER_STATE_H
#define SKINK_OPERATORS_USER_STATE_H

#include "graph/function.h"
#include "operators/aggregator.h"
#include "state/owned_map.h"
#include "state/walk.h"

struct udf;

struct user_state {
    const skink_state_def *handle;
    const skink_state_def *def;
    const struct state *state;
    enum { SHAPE_SINGLE, SHAPE_LIST, SHAPE_MAP } shape;
    const skink_type *item;
    size_t value_offset;
    size_t written_offset;
    int64_t ttl_ms; /* 0 for none */
    struct aggregator aggregator;

    struct walk sweep; /* the current pass of the clean-up */
    int64_t sweep_ns;  /* when it goes on */
    size_t swept_keys; /* in the table, after a step that found much; or 0 */
};

struct user_map {
    struct owned_map map;
    int64_t oldest_ms; /* no entry was written earlier; not stored */
};

void user_state_declare(struct user_state *self, struct udf *udf,
                        const struct function_state *declared);

/* ---- Expiry (ttl.c) ---- */

int64_t ttl_now_ms(struct udf *udf);

static inline int64_t *ttl_written(const struct user_state *self, const void *item)
{
    return (int64_t *)((char *)item + self->written_offset);
}

static inline bool ttl_has_expired(const struct user_state *self, struct udf *udf, const void *item)
{
    return self->ttl_ms != 0 && ttl_now_ms(udf) - *ttl_written(self, item) >= self->ttl_ms;
}

static inline void ttl_touch(const struct user_state *self, struct udf *udf, const void *item)
{
    if (self->ttl_ms != 0)
        *ttl_written(self, item) = ttl_now_ms(udf);
}

/* Removes what has expired of one key's state. */
void ttl_purge(const struct user_state *self, struct udf *udf, struct key_entry *entry);

/* Purges some more keys if that is due, and has the operator woken for the next. */
void user_states_clean_up(struct udf *udf);

#endif
