/* The option table as data, for the parser and the manual. */
#ifndef SKINK_CONFIG_OPTION_H
#define SKINK_CONFIG_OPTION_H

#include "base/str.h"
#include "config/config.h"

enum option_kind {
    OPTION_TEXT,
    OPTION_HOST,
    OPTION_PATH,
    OPTION_PORT,
    OPTION_PORTS,
    OPTION_INTEGER,
    OPTION_DURATION,
    OPTION_SIZE,
    OPTION_REAL,
    OPTION_BOOLEAN,
    OPTION_CHOICE,
};

struct config_option {
    const char *key;
    const char *old_keys; /* with spaces between */
    const char *help;
    const char *initial;       /* the default's text; without one, the field is zero or empty */
    const char *shown_default; /* for a default that depends on something else */
    const char *words;         /* of a choice: spaces between values, bars between synonyms */
    int64_t least, most;       /* of a number; a `most` of 0 means what the type can hold */
    size_t offset;             /* of the field in struct config */
    enum option_kind kind;
    bool job;           /* travels with a job */
    bool may_be_remote; /* a path may be the URI of another file system */
    bool first_of_list; /* a list of paths is accepted, and its first item kept */
};

enum {
#define SECTION(title)
#define OPTION(kind, field, ...) OPTION_INDEX_##field,
#define CHOICE(type, field, ...) OPTION_INDEX_##field,
#include "config/options.def"
#undef SECTION
#undef OPTION
#undef CHOICE
    OPTION_COUNT
};

extern const struct config_option config_options[OPTION_COUNT];

static inline bool option_holds_text(const struct config_option *option)
{
    return option->kind == OPTION_TEXT || option->kind == OPTION_HOST ||
           option->kind == OPTION_PATH;
}

/* By its key or an old one; NULL if there is none. */
const struct config_option *option_find(const char *key);

/* An external resource's keys have its name where those in the table have RESOURCE_NAME. */
#define RESOURCE_PREFIX "external-resource."
#define RESOURCE_NAME   "NAME"

/* NULL if the key is none of them. */
const struct config_option *option_find_of_resource(const char *key, skink_str *resource);

/* The key that `key` most resembles. */
const char *option_nearest(const char *key);

/* Whether this is a key of Flink's for something that Skink does not have, such as a JVM. */
bool option_is_ignored(const char *key);

/*
 * Parses a value into the option's field. Returns the text for the caller to keep as long as the
 * field, which may point to it. A path's text is absolute: a relative one starts at `folder`, or at
 * the current folder if that is NULL.
 */
char *option_parse(const struct config_option *option, const char *value, const char *folder,
                   struct config *config, struct error *error);

/* The lowest port above `after` in a list such as "80,8000-8010"; -1 if none, or if it is no list.
 */
int32_t option_port_after(const char *ranges, int32_t after);

/* A duration that is no option, in the same spellings. */
int option_parse_duration(const char *text, int64_t *ms, struct error *error);

/* As config_set, for an option that has been found. */
int config_assign(struct config *config, const struct config_option *option, const char *value,
                  const char *folder, struct error *error);

/* The same for the option of an external resource. */
int config_assign_to_resource(struct config *config, skink_str resource,
                              const struct config_option *option, const char *value,
                              const char *folder, struct error *error);

#endif
