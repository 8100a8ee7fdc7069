/*
 * What a checkpoint remembers of an operator besides its uid and its states, so that a later
 * version of the job can be held against it. These records are stored.
 */
#ifndef SKINK_GRAPH_IDENTITY_H
#define SKINK_GRAPH_IDENTITY_H

#include "record/record.h"

/* Hashes that tell operators of one stem apart. Their order is stored. */
enum operator_trait {
    TRAIT_NAME,       /* its .name */
    TRAIT_SETTINGS,   /* its params, path, key and the like */
    TRAIT_SOURCES,    /* where its records come from */
    TRAIT_UPSTREAM,   /* and all that they pass on the way */
    TRAIT_DOWNSTREAM, /* all that its output passes */
    TRAIT_POSITION,   /* the whole job, and its place in that */
    TRAIT_COUNT,
};

SKINK_LIST(operator_traits, uint64_t);

SKINK_RECORD(operator_identity, (skink_str, name),
             (skink_str, stem), /* of its default uid; empty if the job has given it one */
             (operator_traits, traits),
             (skink_str, layout) /* in words, the settings that give its state its meaning */
);

#endif
