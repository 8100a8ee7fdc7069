/* Libskink's side. Only addresses matter here, so the functions' own headers stay out. */
#include "module/imports.h"

#define IMPORT(name) imported_fn name;
#include "module/imports.def"
#undef IMPORT

const struct import_table skinkp_module_imports = {IMPORT_COUNT,
                                                   {
#define IMPORT(name) name,
#include "module/imports.def"
#undef IMPORT
                                                   }};
