/* The builder calls for sources and sinks. */
#include "fs/fs.h"
#include "graph/draft.h"

skink_node *skink_raw_source(skink_env *env, const skink_fn *fn, const skink_opts *opts)
{
    struct function function;
    struct draft draft;

    if (!draft_begin(&draft, env, NULL, opts) || !draft_function(&draft, fn, &function))
        return &env->inert;
    draft.op.unbounded = !function.opts.bounded;
    draft.op.timed = function.opts.timestamps;
    return draft_add(&draft, "function", fn->name);
}

skink_node *skink_raw_elements(skink_env *env, const skink_type *type, const void *items,
                               size_t count, const skink_opts *opts)
{
    struct draft draft;

    if (!draft_begin(&draft, env, NULL, opts) || (draft.output = draft_type(&draft, type)) == NULL)
        return &env->inert;
    if (opts->parallelism > 1)
        draft_refuse(&draft, "a source of elements cannot be parallel");
    draft.op.opts.parallelism = 1;
    draft.op.spec.settings = record_encode_in(type_list_of(draft.output, draft.arena),
                                              &(skink_bytes){items, count}, draft.arena);
    return draft_add(&draft, "elements", "elements");
}

/* A relative path is settled here, since workers have another current folder. */
static skink_node *add_files(struct draft *draft, const char *format, const char *location)
{
    bool reads = draft->inputs[0] == NULL;
    const char *role = reads ? "source" : "sink";
    char *path = fs_path_of(location != NULL ? location : "", &draft->error);

    if (path == NULL)
        draft_step(draft, error_prefix(&draft->error, "file %s", role));
    draft->op.spec.subject = draft_text(draft, path);
    free(path);
    return draft_add(draft, arena_printf(draft->arena, "%s-%s", format, role).ptr,
                     arena_printf(draft->arena, "%s %s", reads ? "read" : "write", format).ptr);
}

skink_node *skink_raw_read(skink_env *env, const char *format, const skink_type *type,
                           const char *path, const skink_opts *opts)
{
    struct draft draft;

    if (!draft_begin(&draft, env, NULL, opts))
        return &env->inert;
    draft.output = draft_type(&draft, type);
    return add_files(&draft, format, path);
}

void skink_raw_write(skink_node *input, const char *format, const char *path,
                     const skink_opts *opts)
{
    struct draft draft;

    if (draft_begin(&draft, input->env, input, opts))
        add_files(&draft, format, path);
}

void skink_raw_print(skink_node *input, const skink_opts *opts)
{
    struct draft draft;

    if (draft_begin(&draft, input->env, input, opts))
        draft_add(&draft, "print", "print");
}
