/*
 * The folder in which a record is written: its time by a pattern, and below that field=value for
 * each field. Whatever the values, it lies inside the output, and no name in it starts with . or _.
 */
#ifndef SKINK_FORMATS_BUCKET_H
#define SKINK_FORMATS_BUCKET_H

#include "record/record.h"

/* All zeroes may be freed. */
struct bucket_namer {
    char *pattern;        /* for strftime; or NULL */
    struct buffer fields; /* of skink_field, named by path */
    struct arena paths;

    struct buffer name, value;
    size_t time_size; /* of the name's start, which is kept while the second stays the same */
    int64_t second;
};

/* `fields` has commas between. Either may be empty. It must be freed even if this fails. */
int bucket_namer_init(struct bucket_namer *namer, const skink_type *type, skink_str pattern,
                      skink_str fields, struct error *error);
void bucket_namer_free(struct bucket_namer *namer);

static inline bool bucket_namer_is_used(const struct bucket_namer *namer)
{
    return namer->pattern != NULL || namer->fields.size > 0;
}

/* With a slash before each name: "/2024-01-02/country=DE". Valid until the next call. */
skink_str bucket_name(struct bucket_namer *namer, const void *record, int64_t time_ms);

#endif
