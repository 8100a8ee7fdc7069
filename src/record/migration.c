#include "record/migration.h"

#include <float.h>
#include <utlist.h>

#include "record/json.h"
#include "record/scalar.h"
#include "record/schema.h"
#include "record/wire.h"

/* How one stored value becomes today's. */
struct conversion {
    const skink_type *from, *to;
    const struct conversion *item;
    const struct field_source *fields; /* one for each of today's */
    bool keeps_encoding;
};

struct field_source {
    const skink_field *stored; /* NULL for a new field */
    const struct conversion *conversion;
    const void *fallback;
};

struct planner {
    struct migration *migration;
    struct arena *arena;
    struct error *error;
};

/* Where in the type the planner is. */
struct spot {
    const char *path;
    bool in_map_key; /* where two values must never become one */
};

/* ---- Planning ---- */

static bool is_integer(const skink_type *type)
{
    return type->kind == SKINK_TYPE_INT || type->kind == SKINK_TYPE_UINT;
}

/* Whether each value of one scalar type is a value of the other. */
static bool widens(const skink_type *from, const skink_type *to)
{
    if (from->kind == to->kind)
        return from->value_size <= to->value_size;
    if (is_integer(from) && to->kind == SKINK_TYPE_FLOAT)
        return 8 * from->value_size <=
               (to->value_size == sizeof(double) ? DBL_MANT_DIG : FLT_MANT_DIG);
    return from->kind == SKINK_TYPE_UINT && to->kind == SKINK_TYPE_INT &&
           from->value_size < to->value_size;
}

static void *refuse(const struct planner *planner, struct spot spot, const char *format, ...)
    PRINTF_LIKE(3, 4);

static void *refuse(const struct planner *planner, struct spot spot, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    error_set_list(planner->error, ERROR_INVALID, format, arguments);
    va_end(arguments);
    if (spot.path[0] != '\0')
        error_prefix(planner->error, "field \"%s\"", spot.path);
    return NULL;
}

static void *refuse_change(const struct planner *planner, struct spot spot, const skink_type *from,
                           const skink_type *to)
{
    return refuse(planner, spot, "it was stored as %s, which cannot become %s",
                  type_describe(from, 1, planner->arena), type_describe(to, 1, planner->arena));
}

static struct spot inside(const struct planner *planner, struct spot spot, const skink_type *record,
                          const char *field)
{
    return (struct spot){
        arena_printf(planner->arena, "%s%s%s", spot.path, spot.path[0] != '\0' ? "." : "", field)
            .ptr,
        spot.in_map_key || (type_is_own(record) && strcmp(field, "key") == 0)};
}

static const skink_field *field_named(const skink_type *record, skink_str name)
{
    for (size_t i = 0; i < record->count; i++)
        if (str_is(name, record->fields[i].name))
            return &record->fields[i];
    return NULL;
}

static bool is_taken(const struct field_source *sources, size_t count, const skink_field *stored)
{
    for (size_t i = 0; i < count; i++)
        if (sources[i].stored == stored)
            return true;
    return false;
}

/* A stored field with the same name and the same .was has had its renaming. */
static bool follow_renaming(const struct planner *planner, struct spot spot,
                            const struct conversion *record, struct field_source *sources,
                            size_t index)
{
    const skink_field *field = &record->to->fields[index];
    const skink_field *found = field_named(record->from, str_of(field->name));
    skink_str rest = str_of(field->was), name;

    if (rest.len == 0 || (found != NULL && str_is(rest, found->was)))
        return true;
    while (str_cut(&rest, ',', &name)) {
        const skink_field *older = field_named(record->from, str_trim(name));

        if (older == NULL || older == found)
            continue;
        spot = inside(planner, spot, record->to, field->name);
        if (found != NULL)
            return refuse(planner, spot,
                          "both \"%s\" and \"%s\" are stored, and it could be either", found->name,
                          older->name);
        if (is_taken(sources, record->to->count, older))
            return refuse(planner, spot, "another field's .was names \"%s\" too", older->name);
        found = older;
    }
    sources[index].stored = found;
    return true;
}

/* Renamed fields choose first, so that a new field can take a name that they have given up. */
static bool pair_fields(const struct planner *planner, struct spot spot,
                        const struct conversion *record, struct field_source *sources)
{
    const skink_type *to = record->to;

    for (size_t i = 0; i < to->count; i++)
        if (!follow_renaming(planner, spot, record, sources, i))
            return false;
    for (size_t i = 0; i < to->count; i++) {
        const skink_field *namesake = field_named(record->from, str_of(to->fields[i].name));

        if (sources[i].stored == NULL && !is_taken(sources, to->count, namesake))
            sources[i].stored = namesake;
    }
    return true;
}

