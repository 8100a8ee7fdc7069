#include "operators/aggregator.h"

#include <math.h>

#include "operators/udf.h"
#include "record/schema.h"

void aggregator_of_function(struct aggregator *self, struct op *op, const skink_fn *fn,
                            skink_ctx *ctx)
{
    *self = (struct aggregator){fn->acc,
                                &op->backend.pool,
                                fn,
                                ctx,
                                .spare = arena_zeroed(&op->task->arena, fn->acc->value_size),
                                .add = fn->acc->flat ? fn->add : NULL,
                                .merge = fn->acc->flat ? fn->merge : NULL};
}

static bool aggregator_of_fold(struct aggregator *self, struct op *op, const fold_spec *fold)
{
    static const char *const names[] = {"sum", "min", "max", "min_by", "max_by"};
    struct error error;

    *self = (struct aggregator){.type = op->inputs[0].type, .pool = &op->backend.pool};
    while (self->how < COUNT_OF(names) && !str_is(fold->how, names[self->how]))
        self->how++;
    if (self->how == COUNT_OF(names))
        operator_refuse(op, "this Skink has no \"" STR_FORMAT "\"", STR_ARG(fold->how));
    else if (type_find_field(self->type, fold->field, &self->field, &error) != 0)
        operator_fail(op, &error);
    return !op->task->failed;
}

bool aggregator_of_operator(struct aggregator *self, struct udf *udf, struct op *op,
                            const fold_spec *fold)
{
    udf->op = op;
    if (op->spec->function.name.len == 0)
        return aggregator_of_fold(self, op, fold);
    if (!udf_prepare(udf, op, &op->spec->function))
        return false;
    if (udf->function.fn.add != NULL)
        aggregator_of_function(self, op, &udf->function.fn, &udf->ctx);
    return true;
}

/* Integers wrap around, as they do in Flink. */
static inline void add_to(const skink_type *type, void *total, const void *value)
{
    if (type->kind != SKINK_TYPE_FLOAT)
        scalar_put_bits(type, total, scalar_uint(type, total) + scalar_uint(type, value));
    else if (type->value_size == sizeof(double))
        *(double *)total += *(const double *)value;
    else
        *(float *)total += *(const float *)value;
}

/* Java's order for floating point: -0.0 comes before 0.0, and NaN after everything. */
static bool is_less(const skink_type *type, const void *a, const void *b)
{
    double x, y;

    if (type->kind == SKINK_TYPE_INT)
        return scalar_int(type, a) < scalar_int(type, b);
    if (type->kind == SKINK_TYPE_UINT)
        return scalar_uint(type, a) < scalar_uint(type, b);
    x = scalar_real(type, a);
    y = scalar_real(type, b);
    return isnan(y) ? !isnan(x) : x < y || (x == y && signbit(x) && !signbit(y));
}

static inline void fold(const struct aggregator *self, void *acc, const void *record)
{
    const skink_type *type = self->field.type;
    const void *theirs = (const char *)record + self->field.offset;
    void *ours = (char *)acc + self->field.offset;

    if (self->how == FOLD_SUM) {
        add_to(type, ours, theirs);
    } else if (self->how == FOLD_MIN || self->how == FOLD_MIN_BY ? is_less(type, theirs, ours)
                                                                 : is_less(type, ours, theirs)) {
        if (self->how == FOLD_MIN || self->how == FOLD_MAX)
            memcpy(ours, theirs, type->value_size);
        else
            owned_assign(self->pool, self->type, acc, record);
    }
}

void owned_change(struct pool *pool, const skink_type *type, void *value, void *spare,
                  void (*change)(skink_ctx *, void *, const void *), skink_ctx *ctx,
                  const void *with)
{
    value_copy(spare, value, type->value_size);
    change(ctx, spare, with);
    owned_assign(pool, type, value, spare);
}

void aggregator_add_slowly(const struct aggregator *self, void *acc, bool first, const void *record)
{
    if (first && (self->fn == NULL || self->fn->kind == SKINK_FN_REDUCE))
        owned_copy(self->pool, self->type, acc, record);
    else if (self->fn == NULL)
        fold(self, acc, record);
    else if (self->add != NULL)
        self->add(self->ctx, acc, record);
    else
        owned_change(self->pool, self->type, acc, self->spare, self->fn->add, self->ctx, record);
}

void aggregator_merge_slowly(const struct aggregator *self, void *acc, bool first,
                             const void *other)
{
    if (first)
        owned_copy(self->pool, self->type, acc, other);
    else if (self->fn == NULL)
        fold(self, acc, other);
    else
        owned_change(self->pool, self->type, acc, self->spare, self->fn->merge, self->ctx, other);
}

void aggregator_emit(const struct aggregator *self, const void *acc, struct link *link)
{
    if (self->fn != NULL && self->fn->apply != NULL)
        self->fn->apply(self->ctx, (skink_group){acc, 1}, (skink_group){0}, &link->out);
    else
        link_emit(link, acc, link->out.timestamp);
}
