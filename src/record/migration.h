/*
 * Reading stored values as today's type. A field is found by its name or its .was, a new one takes
 * its .fallback, one that is gone is left out, and a type may widen where every value is kept.
 * Records that Skink puts around a job's (schema.h) must keep their fields.
 */
#ifndef SKINK_RECORD_MIGRATION_H
#define SKINK_RECORD_MIGRATION_H

#include "record/record.h"

/* A stored field that today's type lacks. */
struct lost_field {
    const char *path;      /* such as "home.zip" */
    const char *successor; /* a new field that may be this one under another name, or NULL */
    struct lost_field *next;
};

struct migration {
    const skink_type *stored, *today;
    struct lost_field *lost;
    const struct conversion *conversion; /* NULL if stored bytes are an encoding of today's type */
};

/*
 * The plan lives in the arena, and borrows both types. A change that it cannot follow is
 * ERROR_INVALID, with the field and the cause.
 */
const struct migration *migration_plan(const skink_type *stored, const skink_type *today,
                                       struct arena *arena, struct error *error);

/* As record_decode_many, from the stored type into today's. Strings may also point into the plan.
 */
int migration_decode_many(const struct migration *migration, skink_bytes *input,
                          struct arena *arena, void *values, size_t count, struct error *error);

/*
 * Whether keys of the stored type keep their encoding and their hash as today's: only integers may
 * widen, and fields be renamed. NULL is the type of no key.
 */
int migration_check_key(const skink_type *stored, const skink_type *today, struct error *error);

#endif
