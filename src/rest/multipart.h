/* The files in a body of the type multipart/form-data (RFC 7578). */
#ifndef SKINK_REST_MULTIPART_H
#define SKINK_REST_MULTIPART_H

#include "base/str.h"

/* Both point into the body. The name is as it was sent, and may be anything. */
struct multipart_file {
    skink_str name;
    skink_bytes content;
};

/* Returns the number of files, and gives the first. A body of another type has none. */
int multipart_find_files(const char *content_type, skink_bytes body, struct multipart_file *first,
                         struct error *error);

#endif
