/* How a module reaches into libskink: through one table, so that no internal name is exported. */
#ifndef SKINK_MODULE_IMPORTS_H
#define SKINK_MODULE_IMPORTS_H

#include <skink/abi.h>

enum {
#define IMPORT(name) IMPORT_##name,
#include "module/imports.def"
#undef IMPORT
    IMPORT_COUNT
};

typedef void imported_fn(void);

struct import_table {
    size_t count;
    imported_fn *functions[IMPORT_COUNT];
};

SKINK_API extern const struct import_table skinkp_module_imports;

#endif