static const struct conversion *plan(const struct planner *planner, struct spot spot,
                                     const skink_type *from, const skink_type *to);

/* A new field with a .fallback is known to be new. */
static const char *find_successor(const struct planner *planner, const struct conversion *record,
                                  const skink_field *lost)
{
    const struct planner trial = {&(struct migration){0}, planner->arena, &(struct error){0}};

    for (size_t i = 0; i < record->to->count; i++) {
        const skink_field *field = &record->to->fields[i];

        if (record->fields[i].stored == NULL && str_of(field->fallback).len == 0 &&
            plan(&trial, (struct spot){"", false}, lost->type, field->type) != NULL)
            return field->name;
    }
    return NULL;
}

static bool note_lost_fields(const struct planner *planner, struct spot spot,
                             const struct conversion *record)
{
    const skink_type *from = record->from;
    size_t kept = from->count;

    for (const skink_field *field = from->fields; field < from->fields + from->count; field++) {
        struct lost_field *lost;

        if (is_taken(record->fields, record->to->count, field))
            continue;
        lost = ARENA_NEW(planner->arena, struct lost_field, 1);
        lost->path = inside(planner, spot, from, field->name).path;
        if (spot.in_map_key)
            return refuse(planner, (struct spot){lost->path, true},
                          "it is gone from a map's key, so that entries could collide");
        lost->successor = find_successor(planner, record, field);
        LL_APPEND(planner->migration->lost, lost);
        kept--;
    }
    return kept > 0 || from->count == 0 ||
           refuse(planner, spot, "it was stored as %s, and %s has none of those fields",
                  type_describe(from, 1, planner->arena), record->to->name);
}

static bool have_same_fields(const skink_type *a, const skink_type *b)
{
    for (size_t i = 0; a->count == b->count && i < a->count; i++)
        if (strcmp(a->fields[i].name, b->fields[i].name) != 0)
            return false;
    return a->count == b->count;
}

static const struct conversion *plan_record(const struct planner *planner, struct spot spot,
                                            struct conversion *record)
{
    const skink_type *from = record->from, *to = record->to;
    struct field_source *sources = ARENA_NEW(planner->arena, struct field_source, to->count);

    if (type_is_own(from) != type_is_own(to) || (type_is_own(to) && !have_same_fields(from, to)))
        return refuse_change(planner, spot, from, to);
    record->fields = sources;
    record->keeps_encoding = from->count == to->count;
    if (!pair_fields(planner, spot, record, sources))
        return NULL;
    for (size_t i = 0; i < to->count; i++) {
        const skink_field *field = &to->fields[i], *stored = sources[i].stored;

        if (stored == NULL)
            sources[i].fallback = field_fallback(field, planner->arena, planner->error);
        else
            sources[i].conversion =
                plan(planner, inside(planner, spot, to, field->name), stored->type, field->type);
        if (sources[i].fallback == NULL && sources[i].conversion == NULL)
            return NULL;
        record->keeps_encoding &= stored != NULL && (size_t)(stored - from->fields) == i &&
                                  sources[i].conversion->keeps_encoding;
    }
    return note_lost_fields(planner, spot, record) ? record : NULL;
}

/* Whether the items of one are those of the other. */
static bool holds_items_of(const skink_type *to, const skink_type *from)
{
    if (from->kind == SKINK_TYPE_ARRAY)
        return to->kind == SKINK_TYPE_LIST || (to->kind == from->kind && to->count == from->count);
    return to->kind == from->kind && to->item != NULL;
}

static const struct conversion *plan(const struct planner *planner, struct spot spot,
                                     const skink_type *from, const skink_type *to)
{
    struct conversion *self = ARENA_NEW(planner->arena, struct conversion, 1);

    *self = (struct conversion){.from = from, .to = to};
    if (holds_items_of(to, from) || to->kind == SKINK_TYPE_OPTIONAL) {
        self->item = plan(planner, spot, holds_items_of(to, from) ? from->item : from, to->item);
        self->keeps_encoding = self->item != NULL && self->item->keeps_encoding;
        return self->item != NULL ? self : NULL;
    }
    if (from->kind == SKINK_TYPE_RECORD && to->kind == SKINK_TYPE_RECORD)
        return plan_record(planner, spot, self);
    if (from->kind >= SKINK_TYPE_RECORD || !widens(from, to))
        return refuse_change(planner, spot, from, to);
    self->keeps_encoding = to->kind != SKINK_TYPE_FLOAT || type_matches(from, to, TYPE_SAME_SHAPE);
    return self;
}

