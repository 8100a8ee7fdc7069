#include "record/schema.h"

#include <sys/param.h>

#include "base/limits.h"
#include "record/json.h"

/* No name in C begins so. */
#define OWN_PREFIX "skink."

/* State puts a job's types inside a few levels of Skink's own. */
enum { OWN_DEPTH = 6, DEPTH_MOST = LIMIT_TYPE_DEPTH + OWN_DEPTH };

/* A schema lists a type and then, in order, the types inside it. These records are stored. */
SKINK_RECORD(schema_node, (skink_str, name), (uint32_t, kind), (uint64_t, size), (uint32_t, align),
             (uint64_t, count), (skink_str, field), (uint64_t, offset), (skink_str, was),
             (skink_str, fallback));
SKINK_LIST(schema_nodes, schema_node);

int abi_import(void *ours, size_t size, const void *theirs, struct error *error)
{
    size_t their_size = *(const size_t *)theirs;

    memset(ours, 0, size);
    memcpy(ours, theirs, their_size < size ? their_size : size);
    for (size_t i = size; i < their_size; i++)
        if (((const char *)theirs)[i] != 0)
            return error_set(error, ERROR_INVALID, "the job uses an option of a newer Skink");
    return 0;
}

static bool has_item(int64_t kind)
{
    return kind == SKINK_TYPE_LIST || kind == SKINK_TYPE_ARRAY || kind == SKINK_TYPE_OPTIONAL;
}

static int list_nodes(const skink_field *field, int depth, struct buffer *nodes,
                      struct error *error)
{
    skink_type type;

    if (abi_import(&type, sizeof type, field->type, error) != 0)
        return -1;
    if (depth > DEPTH_MOST)
        return error_set(error, ERROR_LIMIT, "the type \"%s\" lies more than %d levels deep",
                         type.name, LIMIT_TYPE_DEPTH);
    BUFFER_PUSH(nodes, schema_node, str_of(type.name), (uint32_t)type.kind, type.value_size,
                (uint32_t)type.value_align, type.count, str_of(field->name), field->offset,
                str_of(field->was), str_of(field->fallback));
    if (has_item(type.kind))
        return list_nodes(&(skink_field){.type = type.item}, depth + 1, nodes, error);
    for (size_t i = 0; i < type.count; i++) {
        const char *theirs = (const char *)type.fields + i * type.fields->size;
        skink_field inner;

        if (abi_import(&inner, sizeof inner, theirs, error) != 0 ||
            list_nodes(&inner, depth + 1, nodes, error) != 0)
            return -1;
    }
    return 0;
}

static bool is_width(const skink_type *type, size_t narrowest)
{
    return type->value_size == 8 || type->value_size == 4 || type->value_size == narrowest;
}

static int compare_offsets(const void *a, const void *b)
{
    const skink_field *x = a, *y = b;

    return (x->offset > y->offset) - (x->offset < y->offset);
}

bool fields_overlap(const skink_field *fields, size_t count)
{
    skink_field *sorted = xmemdup(fields, count * sizeof *fields);
    bool overlap = false;

    qsort(sorted, count, sizeof *sorted, compare_offsets);
    for (size_t i = 1; i < count; i++)
        overlap |= sorted[i].offset - sorted[i - 1].offset < sorted[i - 1].type->value_size;
    free(sorted);
    return overlap;
}

static bool is_aligned(const skink_type *type)
{
    size_t align = type->value_align, least = _Alignof(skink_str);

    if (type->kind < SKINK_TYPE_STR)
        least = MIN(type->value_size, _Alignof(int64_t));
    else if (type->kind == SKINK_TYPE_ARRAY || type->kind == SKINK_TYPE_OPTIONAL)
        least = type->item->value_align;
    else if (type->kind == SKINK_TYPE_RECORD)
        least = 1; /* each field has been held against it */
    return align >= least && align > 0 && align <= _Alignof(max_align_t) &&
           (align & (align - 1)) == 0 && type->value_size % align == 0;
}

/*
 * Whether reading a value by this description stays inside the value, and storing one field leaves
 * the others alone: a number must not be able to pose as a pointer.
 */
static bool is_sound(const skink_type *type)
{
    if (!is_aligned(type) || type->value_size == 0 || type->value_size > LIMIT_RECORD_BYTES)
        return false;
    switch (type->kind) {
    case SKINK_TYPE_BOOL:
        return type->value_size == sizeof(bool);
    case SKINK_TYPE_UINT:
        return is_width(type, 1);
    case SKINK_TYPE_INT:
    case SKINK_TYPE_FLOAT:
        return is_width(type, 4);
    case SKINK_TYPE_STR:
    case SKINK_TYPE_BYTES:
    case SKINK_TYPE_LIST:
        return type->value_size == sizeof(skink_str);
    case SKINK_TYPE_ARRAY:
        return type->count == type->value_size / type->item->value_size;
    case SKINK_TYPE_OPTIONAL: /* nil could not say which of two optionals is absent */
        return type->value_size > type->item->value_size && type->item->kind != type->kind;
    default:
        return type->kind == SKINK_TYPE_RECORD && !fields_overlap(type->fields, type->count);
    }
}

