/*
 * A module's side, linked into each. The dynamic loader binds every name here to its entry in the
 * table, so a call costs what any call into a shared library does.
 */
#include "module/imports.h"

const size_t module_import_count = IMPORT_COUNT;

/* A module of another build is refused once it is loaded, and has to get that far. */
#define IMPORT(name)                                                \
    __attribute__((used)) static imported_fn *find_##name(void)     \
    {                                                               \
        return skinkp_module_imports.count == IMPORT_COUNT          \
                   ? skinkp_module_imports.functions[IMPORT_##name] \
                   : NULL;                                          \
    }                                                               \
    __attribute__((ifunc("find_" #name), visibility("hidden"))) imported_fn name;
#include "module/imports.def"
