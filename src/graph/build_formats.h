/* For the builder call of any connector that has a format. */
#ifndef SKINK_GRAPH_BUILD_FORMATS_H
#define SKINK_GRAPH_BUILD_FORMATS_H

#include <skink/formats.h>

#include "graph/draft.h"

/* Checks a format's name, and the members of SKINKP_FORMAT in a call's imported options. */
#define DRAFT_FORMAT(draft, name, opts) \
    draft_format(draft, name, (const char *)(opts) + offsetof(__typeof__(*(opts)), separator))

format_spec draft_format(struct draft *draft, const char *name, const void *members);

/* Imports a type that a source is to read in that format. The source then has dead letters. */
const skink_type *draft_read_type(struct draft *draft, const format_spec *format,
                                  const skink_type *theirs);

#endif