static const skink_type *build_type(schema_nodes *rest, int depth, struct arena *arena);

static bool build_fields(skink_type *type, schema_nodes *rest, int depth, struct arena *arena)
{
    skink_field *fields;

    if (type->count > (type->kind == SKINK_TYPE_RECORD ? rest->len : 0))
        return false;
    type->fields = fields = ARENA_NEW(arena, skink_field, type->count);
    for (size_t i = 0; i < type->count; i++) {
        const schema_node *node = rest->items;
        const skink_type *inner = build_type(rest, depth + 1, arena);

        if (inner == NULL || node->offset > type->value_size ||
            inner->value_size > type->value_size - node->offset ||
            inner->value_align > type->value_align || node->offset % inner->value_align != 0)
            return false;
        fields[i] = (skink_field){sizeof *fields,
                                  arena_str(arena, node->field).ptr,
                                  inner,
                                  node->offset,
                                  arena_str(arena, node->was).ptr,
                                  arena_str(arena, node->fallback).ptr};
        type->flat &= inner->flat;
    }
    return true;
}

static const skink_type *build_type(schema_nodes *rest, int depth, struct arena *arena)
{
    const schema_node *node = rest->items;
    skink_type *type;

    if (rest->len == 0 || depth > DEPTH_MOST)
        return NULL;
    *rest = (schema_nodes){node + 1, rest->len - 1};
    type = ARENA_NEW(arena, skink_type, 1);
    *type = (skink_type){.size = sizeof *type,
                         .name = arena_str(arena, node->name).ptr,
                         .kind = node->kind,
                         .value_size = node->size,
                         .value_align = node->align,
                         .flat = node->kind != SKINK_TYPE_STR && node->kind != SKINK_TYPE_BYTES &&
                                 node->kind != SKINK_TYPE_LIST,
                         .count = node->count};
    if (has_item(type->kind)) {
        type->item = build_type(rest, depth + 1, arena);
        if (type->item == NULL)
            return NULL;
        type->flat &= type->item->flat;
    } else if (!build_fields(type, rest, depth, arena)) {
        return NULL;
    }
    return is_sound(type) ? type : NULL;
}

static const skink_type *type_of_nodes(schema_nodes nodes, struct arena *arena, struct error *error)
{
    skink_str name = nodes.len > 0 ? nodes.items[0].name : str_of("");
    const skink_type *type = build_type(&nodes, 0, arena);

    if (type != NULL && nodes.len == 0)
        return type;
    error_set(error, ERROR_INVALID, "the type \"" STR_FORMAT "\" cannot be a record",
              STR_ARG(name));
    error_hint(error, "A value has at most %zu MiB, and an optional does not hold an optional.",
               LIMIT_RECORD_BYTES / MIB);
    return NULL;
}

static schema_nodes nodes_in(const struct buffer *nodes)
{
    return (schema_nodes){BUFFER_ITEMS(nodes, schema_node), BUFFER_COUNT(nodes, schema_node)};
}

static int check_fallbacks(const skink_type *type, struct error *error)
{
    struct arena arena = {0};
    int status = 0;

    if (has_item(type->kind))
        return check_fallbacks(type->item, error);
    for (size_t i = 0; status == 0 && i < type->count; i++) {
        const skink_field *field = &type->fields[i];

        status = check_fallbacks(field->type, error);
        if (status == 0 && field->fallback[0] != '\0' &&
            field_fallback(field, &arena, error) == NULL)
            status = error_prefix(error, "the type \"%s\"", type->name);
    }
    arena_free(&arena);
    return status;
}

const skink_type *type_import(const skink_type *theirs, struct arena *arena, struct error *error)
{
    const skink_type *type = NULL;
    struct buffer nodes = {0};

    if (list_nodes(&(skink_field){.type = theirs}, OWN_DEPTH, &nodes, error) == 0)
        type = type_of_nodes(nodes_in(&nodes), arena, error);
    buffer_free(&nodes);
    return type != NULL && check_fallbacks(type, error) == 0 ? type : NULL;
}

skink_bytes schema_of(const skink_type *type, struct arena *arena)
{
    struct buffer nodes = {0};
    struct error error;
    schema_nodes listed;
    skink_bytes schema;

    CHECK(list_nodes(&(skink_field){.type = type}, 0, &nodes, &error) == 0);
    listed = nodes_in(&nodes);
    schema = record_encode_in(skink_type_of(schema_nodes), &listed, arena);
    buffer_free(&nodes);
    return schema;
}

const skink_type *schema_type(skink_bytes schema, struct arena *arena, struct error *error)
{
    schema_nodes nodes;

    if (record_decode(skink_type_of(schema_nodes), schema, arena, &nodes, error) != 0)
        return NULL;
    return type_of_nodes(nodes, arena, error);
}

