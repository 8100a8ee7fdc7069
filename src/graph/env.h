/* What a job's entry function works on: its flags, its options, and the StreamGraph so far. */
#ifndef SKINK_GRAPH_ENV_H
#define SKINK_GRAPH_ENV_H

#include "graph/program.h"

/* The partitioner of an input for which the job named none. */
enum { PARTITION_UNSET = -1 };

struct stream_input {
    uint32_t from; /* an operator's index */
    int partitioner;
};

struct stream_operator {
    graph_operator spec; /* chaining sets the parent, and the uid if it is empty */
    skink_opts opts;
    const struct stream_input *inputs;
    size_t input_count;
};

/* A stream: the outputs that flow into whichever operator is applied to it. */
struct skink_node {
    skink_env *env;
    const skink_type *type;
    const struct stream_input *inputs;
    size_t input_count;
    skink_str key;
};

struct job_flag {
    const char *name;
    const char *value; /* NULL if it has none */
    bool asked_for;
};

struct skink_env {
    const struct program_call *call;
    struct config *config;
    struct arena arena;
    struct buffer flags;      /* of struct job_flag */
    struct buffer flag_names; /* of const char *: those that the job has asked for */
    struct buffer operators;  /* of struct stream_operator, each after its inputs */
    skink_node inert;         /* what builder calls return after an error */
    size_t executed;
    bool failed;
    struct error error;
};

void env_init(skink_env *env, const struct program_call *call);
void env_free(skink_env *env);

/* Keeps the first error, with the source line of `site` if there is one. Returns the inert node. */
skink_node *env_refuse(skink_env *env, const skink_opts *site, const struct error *error);

void flags_parse(skink_env *env);
int flags_check_all_known(const skink_env *env, struct error *error);

/* Folds the operators into chains. The graph lives in the env's arena. */
int chain_operators(skink_env *env, job_graph *graph, struct error *error);

#endif
