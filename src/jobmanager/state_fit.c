#include "jobmanager/state_fit.h"

#include "record/migration.h"
#include "record/schema.h"
#include "state/backend.h"

#define START_EMPTY "To start it empty, give it a new .uid and run with -n."

struct fit {
    const operator_snapshot *stored;
    const graph_operator *heir;
    const char *label; /* operator "Totals" (uid "sum#1") */
    struct losses *losses;
    struct arena *arena;
    struct error *error;
};

void losses_free(struct losses *losses)
{
    buffer_free(&losses->lines);
    buffer_free(&losses->unasked);
}

/* With no advice, it is a loss that the job's code plainly asks for. */
static void lose(const struct fit *fit, const char *what, const char *advice)
{
    struct losses *losses = fit->losses;

    buffer_printf(&losses->lines, "%s of the %s\n", what, fit->label);
    if (advice == NULL)
        return;
    buffer_printf(&losses->unasked, "%s%s of the %s", losses->unasked_count > 0 ? "; " : "", what,
                  fit->label);
    if (losses->unasked_count++ == 0)
        losses->advice = advice;
}

static void lose_state(const struct fit *fit, const stored_state *state, const char *advice)
{
    lose(fit, arena_printf(fit->arena, "the state \"%s\"", state->name.ptr).ptr, advice);
}

static void lose_operator(const struct fit *fit, bool is_in_doubt)
{
    const char *why =
        is_in_doubt ? "No operator of the job is clearly that one" : "The job has no such operator";
    skink_str advice = arena_printf(fit->arena, "%s. To keep the state, give one .uid = \"%s\".",
                                    why, fit->stored->uid.ptr);

    for (size_t i = 0; i < fit->stored->states.len; i++)
        lose_state(fit, &fit->stored->states.items[i], advice.ptr);
}

static void lose_field(const struct fit *fit, const stored_state *state,
                       const struct lost_field *lost)
{
    const char *dot = strrchr(lost->path, '.'), *advice = NULL;

    if (lost->successor != NULL)
        advice = arena_printf(fit->arena,
                              "If \"%s\" is its new name, give that .was = \"%s\"; if it is a new "
                              "field, give it a .fallback.",
                              lost->successor, dot != NULL ? dot + 1 : lost->path)
                     .ptr;
    lose(fit,
         arena_printf(fit->arena, "the field \"%s\" of the state \"%s\"", lost->path,
                      state->name.ptr)
             .ptr,
         advice);
}

static int check_schema(const struct fit *fit, const stored_state *state, const graph_state *today)
{
    const skink_type *from = schema_type(state->schema, fit->arena, fit->error);
    const skink_type *to = from != NULL ? schema_type(today->schema, fit->arena, fit->error) : NULL;
    const struct migration *migration =
        to != NULL ? migration_plan(from, to, fit->arena, fit->error) : NULL;

    if (migration == NULL) {
        error_prefix(fit->error, "state \"%s\"", state->name.ptr);
        return error_hint(
            fit->error, "A field can be added, dropped, renamed or widened, but a state keeps its "
                        "kind and whether it has a TTL. To start it empty, rename the state or "
                        "give the operator a new .uid, and run with -n.");
    }
    for (const struct lost_field *lost = migration->lost; lost != NULL; lost = lost->next)
        lose_field(fit, state, lost);
    return 0;
}

/* Whether a path in today's record is the stored one, but for renamings. */
static bool is_same_path(const skink_type *record, skink_str today, skink_str stored)
{
    skink_str name, stored_name;

    while (str_cut(&today, '.', &name)) {
        skink_field field;

        if (!str_cut(&stored, '.', &stored_name) ||
            type_find_field(record, name, &field, &(struct error){0}) != 0 ||
            !field_was_named(&field, str_trim(stored_name)))
            return false;
        record = field.type;
    }
    return stored.len == 0;
}