const struct migration *migration_plan(const skink_type *stored, const skink_type *today,
                                       struct arena *arena, struct error *error)
{
    struct migration *self = ARENA_NEW(arena, struct migration, 1);
    const struct conversion *conversion =
        plan(&(struct planner){self, arena, error}, (struct spot){"", false}, stored, today);

    if (conversion == NULL)
        return NULL;
    self->stored = stored;
    self->today = today;
    self->conversion = conversion->keeps_encoding ? NULL : conversion;
    return self;
}

/* ---- Converting, into zeroed memory ---- */

static void convert(const struct conversion *self, const char *from, char *to, struct arena *arena);

static void convert_real(const struct conversion *self, const void *from, void *to)
{
    double real = self->from->kind == SKINK_TYPE_FLOAT ? *(const float *)from
                  : self->from->kind == SKINK_TYPE_INT ? (double)scalar_int(self->from, from)
                                                       : (double)scalar_uint(self->from, from);

    if (self->to->value_size == sizeof(double))
        *(double *)to = real;
    else
        *(float *)to = (float)real;
}

static void convert_items(const struct conversion *self, const char *from, char *to,
                          struct arena *arena)
{
    const struct conversion *item = self->item;
    struct slice items =
        item->from == self->from ? (struct slice){from, 1} : type_items(self->from, from);
    size_t size = item->to->value_size;
    char *made = to;

    if (self->to->kind == SKINK_TYPE_LIST) {
        if (items.count == 0)
            return;
        made = arena_zeroed(arena, items.count * size);
        slice_put(to, made, items.count);
    } else if (self->to->kind == SKINK_TYPE_OPTIONAL) {
        to[size] = (char)items.count;
    }
    for (size_t i = 0; i < items.count; i++)
        convert(item, items.items + i * item->from->value_size, made + i * size, arena);
}

static void convert_fields(const struct conversion *self, const char *from, char *to,
                           struct arena *arena)
{
    for (size_t i = 0; i < self->to->count; i++) {
        const struct field_source *source = &self->fields[i];
        const skink_field *field = &self->to->fields[i];

        if (source->stored != NULL)
            convert(source->conversion, from + source->stored->offset, to + field->offset, arena);
        else
            memcpy(to + field->offset, source->fallback, field->type->value_size);
    }
}

static void convert(const struct conversion *self, const char *from, char *to, struct arena *arena)
{
    CHECK(from != NULL && to != NULL);
    if (self->item != NULL)
        convert_items(self, from, to, arena);
    else if (self->fields != NULL)
        convert_fields(self, from, to, arena);
    else if (is_integer(self->to))
        scalar_put_bits(self->to, to, scalar_bits(self->from, from));
    else if (self->keeps_encoding)
        memcpy(to, from, self->to->value_size);
    else
        convert_real(self, from, to);
}

int migration_decode_many(const struct migration *migration, skink_bytes *input,
                          struct arena *arena, void *values, size_t count, struct error *error)
{
    size_t size = migration->today->value_size;
    char *stored;

    if (migration->conversion == NULL)
        return wire_decode(migration->today, input, arena, values, count, error);
    stored = arena_zeroed(arena, migration->stored->value_size);
    for (size_t i = 0; i < count; i++) {
        if (record_decode_many(migration->stored, input, arena, stored, 1, error) != 0)
            return -1;
        convert(migration->conversion, stored, memset((char *)values + i * size, 0, size), arena);
    }
    return 0;
}

/* ---- Keys ---- */

static bool key_fits(const skink_type *from, const skink_type *to)
{
    if (is_integer(from) && is_integer(to))
        return widens(from, to);
    if (from->kind != to->kind || from->count != to->count)
        return false;
    if (from->item != NULL)
        return key_fits(from->item, to->item);
    for (size_t i = 0; i < from->count; i++) {
        const skink_field *field = &from->fields[i];
        bool has_moved = strcmp(field->name, to->fields[i].name) != 0 &&
                         field_named(to, str_of(field->name)) != NULL;

        if (has_moved || !key_fits(field->type, to->fields[i].type))
            return false;
    }
    return true;
}

int migration_check_key(const skink_type *stored, const skink_type *today, struct error *error)
{
    struct arena arena = {0};

    if (stored == NULL || (today != NULL && key_fits(stored, today)))
        return 0;
    error_set(error, ERROR_INVALID, "its key was %s, and now is %s",
              type_describe(stored, 1, &arena),
              today != NULL ? type_describe(today, 1, &arena) : "gone");
    arena_free(&arena);
    return -1;
}
