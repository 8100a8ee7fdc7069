/* The calls behind skink.h's builder macros. Each checks what the compiler could not. */
#include "base/limits.h"
#include "fs/fs.h"
#include "graph/env.h"
#include "graph/function.h"
#include "record/key.h"

/* An operator on its way into the graph. After a failed step, the others do nothing. */
struct draft {
    skink_env *env;
    const skink_node *input;
    const skink_type *output;
    struct stream_operator op;
    struct error error;
};

static bool step(struct draft *draft, int status)
{
    if (status != 0)
        env_refuse(draft->env, &draft->op.opts, &draft->error);
    return !draft->env->failed;
}

#define REFUSE(draft, ...) step(draft, error_set(&(draft)->error, ERROR_INVALID, __VA_ARGS__))

static skink_str keep(struct draft *draft, const char *text)
{
    return arena_str(&draft->env->arena, str_of(text));
}

static bool begin(struct draft *draft, skink_env *env, const skink_node *input,
                  const skink_opts *theirs)
{
    skink_opts *opts = &draft->op.opts;

    *draft = (struct draft){.env = env, .input = input};
    if (!step(draft, abi_import(opts, sizeof *opts, theirs, &draft->error)))
        return false;
    if (opts->parallelism < 0 || opts->parallelism > LIMIT_PARALLELISM)
        return REFUSE(draft, "the parallelism is %lld, and must lie between 1 and %d",
                      (long long)opts->parallelism, LIMIT_PARALLELISM);
    if (opts->slot_group != NULL)
        opts->slot_group = keep(draft, opts->slot_group).ptr;
    return true;
}

static skink_node *new_node(skink_env *env, skink_node node)
{
    return arena_copy(&env->arena, &node, sizeof node);
}

static skink_node *add(struct draft *draft, const char *kind, const char *subject, const char *name)
{
    struct stream_operator *op = &draft->op;
    skink_env *env = draft->env;
    struct stream_input output = {BUFFER_COUNT(&env->operators, *op), PARTITION_UNSET};

    if (output.from == LIMIT_OPERATORS)
        REFUSE(draft, "a job has at most %d operators", LIMIT_OPERATORS);
    if (op->opts.params != NULL && op->spec.params.len == 0)
        REFUSE(draft, "\"%s\" takes no .params", name);
    if (env->failed)
        return &env->inert;
    op->spec.kind = keep(draft, kind);
    op->spec.subject = keep(draft, subject);
    op->spec.name = keep(draft, op->opts.name != NULL ? op->opts.name : name);
    op->spec.uid = keep(draft, op->opts.uid);
    if (draft->input != NULL) {
        op->spec.input = schema_of(draft->input->type, &env->arena);
        op->spec.key = draft->input->key;
        op->inputs = draft->input->inputs;
        op->input_count = draft->input->input_count;
    }
    if (draft->output != NULL)
        op->spec.output = schema_of(draft->output, &env->arena);
    buffer_append(&env->operators, op, sizeof *op);
    return new_node(env, (skink_node){.env = env,
                                      .type = draft->output,
                                      .inputs = arena_copy(&env->arena, &output, sizeof output),
                                      .input_count = 1});
}

static const skink_type *import(struct draft *draft, const skink_type *theirs)
{
    const skink_type *type = type_import(theirs, &draft->env->arena, &draft->error);

    step(draft, type != NULL ? 0 : -1);
    return type;
}

static void encode_params(struct draft *draft, const struct function *function)
{
    const skink_any *given = draft->op.opts.params;
    const skink_type *wanted = function->opts.params, *type;

    if (wanted == NULL)
        return;
    if (given == NULL) {
        REFUSE(draft, "\"%s\" needs .params of type %s", function->fn.name, wanted->name);
        return;
    }
    type = import(draft, given->type);
    if (type != NULL && !type_matches(type, wanted, TYPE_SAME_LAYOUT))
        REFUSE(draft, "\"%s\" takes .params of type %s, not %s", function->fn.name, wanted->name,
               type->name);
    else if (type != NULL)
        draft->op.spec.params = record_encode_in(type, given->value, &draft->env->arena);
}

static void check_key(struct draft *draft, const struct function *function)
{
    const skink_type *wanted = function->opts.key;
    bool keyed = draft->input != NULL && draft->input->key.len > 0;
    struct key_selector key;

    for (size_t i = 0; i < function->state_count; i++)
        if (!keyed && state_kind_is_keyed(function->states[i].def.kind))
            REFUSE(draft, "\"%s\" has the keyed state \"%s\", so its input needs skink_key_by",
                   function->fn.name, function->states[i].def.name);
    if (wanted != NULL && !keyed)
        REFUSE(draft, "\"%s\" asks for a key, so its input needs skink_key_by", function->fn.name);
    else if (wanted != NULL &&
             step(draft, key_selector_init(&key, draft->input->type, draft->input->key,
                                           &draft->env->arena, &draft->error)) &&
             !type_matches(key.type, wanted, TYPE_SAME_SHAPE))
        REFUSE(draft, "\"%s\" asks for a key of type %s, which \"" STR_FORMAT "\" is not",
               function->fn.name, wanted->name, STR_ARG(draft->input->key));
}

