/* `skink state list`: what the metadata says of each operator, as JSON and from that as text. */
#include <inttypes.h>

#include "cli/console.h"
#include "cli/stored.h"
#include "record/schema.h"
#include "rest/json.h"
#include "state/inspection.h"

static json_t *schema_json(const skink_type *type, struct arena *arena)
{
    static const char *const containers[] = {[SKINK_TYPE_LIST] = "list",
                                             [SKINK_TYPE_ARRAY] = "array",
                                             [SKINK_TYPE_OPTIONAL] = "optional"};
    json_t *schema, *fields;

    if (type->item != NULL) {
        schema = JSON_OBJECT_OF({"type", json_string(containers[type->kind])},
                                {"item", schema_json(type->item, arena)});
        if (type->kind == SKINK_TYPE_ARRAY)
            json_object_set_new(schema, "length", json_count(type->count));
        return schema;
    }
    if (type->kind != SKINK_TYPE_RECORD)
        return JSON_OBJECT_OF({"type", json_text(str_of(type_describe(type, 0, arena)))});
    fields = json_array();
    for (const skink_field *field = type->fields; field < type->fields + type->count; field++)
        json_array_append_new(fields, JSON_OBJECT_OF({"name", json_text(str_of(field->name))},
                                                     {"schema", schema_json(field->type, arena)}));
    return JSON_OBJECT_OF({"type", json_string("record")}, {"name", json_text(str_of(type->name))},
                          {"fields", fields});
}

/* Gives the object a "type" in words and a "schema". */
static int add_schema(json_t *object, skink_bytes schema, struct arena *arena, struct error *error)
{
    const skink_type *type = schema_type(schema, arena, error);

    if (type == NULL)
        return -1;
    type = inspected_type(type);
    json_object_set_new(object, "type", json_text(str_of(type_describe(type, -1, arena))));
    json_object_set_new(object, "schema", schema_json(type, arena));
    return 0;
}

static uint64_t state_size(operator_snapshots subtasks, size_t index)
{
    uint64_t size = 0;

    for (size_t i = 0; i < subtasks.len; i++) {
        const snapshot_files files = subtasks.items[i].files;

        for (size_t j = 0; j < files.len; j++)
            size += index < files.items[j].state_sizes.len ? files.items[j].state_sizes.items[index]
                                                           : 0;
    }
    return size;
}

static int add_states(json_t *states, operator_snapshots subtasks, struct arena *arena,
                      struct error *error)
{
    const stored_states stored = subtasks.items->states;

    for (size_t i = 0; i < stored.len; i++) {
        uint32_t scope = stored.items[i].scope;
        json_t *state =
            JSON_OBJECT_OF({"name", json_text(stored.items[i].name)},
                           {"scope", json_string(scope == SCOPE_KEY         ? "keyed"
                                                 : scope == SCOPE_UNION     ? "union"
                                                 : scope == SCOPE_BROADCAST ? "broadcast"
                                                                            : "operator")},
                           {"size", json_count(state_size(subtasks, i))});

        json_array_append_new(states, state);
        if (add_schema(state, stored.items[i].schema, arena, error) != 0)
            return -1;
    }
    return 0;
}

static int add_operator(json_t *operators, operator_snapshots subtasks, struct arena *arena,
                        struct error *error)
{
    const operator_snapshot *first = subtasks.items;
    json_t *states = json_array(), *key, *described;
    uint64_t size = 0, keys = 0, ended = 0;

    for (size_t i = 0; i < subtasks.len; i++) {
        size += first[i].size;
        keys += first[i].key_count;
        ended += first[i].ended;
    }
    described = JSON_OBJECT_OF(
        {"uid", json_text(first->uid)}, {"name", json_text(first->identity.name)},
        {"parallelism", json_count(subtasks.len)}, {"finished-subtasks", json_count(ended)},
        {"size", json_count(size)}, {"states", states});
    json_array_append_new(operators, described);
    if (first->identity.layout.len > 0)
        json_object_set_new(described, "layout", json_text(first->identity.layout));
    if (first->key_schema.len > 0) {
        key = JSON_OBJECT_OF({"count", json_count(keys)});
        json_object_set_new(described, "key", key);
        if (add_schema(key, first->key_schema, arena, error) != 0)
            return -1;
    }
    return add_states(states, subtasks, arena, error);
}

