/*
 * The files `masters` and `workers` in the conf folder. As in Flink, a line is HOST or HOST:PORT,
 * perhaps after a rack and a slash, and `#` starts a comment. A host may come several times.
 */
#ifndef SKINK_CONFIG_ROSTER_H
#define SKINK_CONFIG_ROSTER_H

#include "base/arena.h"

#define ROSTER_MASTERS "masters"
#define ROSTER_WORKERS "workers"

struct roster_entry {
    const char *host; /* fit for a command line: see roster_is_plain_host */
    uint16_t port;    /* 0 if it has none */
};

struct roster {
    const struct roster_entry *entries;
    size_t count;
};

/* Commas and blanks part the entries too. */
int roster_parse(skink_str text, struct arena *arena, struct roster *roster, struct error *error);

/* A file that is not there has no entries. */
int roster_read(const char *name, struct arena *arena, struct roster *roster, struct error *error);

/* HOST or HOST:PORT for each entry, with the separator between them. */
const char *roster_text(struct roster roster, char separator, struct arena *arena);

/* Whether it has only the characters of names and IP addresses, and cannot pass for an option. */
bool roster_is_plain_host(const char *host);

#endif
