/* As much of XML as S3's answers and Hadoop's configuration need. */
#ifndef SKINK_REMOTE_XML_H
#define SKINK_REMOTE_XML_H

#include "base/buffer.h"

/* At the end of each element, with the text that follows its last tag. The root's depth is 0. */
typedef void xml_visit_fn(void *arg, size_t depth, const char *name, const char *text);

/* What is not well-formed is ERROR_CORRUPT, with its line. */
int xml_walk(skink_bytes document, xml_visit_fn *visit, void *arg, struct error *error);

/* The text of the last element of that name, for the caller to free; empty if there is none. */
char *xml_text_of(skink_bytes document, const char *name);

#endif
