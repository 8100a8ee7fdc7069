#include "admin/init.h"

#include "admin/admin.h"
#include "cli/console.h"

static struct init_options options_of(const struct invocation *invocation)
{
    const char *const *flags = invocation->flags;

    return (struct init_options){
        .masters = flags[FLAG_MASTERS],
        .workers = flags[FLAG_WORKERS],
        .zookeeper = flags[FLAG_ZOOKEEPER],
        .storage = flags[FLAG_STORAGE],
        .user = flags[FLAG_USER],
        .zoo_data = flags[FLAG_ZOO_DATA],
        .zoo_cfg = flags[FLAG_ZOO_CFG] != NULL || flags[FLAG_ZOO_DATA] != NULL,
        .replace_config = flags[FLAG_REPLACE_CONFIG] != NULL,
        .definitions = invocation->definitions,
    };
}

static int perform(struct init *init)
{
    bool lacks_zookeeper;

    if (!init_survey(init)) {
        puts("Nothing was changed.");
        return EXIT_FAILURE;
    }
    lacks_zookeeper = init_install(init) && init_check(init);
    if (init->fleet.failures > 0)
        puts("Put that right, and run this again.");
    else if (lacks_zookeeper)
        puts("Next: start-zookeeper-quorum.sh, and then \"skink cluster init\" once more.");
    else
        puts("The cluster is set up. start-cluster.sh starts it, and so do its systemd units.");
    return init->fleet.failures > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

int verb_cluster_init(const struct invocation *invocation)
{
    struct init init = {.options = options_of(invocation)};
    struct error error;
    int status = EXIT_USAGE;

    log_set_level(LOG_LEVEL_WARN);
    if (init_plan(&init, &error) == 0)
        status = perform(&init);
    else
        console_error(&error);
    fleet_free(&init.fleet);
    buffer_free(&init.config_text);
    config_free(init.config);
    return status;
}
