#include "graph/draft.h"

#include "base/limits.h"
#include "config/config.h"

bool draft_step(struct draft *draft, int status)
{
    if (status != 0)
        env_refuse(draft->env, &draft->op.opts, &draft->error);
    return !draft->env->failed;
}

bool draft_refuse(struct draft *draft, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    error_set_list(&draft->error, ERROR_INVALID, format, arguments);
    va_end(arguments);
    return draft_step(draft, -1);
}

skink_str draft_text(struct draft *draft, const char *text)
{
    return arena_str(draft->arena, str_of(text));
}

const skink_type *draft_type(struct draft *draft, const skink_type *theirs)
{
    const skink_type *type = type_import(theirs, draft->arena, &draft->error);

    draft_step(draft, type != NULL ? 0 : -1);
    return type;
}

skink_node *draft_node(struct draft *draft, skink_node node)
{
    node.env = draft->env;
    node.job = draft->env->executed;
    return draft->env->failed ? &draft->env->inert : arena_copy(draft->arena, &node, sizeof node);
}

bool draft_takes(struct draft *draft, const skink_node *input)
{
    if (input != NULL && input->job != draft->env->executed)
        draft_refuse(draft, "the stream belongs to a job that has been executed");
    return !draft->env->failed;
}

void draft_check_span(struct draft *draft, const char *option, int64_t ms)
{
    if (ms < 0 || ms > SPAN_MOST_MS)
        draft_refuse(draft, "%s is %lld, which is negative or absurdly long", option,
                     (long long)ms);
}

void draft_check_spare(struct draft *draft, const int64_t *spare, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (spare[i] != 0)
            draft_refuse(draft, "the job uses an option of a newer Skink");
}

static bool is_resource_name(const char *text)
{
    skink_str rest = str_of(text), name;

    return config_next_resource(&rest, &name) && str_is(name, text) && strpbrk(text, ". ") == NULL;
}

static bool check_options(struct draft *draft)
{
    skink_opts *opts = &draft->op.opts;

    draft_check_spare(draft, opts->skinkp_spare, COUNT_OF(opts->skinkp_spare));
    if (opts->parallelism < 0 || opts->parallelism > LIMIT_PARALLELISM)
        return draft_refuse(draft, "the parallelism is %lld, and must lie between 1 and %d",
                            (long long)opts->parallelism, LIMIT_PARALLELISM);
    if (opts->ttl_ms < 0)
        return draft_refuse(draft, ".ttl_ms is negative");
    if (opts->resource != NULL && !is_resource_name(opts->resource))
        return draft_refuse(draft, "\"%s\" cannot be the name of an external resource",
                            opts->resource);
    if (opts->slot_group != NULL)
        opts->slot_group = draft_text(draft, opts->slot_group).ptr;
    return !draft->env->failed;
}

bool draft_begin_with(struct draft *draft, skink_env *env, const skink_node *input,
                      const void *theirs, void *ours, size_t size)
{
    int status;

    *draft = (struct draft){.env = env, .arena = &env->arena, .inputs = {input}};
    status = abi_import(ours, size, theirs, &draft->error);
    memcpy(&draft->op.opts, ours,
           size < sizeof(skink_opts) ? offsetof(skink_opts, name) : sizeof(skink_opts));
    draft->op.timed = input != NULL && input->timed;
    return draft_step(draft, status) && draft_takes(draft, input) && check_options(draft);
}

bool draft_begin(struct draft *draft, skink_env *env, const skink_node *input,
                 const skink_opts *opts)
{
    skink_opts ours;

    return draft_begin_with(draft, env, input, opts, &ours, sizeof ours);
}