static skink_node *add_function(skink_env *env, const skink_node *input, const skink_fn *fn,
                                const skink_opts *opts)
{
    struct function function;
    struct draft draft;

    if (!begin(&draft, env, input, opts) ||
        !step(&draft, function_import(&function, fn, &env->arena, &draft.error)))
        return &env->inert;
    if (input != NULL && !type_matches(input->type, function.fn.in, TYPE_SAME_LAYOUT))
        REFUSE(&draft, "\"%s\" was compiled with another %s than its input", fn->name,
               input->type->name);
    if (fn->kind == SKINK_FN_REDUCE && function.state_count > 0)
        REFUSE(&draft, "\"%s\" is a reduce function, which can have no .state", fn->name);
    encode_params(&draft, &function);
    check_key(&draft, &function);
    draft.output = fn->kind == SKINK_FN_SINK ? NULL : function.fn.out;
    return add(&draft, "function", fn->name, fn->name);
}

skink_node *skink_raw_source(skink_env *env, const skink_fn *fn, const skink_opts *opts)
{
    return add_function(env, NULL, fn, opts);
}

skink_node *skink_raw_apply(skink_node *input, const skink_fn *fn, const skink_opts *opts)
{
    return add_function(input->env, input, fn, opts);
}

skink_node *skink_raw_elements(skink_env *env, const skink_type *type, const void *items,
                               size_t count, const skink_opts *opts)
{
    skink_type list = {.kind = SKINK_TYPE_LIST};
    struct draft draft;

    if (!begin(&draft, env, NULL, opts))
        return &env->inert;
    draft.output = list.item = import(&draft, type);
    if (opts->parallelism > 1)
        REFUSE(&draft, "a source of elements cannot be parallel");
    if (env->failed)
        return &env->inert;
    draft.op.opts.parallelism = 1;
    draft.op.spec.params = record_encode_in(&list, &(skink_bytes){items, count}, &env->arena);
    return add(&draft, "elements", "", "elements");
}

/* A relative path is settled here, since workers have another current folder. */
static skink_node *add_files(struct draft *draft, const char *format, const char *role,
                             const char *location)
{
    char *path = fs_path_of(location != NULL ? location : "", &draft->error);
    skink_str kind = arena_printf(&draft->env->arena, "%s-%s", format, role);
    skink_node *node;

    if (path == NULL)
        step(draft, error_prefix(&draft->error, "file %s", role));
    node = add(draft, kind.ptr, path, draft->input == NULL ? "read text" : "write text");
    free(path);
    return node;
}

skink_node *skink_raw_read(skink_env *env, const char *format, const skink_type *type,
                           const char *path, const skink_opts *opts)
{
    struct draft draft;

    if (!begin(&draft, env, NULL, opts))
        return &env->inert;
    draft.output = import(&draft, type);
    return add_files(&draft, format, "source", path);
}

void skink_raw_write(skink_node *input, const char *format, const char *path,
                     const skink_opts *opts)
{
    struct draft draft;

    if (begin(&draft, input->env, input, opts))
        add_files(&draft, format, "sink", path);
}

void skink_raw_print(skink_node *input, const skink_opts *opts)
{
    struct draft draft;

    if (begin(&draft, input->env, input, opts))
        add(&draft, "print", "", "print");
}

skink_node *skink_raw_fold(skink_node *input, const char *how, const char *field,
                           const skink_opts *opts)
{
    struct draft draft;
    skink_field found;

    if (!begin(&draft, input->env, input, opts) ||
        !step(&draft, type_find_field(input->type, str_of(field), &found, &draft.error)))
        return &input->env->inert;
    if (found.type->kind < SKINK_TYPE_INT || found.type->kind > SKINK_TYPE_FLOAT)
        REFUSE(&draft, "the field \"%s\" is no number, so it has no %s", field, how);
    draft.output = input->type;
    return add(&draft, how, field, how);
}

skink_node *skink_raw_key_by(skink_node *input, const char *fields, const skink_opts *opts)
{
    skink_env *env = input->env;
    struct stream_input *inputs;
    struct key_selector key;
    struct draft draft;

    if (!begin(&draft, env, input, opts) ||
        !step(&draft,
              key_selector_init(&key, input->type, str_of(fields), &env->arena, &draft.error)))
        return &env->inert;
    inputs = ARENA_NEW(&env->arena, struct stream_input, input->input_count);
    for (size_t i = 0; i < input->input_count; i++)
        inputs[i] = (struct stream_input){input->inputs[i].from, PARTITION_HASH};
    return new_node(
        env, (skink_node){env, input->type, inputs, input->input_count, keep(&draft, fields)});
}

skink_node *skink_raw_union(skink_node *a, skink_node *b, const skink_opts *opts)
{
    size_t count = a->input_count + b->input_count;
    struct stream_input *inputs;
    struct draft draft;

    if (!begin(&draft, a->env, a, opts) ||
        (count > LIMIT_EDGES && !REFUSE(&draft, "a job has at most %d edges", LIMIT_EDGES)))
        return &a->env->inert;
    inputs = ARENA_NEW(&a->env->arena, struct stream_input, count);
    memcpy(inputs, a->inputs, a->input_count * sizeof *inputs);
    memcpy(inputs + a->input_count, b->inputs, b->input_count * sizeof *inputs);
    return new_node(a->env, (skink_node){a->env, a->type, inputs, count, {0}});
}
