#include "jobmanager/needed_modules.h"

#include "module/module.h"

static int check_module(skink_str name, const struct resource_manager *resources,
                        struct error *error)
{
    for (const struct registration *at = resources->taskmanagers; at != NULL; at = at->hh.next) {
        if (at->leaving || module_is_listed(at->modules, name))
            continue;
        error_set(error, ERROR_INVALID,
                  "the job needs the module \"" STR_FORMAT "\", which TaskManager %s lacks",
                  STR_ARG(name), at->address);
        return error_hint(error, "Install it in lib/skink/modules there, from its package or by "
                                 "building Skink with its library, and restart that TaskManager.");
    }
    return 0;
}

int needed_modules_check(const struct job_spec *spec, const struct resource_manager *resources,
                         struct error *error)
{
    for (size_t i = 0; i < spec->graph->modules.len; i++)
        if (check_module(spec->graph->modules.items[i], resources, error) != 0)
            return -1;
    if (spec->config->state_backend == CONFIG_BACKEND_ROCKSDB)
        return check_module(str_of("rocksdb"), resources, error);
    return 0;
}