/* What a key function picks cannot be known. */
static int check_key_fields(const struct fit *fit, size_t input, skink_str stored, skink_str today)
{
    skink_str stored_rest = stored, today_rest = today, stored_path, path;
    const skink_type *record;

    if (stored.len == 0 || today.len == 0 || input >= fit->heir->inputs.len)
        return 0;
    record = schema_type(fit->heir->inputs.items[input].schema, fit->arena, fit->error);
    if (record == NULL)
        return -1;
    while (str_cut(&stored_rest, ',', &stored_path))
        if (!str_cut(&today_rest, ',', &path) || !is_same_path(record, path, stored_path))
            return error_set(fit->error, ERROR_INVALID,
                             "it was keyed by \"%s\", and now is by \"%s\"", stored.ptr, today.ptr);
    return 0;
}

static int check_key(const struct fit *fit, size_t input)
{
    const operator_keys keys[] = {fit->stored->identity.keys, fit->heir->identity.keys};
    const skink_type *types[2] = {0};
    skink_str fields[2] = {0};

    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (input >= keys[i].len || keys[i].items[input].schema.len == 0)
            continue;
        fields[i] = keys[i].items[input].fields;
        types[i] = schema_type(keys[i].items[input].schema, fit->arena, fit->error);
        if (types[i] == NULL)
            return -1;
    }
    if (types[0] == NULL && types[1] != NULL && input == 0)
        return error_set(fit->error, ERROR_INVALID, "it had no key, and now has one");
    if (migration_check_key(types[0], types[1], fit->error) != 0)
        return -1;
    return check_key_fields(fit, input, fields[0], fields[1]);
}

static int check_keys(const struct fit *fit)
{
    for (size_t i = 0; i < fit->stored->identity.keys.len && i < fit->heir->identity.keys.len; i++)
        if (check_key(fit, i) != 0)
            return error_hint(fit->error, "A key's integers can widen, and its fields be renamed "
                                          "with .was. " START_EMPTY);
    return 0;
}

static int check_layout(const struct fit *fit)
{
    skink_str stored = fit->stored->identity.layout, today = fit->heir->identity.layout;

    if (str_equal(stored, today) || stored.len == 0 || today.len == 0)
        return 0;
    error_set(fit->error, ERROR_INVALID, "its state is that of %s, and it now has %s", stored.ptr,
              today.ptr);
    return error_hint(fit->error, "Undo that edit. " START_EMPTY);
}

/* A job's state may have the name of one of its operator's. Those pair up in their order. */
static const graph_state *claim_state(graph_states declared, const stored_state *state,
                                      bool *claimed)
{
    for (size_t i = 0; i < declared.len; i++) {
        if (!claimed[i] && str_equal(declared.items[i].name, state->name) &&
            declared.items[i].scope == state->scope) {
            claimed[i] = true;
            return &declared.items[i];
        }
    }
    return NULL;
}

static int check_states(const struct fit *fit)
{
    const stored_states states = fit->stored->states;
    bool *claimed = ARENA_NEW(fit->arena, bool, fit->heir->states.len), keeps_keys = false;

    for (const stored_state *state = states.items; state < states.items + states.len; state++) {
        const graph_state *today = claim_state(fit->heir->states, state, claimed);

        if (today == NULL)
            lose_state(fit, state, "The operator no longer has a state of that name and kind.");
        else if (check_schema(fit, state, today) != 0)
            return -1;
        keeps_keys |= today != NULL && state->scope == SCOPE_KEY;
    }
    return keeps_keys ? check_keys(fit) : 0;
}

int check_state_fit(const struct stored_operator *stored, struct losses *losses,
                    struct arena *arena, struct error *error)
{
    const operator_snapshot *snapshot = stored->snapshot;
    skink_str name = stored->heir != NULL ? stored->heir->name : snapshot->identity.name;
    skink_str label =
        arena_printf(arena, "operator \"%s\" (uid \"%s\")", name.ptr, snapshot->uid.ptr);
    const struct fit fit = {snapshot, stored->heir, label.ptr, losses, arena, error};

    if (snapshot->states.len == 0)
        return 0;
    if (stored->heir == NULL)
        lose_operator(&fit, stored->is_in_doubt);
    else if (check_layout(&fit) != 0 || check_states(&fit) != 0)
        return error_prefix(error, "%s", fit.label);
    return 0;
}
