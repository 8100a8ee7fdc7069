/* Types as data: taken over from a job's code, stored in graphs and snapshots, and compared. */
#ifndef SKINK_RECORD_SCHEMA_H
#define SKINK_RECORD_SCHEMA_H

#include "record/record.h"

/*
 * Copies one of a job's structs that begin with their size (skink/abi.h), zero-extended. Fails if
 * it uses members that this Skink does not know.
 */
int abi_import(void *ours, size_t size, const void *theirs, struct error *error);

/* A job's descriptor in this Skink's layout. Only imported types go to the rest of the folder. */
const skink_type *type_import(const skink_type *theirs, struct arena *arena, struct error *error);

/* A schema is a type with its memory layout, encoded. Both results live in the arena. */
skink_bytes schema_of(const skink_type *type, struct arena *arena);
const skink_type *schema_type(skink_bytes schema, struct arena *arena, struct error *error);

/* Types that Skink puts together from a job's. Their parts are borrowed. */
const skink_type *type_list_of(const skink_type *item, struct arena *arena);

/*
 * Lays the fields out in order, and sets their offsets. Those without a type are left out. `extra`
 * bytes after the last belong to no field: they are not stored, and are zero after a restore.
 */
const skink_type *type_record_of(const char *name, skink_field *fields, size_t count, size_t extra,
                                 struct arena *arena);

/* Whether type_record_of has made it, so that it is not the job's to change. */
bool type_is_own(const skink_type *type);

/* A timestamp, and in the next eight bytes a record. */
const skink_type *type_stamped(const skink_type *record, struct arena *arena);

enum type_likeness {
    TYPE_SAME_SHAPE,  /* kinds and widths: one decodes what the other encodes */
    TYPE_SAME_FIELDS, /* and the names of fields */
    TYPE_SAME_LAYOUT, /* and offsets: one's values are the other's */
};

bool type_matches(const skink_type *a, const skink_type *b, enum type_likeness likeness);

/* Whether a job's descriptor has the layout of an imported type, which may be NULL. */
bool type_is_theirs(const skink_type *ours, const skink_type *theirs);

/* Finds a field by a path such as "home.city". Its offset counts from the outermost record. */
int type_find_field(const skink_type *type, skink_str path, skink_field *found,
                    struct error *error);

bool fields_overlap(const skink_field *fields, size_t count);

/* Whether that is its name, or one that its .was lists. */
bool field_was_named(const skink_field *field, skink_str name);

/* For people: "list of place(city: skink_str)". It shows `depth` levels of fields; -1 for all. */
const char *type_describe(const skink_type *type, int depth, struct arena *arena);

#endif