const skink_type *type_list_of(const skink_type *item, struct arena *arena)
{
    const skink_type list = {sizeof list,         "list",      SKINK_TYPE_LIST, sizeof(skink_str),
                             _Alignof(skink_str), .item = item};

    return arena_copy(arena, &list, sizeof list);
}

const skink_type *type_record_of(const char *name, skink_field *fields, size_t count, size_t extra,
                                 struct arena *arena)
{
    enum { ALIGNMENT = sizeof(int64_t) };
    skink_field *kept = ARENA_NEW(arena, skink_field, count);
    skink_type type = {sizeof type,       arena_printf(arena, OWN_PREFIX "%s", name).ptr,
                       SKINK_TYPE_RECORD, 0,
                       ALIGNMENT,         .flat = true,
                       .fields = kept};

    for (skink_field *field = fields; field < fields + count; field++) {
        field->size = sizeof *field;
        field->offset = type.value_size;
        if (field->type == NULL)
            continue;
        kept[type.count++] = *field;
        type.value_size += align_up(field->type->value_size, ALIGNMENT);
        type.flat &= field->type->flat;
    }
    type.value_size += extra;
    return arena_copy(arena, &type, sizeof type);
}

bool type_is_own(const skink_type *type)
{
    return strncmp(type->name, OWN_PREFIX, strlen(OWN_PREFIX)) == 0;
}

const skink_type *type_stamped(const skink_type *record, struct arena *arena)
{
    skink_field fields[] = {{.name = "timestamp", .type = skink_type_of(int64_t)},
                            {.name = "record", .type = record}};

    return type_record_of("stamped", fields, COUNT_OF(fields), 0, arena);
}

bool type_matches(const skink_type *a, const skink_type *b, enum type_likeness likeness)
{
    bool sized = likeness == TYPE_SAME_LAYOUT || a->kind < SKINK_TYPE_STR;

    if (a->kind != b->kind || a->count != b->count || (sized && a->value_size != b->value_size))
        return false;
    if (has_item(a->kind))
        return type_matches(a->item, b->item, likeness);
    for (size_t i = 0; i < a->count; i++) {
        const skink_field *x = &a->fields[i], *y = &b->fields[i];

        if ((likeness >= TYPE_SAME_FIELDS && strcmp(x->name, y->name) != 0) ||
            (likeness >= TYPE_SAME_LAYOUT && x->offset != y->offset) ||
            !type_matches(x->type, y->type, likeness))
            return false;
    }
    return true;
}

int type_find_field(const skink_type *type, skink_str path, skink_field *found, struct error *error)
{
    skink_str rest = path, name;

    *found = (skink_field){.size = sizeof *found, .type = type};
    while (str_cut(&rest, '.', &name)) {
        const skink_type *record = found->type;
        size_t count = record->kind == SKINK_TYPE_RECORD ? record->count : 0, i = 0;

        while (i < count && !str_is(str_trim(name), record->fields[i].name))
            i++;
        if (i == count)
            return error_set(error, ERROR_INVALID,
                             "the type \"%s\" has no field \"" STR_FORMAT "\"", type->name,
                             STR_ARG(str_trim(path)));
        found->name = record->fields[i].name;
        found->was = record->fields[i].was;
        found->type = record->fields[i].type;
        found->offset += record->fields[i].offset;
    }
    return 0;
}

bool field_was_named(const skink_field *field, skink_str name)
{
    skink_str rest = str_of(field->was), earlier;

    while (str_cut(&rest, ',', &earlier))
        if (str_equal(str_trim(earlier), name))
            return true;
    return str_is(name, field->name);
}

bool type_is_theirs(const skink_type *ours, const skink_type *theirs)
{
    struct arena arena = {0};
    struct error error;
    const skink_type *imported = type_import(theirs, &arena, &error);
    bool same = ours != NULL && imported != NULL && type_matches(ours, imported, TYPE_SAME_LAYOUT);

    arena_free(&arena);
    return same;
}

static void describe(const skink_type *type, int depth, struct buffer *out)
{
    if (has_item(type->kind)) {
        if (type->kind == SKINK_TYPE_ARRAY)
            buffer_printf(out, "array of %zu ", type->count);
        else
            buffer_printf(out, type->kind == SKINK_TYPE_LIST ? "list of " : "optional ");
        describe(type->item, depth, out);
        return;
    }
    buffer_printf(out, "%s", type->kind == SKINK_TYPE_BOOL ? "bool" : type->name); /* not _Bool */
    for (size_t i = 0; depth != 0 && i < type->count; i++) {
        buffer_printf(out, "%s%s: ", i == 0 ? "(" : ", ", type->fields[i].name);
        describe(type->fields[i].type, depth - 1, out);
        buffer_printf(out, "%s", i + 1 == type->count ? ")" : "");
    }
}

const char *type_describe(const skink_type *type, int depth, struct arena *arena)
{
    struct buffer text = {0};
    const char *kept;

    describe(type, depth, &text);
    kept = arena_str(arena, str_of(buffer_text(&text))).ptr;
    buffer_free(&text);
    return kept;
}