static void encode_params(struct draft *draft, const skink_any *given,
                          const struct function *function, graph_function *spec)
{
    const skink_type *wanted = function->opts.params;
    const skink_type *type = given != NULL ? draft_type(draft, given->type) : NULL;
    const char *name = function->fn.name;

    if (wanted == NULL && type != NULL)
        draft_refuse(draft, "\"%s\" takes no .params", name);
    else if (wanted != NULL && type == NULL)
        draft_refuse(draft, "\"%s\" needs .params of type %s", name, wanted->name);
    else if (wanted != NULL && !type_matches(type, wanted, TYPE_SAME_LAYOUT))
        draft_refuse(draft, "\"%s\" takes .params of type %s, not %s", name, wanted->name,
                     type->name);
    else if (wanted != NULL)
        spec->params = record_encode_in(type, given->value, draft->arena);
}

static bool is_broadcast(const skink_node *input)
{
    for (size_t i = 0; input != NULL && i < input->input_count; i++)
        if (input->inputs[i].partitioner != SKINK_BROADCAST)
            return false;
    return input != NULL;
}

static void check_state(struct draft *draft, const struct function *function, const skink_type *key)
{
    const char *name = function->fn.name;

    for (size_t i = 0; i < function->state_count; i++) {
        const skink_state_def *def = &function->states[i].def;

        if (key == NULL && state_kind_is_keyed(def->kind))
            draft_refuse(draft,
                         "\"%s\" has the keyed state \"%s\", so its input needs skink_key_by", name,
                         def->name);
        if (def->kind == SKINK_STATE_BROADCAST && !is_broadcast(draft->inputs[1]))
            draft_refuse(
                draft,
                "\"%s\" has the broadcast state \"%s\", so its second input needs skink_broadcast",
                name, def->name);
    }
    if (key == NULL && function->opts.key != NULL)
        draft_refuse(draft, "\"%s\" asks for a key, so its input needs skink_key_by", name);
    else if (key == NULL && function->fn.on_timer != NULL)
        draft_refuse(draft, "\"%s\" has timers, so its input needs skink_key_by", name);
    else if (function->opts.key != NULL && !type_matches(key, function->opts.key, TYPE_SAME_SHAPE))
        draft_refuse(draft, "\"%s\" asks for a key of type %s, and its input has another", name,
                     function->opts.key->name);
}

bool draft_check_function(struct draft *draft, const skink_fn *theirs, const skink_any *params,
                          struct function *function, graph_function *spec)
{
    const skink_node *const *inputs = draft->inputs;

    if (!draft_step(draft, function_import(function, theirs, draft->arena, &draft->error)))
        return false;
    for (size_t i = 0; i < 2; i++) {
        const skink_type *takes = i == 0 ? function->fn.in : function->fn.second;

        if (inputs[i] != NULL && takes != NULL &&
            !type_matches(inputs[i]->type, takes, TYPE_SAME_LAYOUT))
            return draft_refuse(draft, "\"%s\" takes %s, and its input is %s", theirs->name,
                                takes->name, inputs[i]->type->name);
    }
    spec->name = draft_text(draft, theirs->name);
    encode_params(draft, params, function, spec);
    check_state(draft, function, inputs[0] != NULL ? inputs[0]->key_type : NULL);
    return !draft->env->failed;
}

bool draft_function(struct draft *draft, const skink_fn *theirs, struct function *function)
{
    if (!draft_check_function(draft, theirs, draft->op.opts.params, function,
                              &draft->op.spec.function))
        return false;
    draft->output = function->fn.kind == SKINK_FN_SINK ? NULL : function->fn.out;
    return true;
}

bool draft_needs_timestamps(struct draft *draft, const char *what)
{
    if (draft->inputs[0]->timed && (draft->inputs[1] == NULL || draft->inputs[1]->timed))
        return true;
    error_set(&draft->error, ERROR_INVALID, "%s needs event time, and its input has no timestamps",
              what);
    error_hint(&draft->error,
               "Put skink_event_time or skink_ingestion_time before it. A source that "
               "sets them itself says so with .timestamps = true in its binding.");
    return draft_step(draft, -1);
}

