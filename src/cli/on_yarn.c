#include "cli/on_yarn.h"

#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/console.h"
#include "module/module.h"

char *on_yarn_properties_path(const struct config *config)
{
    struct passwd entry, *user = NULL;
    char space[4096];

    getpwuid_r(geteuid(), &entry, space, sizeof space, &user);
    return user != NULL
               ? xprintf("%s/.yarn-properties-%s", config->yarn_properties_dir, user->pw_name)
               : xprintf("%s/.yarn-properties-%u", config->yarn_properties_dir, geteuid());
}

static bool has_properties(const struct config *config)
{
    char *path = on_yarn_properties_path(config);
    bool exists = lstat(path, &(struct stat){0}) == 0;

    free(path);
    return exists;
}

static int check_flags(const char *const *flags, const struct config *config, struct error *error)
{
    enum config_target target = config->execution_target;
    bool starts_one =
        target == CONFIG_TARGET_YARN_PER_JOB || target == CONFIG_TARGET_YARN_APPLICATION;

    for (enum flag flag = FLAG_Y_JOBMANAGER_MEMORY; flag <= FLAG_Y_APPLICATION; flag++)
        if (flags[flag] != NULL && !starts_one &&
            (flag != FLAG_Y_APPLICATION || target != CONFIG_TARGET_YARN_SESSION))
            return error_set(error, ERROR_INVALID, "option \"%s\" has no use with the target %s",
                             arguments_name(flag), config_text(config, "execution.target"));
    if (flags[FLAG_Y_APPLICATION] != NULL && flags[FLAG_JOBMANAGER] != NULL)
        return error_set(error, ERROR_INVALID, "\"-m\" and \"-yid\" each name a cluster");
    return 0;
}

int on_yarn_choose_target(const char **flags, bool heeds_properties, struct config *config,
                          struct error *error)
{
    bool is_named = str_is(str_of(flags[FLAG_JOBMANAGER]), ON_YARN_CLUSTER);
    bool is_open = !config_is_set(config, "execution.target");
    bool has_id = config->yarn_application_id[0] != '\0';

    if (is_named && flags[FLAG_TARGET] != NULL)
        return error_set(error, ERROR_INVALID,
                         "\"-t\" and \"-m " ON_YARN_CLUSTER "\" each name a target");
    if (is_named)
        flags[FLAG_JOBMANAGER] = NULL;
    if (flags[FLAG_TARGET] == NULL && (is_named || flags[FLAG_Y_APPLICATION] != NULL))
        config_set_valid(config, "execution.target", has_id ? "yarn-session" : "yarn-per-job");
    else if (is_open && flags[FLAG_JOBMANAGER] == NULL &&
             (has_id || (heeds_properties && has_properties(config))))
        config_set_valid(config, "execution.target", "yarn-session");
    return check_flags(flags, config, error);
}

int verb_yarn_session(const struct invocation *invocation)
{
    struct error error;
    const struct verb *verb = module_find(str_of("hadoop/yarn-session-verb"), &error);

    return verb != NULL ? verb->run(invocation) : console_error(&error);
}
