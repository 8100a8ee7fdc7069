#include "graph/function.h"

static int import_type(const skink_type **type, struct arena *arena, struct error *error)
{
    if (*type == NULL)
        return 0;
    *type = type_import(*type, arena, error);
    return *type != NULL ? 0 : -1;
}

int fn_import(skink_fn *fn, const skink_fn *theirs, struct arena *arena, struct error *error)
{
    if (abi_import(fn, sizeof *fn, theirs, error) != 0 || import_type(&fn->in, arena, error) != 0 ||
        import_type(&fn->out, arena, error) != 0 || import_type(&fn->second, arena, error) != 0)
        return -1;
    return import_type(&fn->acc, arena, error);
}

static int import_state(struct function *function, const skink_state_def *theirs,
                        struct arena *arena, struct error *error)
{
    struct function_state *state = &function->states[function->state_count++];
    skink_state_def *def = &state->def;

    state->handle = theirs;
    if (abi_import(def, sizeof *def, theirs, error) != 0 ||
        import_type(&def->type, arena, error) != 0 || import_type(&def->key, arena, error) != 0 ||
        (def->fold != NULL && fn_import(&state->fold, def->fold, arena, error) != 0))
        return -1;
    if (def->fold != NULL)
        def->type = state->fold.acc;
    if (def->kind > SKINK_STATE_FOLDING)
        return error_set(error, ERROR_INVALID, "state \"%s\" needs a newer Skink", def->name);
    if (def->ttl_ms < 0)
        return error_set(error, ERROR_INVALID, "state \"%s\" has a negative .ttl_ms", def->name);
    for (const struct function_state *other = function->states; other < state; other++)
        if (strcmp(other->def.name, state->def.name) == 0)
            return error_set(error, ERROR_INVALID, "state \"%s\" is listed twice", state->def.name);
    return 0;
}

int function_import(struct function *function, const skink_fn *theirs, struct arena *arena,
                    struct error *error)
{
    skink_fn *fn = &function->fn;
    skink_fn_opts *opts = &function->opts;

    function->state_count = 0;
    if (fn_import(fn, theirs, arena, error) != 0 ||
        abi_import(opts, sizeof *opts, fn->opts, error) != 0 ||
        import_type(&opts->key, arena, error) != 0 || import_type(&opts->params, arena, error) != 0)
        return error_prefix(error, "function \"%s\"", theirs->name);
    for (size_t i = 0; i < SKINK_STATES_MAX; i++)
        if (opts->state[i] != NULL && import_state(function, opts->state[i], arena, error) != 0)
            return error_prefix(error, "function \"%s\"", theirs->name);
    return 0;
}
