/* Sorts the records of an operator's inputs out by key, and keeps their order within each. */
#ifndef SKINK_OPERATORS_GROUPING_H
#define SKINK_OPERATORS_GROUPING_H

#include "task/operator.h"

/* Some records of each input. */
struct stretch {
    struct slice records[OPERATOR_INPUTS_MAX];
};

/* Where one key's records lie once they are sorted. */
struct tally {
    uint32_t count[OPERATOR_INPUTS_MAX];
    uint32_t end[OPERATOR_INPUTS_MAX];
};

/* A zeroed one may be freed. */
struct grouping {
    const struct op *op;
    struct key_table keys;                     /* with a tally each */
    struct buffer sorted[OPERATOR_INPUTS_MAX]; /* shallow copies */

    struct buffer entries[OPERATOR_INPUTS_MAX]; /* of struct key_entry *, by record */
    struct key *batch_keys;
    uint64_t *hashes;
    struct key_scratch key_scratch;
    struct buffer made;
};

void grouping_init(struct grouping *self, struct op *op);
void grouping_free(struct grouping *self);

/* `keys` has to be empty, as key_table_clear leaves it. */
void grouping_sort(struct grouping *self, const struct stretch *stretches, size_t count);

size_t grouping_memory(const struct grouping *self);

static inline struct tally *grouping_tally(const struct grouping *self, struct key_entry *entry)
{
    return (struct tally *)((char *)entry + key_table_payload_offset(self->keys.form));
}

/* An entry's records of one input. There are none of an input that the operator lacks. */
static inline skink_group grouping_group(const struct grouping *self, struct key_entry *entry,
                                         size_t input)
{
    const struct tally *tally = grouping_tally(self, entry);

    if (input == self->op->spec->inputs.len)
        return (skink_group){0};
    return (skink_group){self->sorted[input].data + (tally->end[input] - tally->count[input]) *
                                                        self->op->inputs[input].type->value_size,
                         tally->count[input]};
}

#endif
