/*
 * `skink host`, which only Skink's own scripts and verbs run:
 *
 *     address HOST PEER...   HOST, or its address towards the peers if here it means loopback
 *     agent                  see agent.h
 *     facts [-Dkey=value]    four lines: conf folder, HA type, env.log.dir and the secret's file
 *     list masters|workers   "HOST PORT" for each entry; the port may be empty
 *     owns HOST              succeeds if that is this machine
 *     run HOST WORDS         runs the words there
 */
#include <errno.h>
#include <unistd.h>

#include "admin/admin.h"
#include "admin/agent.h"
#include "admin/remote.h"
#include "cli/console.h"
#include "config/places.h"
#include "config/roster.h"
#include "net/address.h"

static int print_facts(char **words, struct error *error)
{
    struct arguments arguments;
    struct config *config = NULL;
    char *folder = NULL;
    int status = -1;

    if (arguments_parse(words, FLAG_BIT(FLAG_DEFINE), false, &arguments, error) == 0)
        config = config_load(BUFFER_ITEMS(&arguments.definitions, const char *),
                             BUFFER_COUNT(&arguments.definitions, const char *), error);
    if (config != NULL && (folder = places_conf_folder_in_use(error)) != NULL) {
        printf("%s\n%s\n%s\n%s\n", folder, config->ha_type == CONFIG_HA_NONE ? "none" : "zookeeper",
               config->script_log_dir, config->secret_file);
        status = 0;
    }
    free(folder);
    config_free(config);
    arguments_free(&arguments);
    return status;
}

static int print_roster(const char *name, struct arena *arena, struct error *error)
{
    struct roster roster;

    if (roster_read(name, arena, &roster, error) != 0)
        return -1;
    for (size_t i = 0; i < roster.count; i++)
        printf("%s %.0u\n", roster.entries[i].host, roster.entries[i].port);
    return 0;
}

/* Returns 1 if packets for the host stay on loopback, and otherwise 0 with the source's address. */
static int route_to(const char *host, struct arena *arena, const char **source, struct error *error)
{
    char *own = address_towards(host, error);
    int status = own != NULL ? address_is_loopback(own) : -1;

    if (status == 0)
        *source = arena_str(arena, str_of(own)).ptr;
    free(own);
    return status;
}

static int print_address(const char *host, char **peers, struct arena *arena, struct error *error)
{
    int status = route_to(host, arena, &(const char *){NULL}, error);
    bool any_failed = false;

    for (; status == 1 && *peers != NULL; peers++) {
        int route = route_to(*peers, arena, &host, error);

        any_failed |= route < 0;
        status = route != 0;
    }
    if (status < 0 || (status == 1 && any_failed))
        return -1;
    puts(host);
    return 0;
}

/* Only ssh needs the config, so a broken one does not keep a local daemon from being stopped. */
static int run_on(const char *host, char **words, struct arena *arena, struct error *error)
{
    struct config *config;
    const char *const *command;

    if (!roster_is_plain_host(host))
        return error_set(error, ERROR_INVALID, "\"%s\" is not a plain host name", host);
    config = address_is_own(host) ? config_new() : config_load(NULL, 0, error);
    if (config == NULL)
        return -1;
    command = remote_command(config, host, (const char *const *)words, arena);
    config_free(config);
    execvp(command[0], (char *const *)command);
    return error_system(error, errno, "cannot run \"%s\"", command[0]);
}

int admin_host_main(int argc, char **argv)
{
    skink_str action = str_of(argv[1]);
    struct arena arena = {0};
    struct error error;
    int status;

    log_set_level(LOG_LEVEL_ERROR);
    if (str_is(action, "agent"))
        return agent_main();
    if (str_is(action, "owns") && argc == 3)
        return address_is_own(argv[2]) ? EXIT_SUCCESS : EXIT_FAILURE;
    if (str_is(action, "facts"))
        status = print_facts(argv + 2, &error);
    else if (str_is(action, "address") && argc > 2)
        status = print_address(argv[2], argv + 3, &arena, &error);
    else if (str_is(action, "list") && argc == 3)
        status = print_roster(argv[2], &arena, &error);
    else if (str_is(action, "run") && argc > 3)
        status = run_on(argv[2], argv + 3, &arena, &error);
    else
        status = error_set(&error, ERROR_INVALID, "\"host\" is for Skink's own scripts");
    arena_free(&arena);
    return status == 0 ? EXIT_SUCCESS : console_error(&error);
}
