/*
 * Modules: the parts of Skink that need a heavy library. NAME.so lies in skink/modules beside
 * libskink, or in $SKINK_MODULE_DIR, is loaded when something in it is first wanted, and stays.
 *
 * A module offers named things, such as the struct op_kind of each of its operators. It calls the
 * public API, and those internal functions that imports.def lists, in the one libskink of the
 * process. So it must come from the same build. Any thread may call what follows; all of it blocks.
 */
#ifndef SKINK_MODULE_MODULE_H
#define SKINK_MODULE_MODULE_H

#include "base/error.h"
#include "base/str.h"

struct module_offer {
    const char *name;
    const void *thing;
};

struct module {
    const char *version;
    const size_t *import_count;
    const struct module_offer *offers; /* up to one without a name */
};

extern const size_t module_import_count;

/* Once in each module: MODULE({"source", &source_kind}, {"sink", &sink_kind}); */
#define MODULE(...)                                 \
    SKINK_API const struct module skinkp_module = { \
        PACKAGE_VERSION, &module_import_count, (const struct module_offer[]){__VA_ARGS__, {0}}}

/* What `path`, as in "kafka/source", names. The error says which module is missing, or why. */
const void *module_find(skink_str path, struct error *error);

/* The module's part of such a path; empty for a name without a slash. */
skink_str module_of(skink_str path);

/* The installed modules with spaces between, for the caller to free. None is loaded. */
char *module_list_installed(void);

bool module_is_listed(const char *list, skink_str name);

#endif