/* ---- As text ---- */

static const char *size_text(const json_t *object, struct arena *arena)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    int64_t bytes = json_integer_at(object, "size");
    double size = (double)bytes / 1024;
    size_t unit = 0;

    if (bytes < 1024)
        return arena_printf(arena, "%" PRId64 " B", bytes).ptr;
    for (; size >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        size /= 1024;
    return arena_printf(arena, "%.1f %s", size, units[unit]).ptr;
}

static void print_operator(const json_t *described, struct arena *arena)
{
    const json_t *key = json_object_get(described, "key"), *state;
    const json_t *states = json_object_get(described, "states");
    int64_t ended = json_integer_at(described, "finished-subtasks");
    size_t i;

    putchar('\n');
    console_line(stdout, "Operator \"%s\", uid \"%s\", parallelism %" PRId64 "%s, %s",
                 json_text_at(described, "name"), json_text_at(described, "uid"),
                 json_integer_at(described, "parallelism"),
                 ended > 0 ? arena_printf(arena, " (%" PRId64 " finished)", ended).ptr : "",
                 json_array_size(states) > 0 ? size_text(described, arena) : "no state");
    if (json_object_get(described, "layout") != NULL)
        console_line(stdout, "  %s", json_text_at(described, "layout"));
    if (key != NULL)
        console_line(stdout, "  %" PRId64 " keys: %s", json_integer_at(key, "count"),
                     json_text_at(key, "type"));
    json_array_foreach (states, i, state)
        console_line(stdout, "  %s state \"%s\", %s: %s", json_text_at(state, "scope"),
                     json_text_at(state, "name"), size_text(state, arena),
                     json_text_at(state, "type"));
}

static void print_listing(const json_t *listing, struct arena *arena)
{
    const json_t *described;
    size_t i;

    console_line(stdout, "Checkpoint %" PRId64 " of job %s, %" PRId64 " key groups, %s",
                 json_integer_at(listing, "id"), json_text_at(listing, "job-id"),
                 json_integer_at(listing, "key-groups"), size_text(listing, arena));
    json_array_foreach (json_object_get(listing, "operators"), i, described)
        print_operator(described, arena);
}

static bool wants_no_block(void *arg, uint32_t key_group)
{
    (void)arg, (void)key_group;
    return false;
}

/* Checks each file's size and index on the way, which is quick. */
static int measure(const struct stored *stored, uint64_t *size, struct error *error)
{
    const operator_snapshots all = stored->metadata->operators;
    int status = 0;

    for (size_t i = 0; i < all.len; i++) {
        *size += all.items[i].size;
        for (size_t j = 0; status == 0 && j < all.items[i].files.len; j++)
            status = snapshot_file_read(stored->fs, stored->folder, &all.items[i].files.items[j],
                                        &(struct block_visitor){.wants = wants_no_block}, error);
    }
    return status;
}

static int list_operators(struct stored *stored, struct error *error)
{
    const checkpoint_metadata *metadata = stored->metadata;
    operator_snapshots rest = metadata->operators, subtasks;
    json_t *operators = json_array(), *listing;
    uint64_t size = 0;
    int status = measure(stored, &size, error);

    while (status == 0 && snapshots_next_operator(&rest, &subtasks))
        status = add_operator(operators, subtasks, &stored->arena, error);
    listing = JSON_OBJECT_OF(
        {"path", json_text(str_of(stored->folder))}, {"id", json_count(metadata->id)},
        {"job-id", json_text(metadata->job_id)}, {"key-groups", json_count(metadata->key_groups)},
        {"size", json_count(size)}, {"operators", operators});
    if (status == 0 && stored->invocation->flags[FLAG_JSON] != NULL)
        stored_print_json(json_incref(listing));
    else if (status == 0)
        print_listing(listing, &stored->arena);
    json_decref(listing);
    return status;
}

int verb_state_list(const struct invocation *invocation)
{
    return stored_run(invocation, list_operators);
}
