#include "mariadb/module.h"

#include "module/module.h"

MODULE({"lookup", &mariadb_lookup}, {"sink", &mariadb_sink});