bool draft_needs_same_keys(struct draft *draft)
{
    const skink_type *first = draft->inputs[0]->key_type, *second = draft->inputs[1]->key_type;

    if ((first == NULL) != (second == NULL))
        return draft_refuse(draft, "only one of the two inputs has a key");
    if (first != NULL && !type_matches(first, second, TYPE_SAME_SHAPE))
        return draft_refuse(draft, "the keys of the two inputs differ in type");
    return true;
}

static void add_inputs(struct draft *draft)
{
    graph_input *specs = ARENA_NEW(draft->arena, graph_input, 2);
    input_key *keys = ARENA_NEW(draft->arena, input_key, 2);
    struct stream_operator *op = &draft->op;
    struct buffer all = {0};

    op->spec.inputs.items = specs;
    for (uint32_t i = 0; i < 2 && draft->inputs[i] != NULL; i++) {
        const skink_node *node = draft->inputs[i];

        if (node->key_type != NULL)
            keys[i] = (input_key){node->key.fields, schema_of(node->key_type, draft->arena)};
        specs[op->spec.inputs.len++] =
            (graph_input){schema_of(node->type, draft->arena), node->key, is_broadcast(node)};
        for (size_t j = 0; j < node->input_count; j++) {
            struct stream_input input = node->inputs[j];

            input.to_input = i;
            buffer_append(&all, &input, sizeof input);
        }
    }
    op->spec.identity.keys = (operator_keys){keys, op->spec.inputs.len};
    op->inputs = arena_copy(draft->arena, all.data, all.size);
    op->input_count = BUFFER_COUNT(&all, struct stream_input);
    buffer_free(&all);
}

skink_node *draft_side_output(struct draft *draft, uint32_t from, const char *name,
                              const skink_type *type)
{
    struct stream_operator *op = env_operator(draft->env, from);
    struct stream_input output = {.from = from, .partitioner = PARTITION_UNSET};
    graph_outputs known = op->spec.outputs;

    while (output.from_output < known.len && !str_is(known.items[output.from_output].name, name))
        output.from_output++;
    if (output.from_output == known.len) {
        graph_output *outputs = ARENA_NEW(draft->arena, graph_output, known.len + 1);

        for (size_t i = 0; i < known.len; i++)
            outputs[i] = known.items[i];
        outputs[known.len] = (graph_output){draft_text(draft, name), schema_of(type, draft->arena)};
        op->spec.outputs = (graph_outputs){outputs, known.len + 1};
    } else if (!type_matches(
                   schema_type(known.items[output.from_output].schema, draft->arena, &draft->error),
                   type, TYPE_SAME_LAYOUT)) {
        draft_refuse(draft, "the side output \"%s\" is read as two types", name);
    }
    return draft_node(draft,
                      (skink_node){.type = type,
                                   .inputs = arena_copy(draft->arena, &output, sizeof output),
                                   .input_count = 1,
                                   .timed = op->timed});
}

skink_node *draft_add(struct draft *draft, const char *kind, const char *name)
{
    struct stream_operator *op = &draft->op;
    skink_env *env = draft->env;
    uint32_t index = BUFFER_COUNT(&env->operators, struct stream_operator);

    if (index == LIMIT_OPERATORS)
        draft_refuse(draft, "a job has at most %d operators", LIMIT_OPERATORS);
    if (op->opts.params != NULL && op->spec.function.name.len == 0)
        draft_refuse(draft, "\"%s\" takes no .params", name);
    if (env->failed)
        return &env->inert;
    op->stem = draft_text(draft, name).ptr;
    op->spec.kind = draft_text(draft, kind);
    op->spec.name = draft_text(draft, op->opts.name != NULL ? op->opts.name : name);
    op->spec.uid = draft_text(draft, op->opts.uid);
    op->spec.resource = draft_text(draft, op->opts.resource);
    op->spec.ttl_ms = op->opts.ttl_ms;
    add_inputs(draft);
    buffer_append(&env->operators, op, sizeof *op);
    return draft->output != NULL ? draft_side_output(draft, index, "", draft->output) : &env->inert;
}
