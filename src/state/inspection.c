#include "state/inspection.h"

#include "record/schema.h"
#include "state/restore.h"

enum { PASS_BYTES = 8 << 20, BATCH_ROWS = 256 };

/* One restore of some key groups, or of the states that are not keyed. */
struct pass {
    const struct inspection *inspection;
    const operator_snapshot *snapshot;
    struct backend backend;
    struct key_selector key; /* has no type unless the pass is for keyed state */
    struct arena scratch;
    struct error *error;
};

const skink_type *inspected_type(const skink_type *stored)
{
    return type_is_own(stored) && stored->count == 1 && stored->fields->offset == 0 &&
                   strcmp(stored->fields->name, "entries") == 0
               ? stored->fields->type
               : stored;
}

static int declare(struct pass *pass, const stored_state *stored)
{
    const skink_type *type = schema_type(stored->schema, &pass->backend.types, pass->error);

    if (type == NULL)
        return -1;
    if (pass->backend.state_count == BACKEND_STATES_MAX || stored->scope > SCOPE_POOLED ||
        (stored->scope != SCOPE_KEY &&
         (stored->scope == SCOPE_BROADCAST ? inspected_type(type) : type)->kind != SKINK_TYPE_LIST))
        return error_set(pass->error, ERROR_CORRUPT, "the state \"%s\" is of no known kind",
                         stored->name.ptr);
    backend_declare(&pass->backend, stored->name.ptr, stored->scope, type);
    return 0;
}

static int declare_all(struct pass *pass, bool keyed)
{
    const stored_states states = pass->snapshot->states;
    const char *wanted = pass->inspection->state;
    const skink_type *key;

    for (const stored_state *state = states.items; state < states.items + states.len; state++)
        if ((state->scope == SCOPE_KEY) == keyed &&
            (wanted == NULL || str_is(state->name, wanted)) && declare(pass, state) != 0)
            return -1;
    if (!keyed || pass->backend.state_count == 0)
        return 0;
    key = schema_type(pass->snapshot->key_schema, &pass->backend.types, pass->error);
    return key != NULL ? key_selector_computed(&pass->key, key, NULL, pass->error) : -1;
}

static int show_items(struct pass *pass, const struct state *state)
{
    const skink_type *item = inspected_type(state->type)->item;
    const struct slice list = state_list(state);

    for (size_t i = 0; i < list.count; i++) {
        const struct inspected_entry shown = {state->name, .type = item,
                                              .value = list_item(&list, item->value_size, i)};

        if (pass->inspection->visit(pass->inspection->arg, &shown, pass->error) != 0)
            return -1;
    }
    return 0;
}

static int show_key(struct pass *pass, struct key_entry *entry)
{
    const struct backend *backend = &pass->backend;
    const skink_type *type = pass->key.type;
    void *key;

    CHECK(type != NULL);
    arena_reset(&pass->scratch);
    key = arena_zeroed(&pass->scratch, type->value_size);
    if (pass->key.form != KEY_ENCODED)
        key_to_value(pass->key.form, key_entry_key(entry), type, key, &pass->scratch);
    else if (record_decode(type, key_bytes(key_entry_key(entry)), &pass->scratch, key,
                           pass->error) != 0)
        return -1;
    for (const struct state *state = backend->states;
         state < backend->states + backend->state_count; state++) {
        const struct inspected_entry shown = {state->name,
                                              type,
                                              key,
                                              entry->key_group,
                                              inspected_type(state->type),
                                              state_value(state, entry)};

        if (state_is_present(state, entry) &&
            pass->inspection->visit(pass->inspection->arg, &shown, pass->error) != 0)
            return -1;
    }
    return 0;
}

static int restore_and_show(struct pass *pass, key_group_range groups)
{
    const struct inspection *inspection = pass->inspection;
    struct backend *backend = &pass->backend;
    struct restore restore = {backend,
                              inspection->fs,
                              inspection->folder,
                              pass->snapshot->subtask,
                              pass->snapshot->parallelism,
                              .may_drop = true};

    backend_open(backend, pass->key.type != NULL ? &pass->key : NULL, inspection->key_groups,
                 groups, BATCH_ROWS);
    if (restore_snapshot(&restore, pass->snapshot, pass->error) != 0)
        return -1;
    for (size_t i = 0; pass->key.type == NULL && i < backend->state_count; i++)
        if (show_items(pass, &backend->states[i]) != 0)
            return -1;
    FOR_EACH_ENTRY (&backend->table, entry)
        if (entry->present != 0 && show_key(pass, entry) != 0)
            return -1;
    return 0;
}

/* With no key groups, it is for the states that are not keyed. */
static int run_pass(const struct inspection *inspection, const operator_snapshot *snapshot,
                    key_group_range groups, struct error *error)
{
    struct pass pass = {inspection, snapshot, .error = error};
    int status = declare_all(&pass, groups.first < groups.end);

    if (status == 0 && pass.backend.state_count > 0)
        status = restore_and_show(&pass, groups);
    backend_free(&pass.backend);
    arena_free(&pass.scratch);
    return status;
}

int inspect_snapshot(const struct inspection *inspection, const operator_snapshot *snapshot,
                     struct error *error)
{
    const key_group_range all =
        key_groups_of(snapshot->subtask, snapshot->parallelism, inspection->key_groups);
    uint32_t step = (uint32_t)((all.end - all.first - 1) / (snapshot->size / PASS_BYTES + 1)) + 1;
    int status = run_pass(inspection, snapshot, (key_group_range){0}, error);

    for (uint32_t first = all.first; status == 0 && first < all.end; first += step)
        status = run_pass(inspection, snapshot,
                          (key_group_range){first, first + step < all.end ? first + step : all.end},
                          error);
    return status;
}
