/* What a job's entry function works on: its flags, its options, and the StreamGraph so far. */
#ifndef SKINK_GRAPH_ENV_H
#define SKINK_GRAPH_ENV_H

#include "graph/program.h"

/* The partitioner of an input for which the job named none. */
enum { PARTITION_UNSET = -1 };

/* One output of one operator, on its way into another. */
struct stream_input {
    uint32_t from; /* an operator's index */
    uint32_t from_output;
    uint32_t to_input;
    int partitioner;
    skink_str function; /* of a custom partitioner */
};

struct stream_operator {
    graph_operator spec; /* chaining sets its parent */
    skink_opts opts;
    const char *stem; /* of its default uid */
    const struct stream_input *inputs;
    size_t input_count;
    bool unbounded;     /* a source that may never end */
    bool timed;         /* what it emits has event time */
    bool follows_input; /* by default it has the parallelism of its input, as in Flink */
    bool sees_splits;   /* it is chained to its source even when chaining is switched off */
    bool has_dead_letters;

    enum { NOT_IN_LOOP, LOOP_HEAD, LOOP_BODY, LOOP_TAIL } loop_role;
    uint32_t loop; /* the head's index, plus 1 */
};

/* A stream: the outputs that flow into whichever operator is applied to it. */
struct skink_node {
    skink_env *env;
    size_t job; /* how many the env had executed before it was made */
    const skink_type *type;
    const struct stream_input *inputs;
    size_t input_count;
    bool timed;
    graph_key key;
    const skink_type *key_type;
    struct windowing *windowing; /* NULL unless it is windowed */
};

struct job_flag {
    const char *name;
    const char *value; /* NULL if it has none */
    bool asked_for;
};

struct skink_env {
    const struct program_call *call;
    const struct program *program; /* NULL in the test harness */
    struct config *config;
    struct arena arena;
    struct buffer flags;      /* of struct job_flag */
    struct buffer flag_names; /* of const char *: those that the job has asked for */
    struct buffer operators;  /* of struct stream_operator, each after its inputs */
    skink_node inert;         /* what builder calls return after an error */
    struct buffer listeners;  /* of skink_listener */
    struct buffer modules;    /* of skink_str: those that the job being built needs */
    struct inbox *inbox;      /* of the job that is being built, or NULL */
    struct skink_job *jobs;   /* the latest first */
    size_t executed;
    bool failed;
    struct error error;
};

void env_init(skink_env *env, const struct program_call *call);
void env_free(skink_env *env);

/* Keeps the first error, with the source line of `site` if there is one. Returns the inert node. */
skink_node *env_refuse(skink_env *env, const skink_opts *site, const struct error *error);

/* Lists a module in the graph. An operator whose kind is "MODULE/NAME" needs no such call. */
void env_need_module(skink_env *env, skink_str name);

/* Checks and chains the operators so far. The graph lives in the env's arena. */
int env_make_graph(skink_env *env, const char *job_name, job_graph *graph, struct error *error);

/* Once the entry function has returned: sees out the jobs that cannot be left running. */
int env_settle_jobs(skink_env *env, bool has_failed, struct error *error);
/* Of the latest job that the entry function has seen fail, or NULL. */
const struct error *env_job_failure(const skink_env *env);
void env_release_jobs(skink_env *env);

void flags_parse(skink_env *env);
int flags_check_all_known(const skink_env *env, struct error *error);

static inline struct stream_operator *env_operator(const skink_env *env, size_t index)
{
    return &BUFFER_ITEMS(&env->operators, struct stream_operator)[index];
}

/* Puts the operator's source line before the message. Returns -1. */
int operator_refused(const struct stream_operator *op, struct error *error);

/* Marks the operators between each iteration's head and its tail, and checks what it finds. */
int loops_trace(skink_env *env, struct error *error);

/* Gives each operator its identity, and a uid if it has none. */
int identify_operators(skink_env *env, struct error *error);

/* Folds the operators into chains. The graph lives in the env's arena. */
int chain_operators(skink_env *env, job_graph *graph, struct error *error);

#endif
