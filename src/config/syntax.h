/*
 * The two file formats, taken apart into entries. A message never quotes a line that it could not
 * read, since that line may hold a password.
 */
#ifndef SKINK_CONFIG_SYNTAX_H
#define SKINK_CONFIG_SYNTAX_H

#include "base/str.h"

struct syntax_reader {
    /* Gets each key that has a value, with dots between the levels. A failure ends the reading. */
    int (*entry)(void *arg, const char *key, const char *value, struct error *error);
    void *arg;
    size_t line; /* of the current entry, or of the failure */
};

/* config.yaml. A list's value is its items with commas between. */
int syntax_read_yaml(struct syntax_reader *reader, skink_bytes text, struct error *error);

/* flink-conf.yaml, which has one "key: value" a line. */
int syntax_read_legacy(struct syntax_reader *reader, skink_bytes text, struct error *error);

#endif
