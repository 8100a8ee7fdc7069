/* Folding records into an accumulator that is owned state: by a job's function, or a built-in. */
#ifndef SKINK_OPERATORS_AGGREGATOR_H
#define SKINK_OPERATORS_AGGREGATOR_H

#include "graph/specs.h"
#include "task/operator.h"

struct aggregator {
    const skink_type *type; /* of the accumulator */
    struct pool *pool;

    /* A reduce or an aggregate function. */
    const skink_fn *fn;
    skink_ctx *ctx;
    void *spare; /* room for an accumulator */

    /* Its functions, if the accumulator is flat, so that they can change it in place. */
    void (*add)(skink_ctx *, void *acc, const void *record);
    void (*merge)(skink_ctx *, void *acc, const void *other);

    /* Or else. */
    enum { FOLD_SUM, FOLD_MIN, FOLD_MAX, FOLD_MIN_BY, FOLD_MAX_BY } how;
    skink_field field;
};

void aggregator_of_function(struct aggregator *self, struct op *op, const skink_fn *fn,
                            skink_ctx *ctx);

/*
 * Of the operator's function, which it prepares, or else of the fold. It has no type if the
 * function takes whole windows. False if it has failed the task.
 */
bool aggregator_of_operator(struct aggregator *self, struct udf *udf, struct op *op,
                            const fold_spec *fold);

void aggregator_add_slowly(const struct aggregator *self, void *acc, bool first,
                           const void *record);

/* `acc` is all zeroes before its first record. */
static inline void aggregator_add(const struct aggregator *self, void *acc, bool first,
                                  const void *record)
{
    if (LIKELY(self->add != NULL && !first))
        self->add(self->ctx, acc, record);
    else
        aggregator_add_slowly(self, acc, first, record);
}

void aggregator_merge_slowly(const struct aggregator *self, void *acc, bool first,
                             const void *other);

/* `other` has had a record, and stays as it is. */
static inline void aggregator_merge(const struct aggregator *self, void *acc, bool first,
                                    const void *other)
{
    if (LIKELY(self->merge != NULL && !first))
        self->merge(self->ctx, acc, other);
    else
        aggregator_merge_slowly(self, acc, first, other);
}

/* Emits the result, with the link's timestamp. */
void aggregator_emit(const struct aggregator *self, const void *acc, struct link *link);

/* Calls a function that changes an owned value, and then takes over the slices that it has set. */
void owned_change(struct pool *pool, const skink_type *type, void *value, void *spare,
                  void (*change)(skink_ctx *, void *, const void *), skink_ctx *ctx,
                  const void *with);

#endif
