/*
 * What a checkpoint remembers of an operator besides its uid and its states, so that a later
 * version of the job can be held against it. These records are stored.
 */
#ifndef SKINK_GRAPH_IDENTITY_H
#define SKINK_GRAPH_IDENTITY_H

#include "record/record.h"

/*
 * Hashes that tell operators of one stem apart (graph/uids.c). Traits stand for its settings and
 * for each operator around it, so that most outlast an edit. A signature stands for its name, or
 * for all that comes before or after it.
 */
SKINK_LIST(operator_marks, uint64_t);

/* What one input is keyed by. It has no fields if a function picks it, and no schema without one.
 */
SKINK_RECORD(input_key, (skink_str, fields), (skink_bytes, schema));
SKINK_LIST(operator_keys, input_key);

SKINK_RECORD(operator_identity, (skink_str, name),
             (skink_str, stem), /* of its default uid; empty if the job has given it one */
             (operator_marks, traits), (operator_marks, signatures), (operator_keys, keys),
             (skink_str, layout) /* what gives its state its meaning, in words that must stay */
);

static inline skink_str default_uid(skink_str stem, unsigned number, struct arena *arena)
{
    return arena_printf(arena, STR_FORMAT "#%u", STR_ARG(stem), number);
}

#endif
