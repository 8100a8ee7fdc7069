#include "drill/site.h"

#include "config/places.h"
#include "net/address.h"

#define SCRIPT_PATH "lib/skink/drill/inject.sh"

enum { STATUS_NOT_RUNNING = 3 }; /* of the script */

struct live {
    struct site site;
    char *script;
    char *via;   /* for sh -c, with the script as $0 */
    char *start; /* the same; NULL if a supervisor does it */
};

static int run_action(struct live *live, enum site_action action, enum site_role role,
                      const char *host, const char *port, struct error *error)
{
    const char *name = site_role_name(role);
    struct buffer said = {0};
    int status;

    if (action == ACTION_START)
        status = site_run(live->site.observer,
                          WORDS("sh", "-c", live->start, "start", host, name, port), &said, error);
    else
        status = site_run(live->site.observer,
                          WORDS("sh", "-c", live->via, live->script, host, "sh", "-s", "--",
                                site_action_name(action), name, port),
                          &said, error);
    if (status > 0)
        error_set(error, status == STATUS_NOT_RUNNING ? ERROR_NOT_FOUND : ERROR_UNAVAILABLE,
                  "the command ended with status %d: %s", status, buffer_text(&said));
    buffer_free(&said);
    return status == 0 ? 0 : -1;
}

/* Hosts come from the cluster, and go to a command line. */
static bool is_plain(const char *host)
{
    return host[0] != '-' &&
           host[strspn(
               host, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.:_-")] == '\0';
}

static int act(struct site *site, enum site_action action, struct target target,
               struct error *error)
{
    struct live *live = CONTAINER_OF(site, struct live, site);
    uint16_t number = 0;
    char *host = address_split(target.address, &number, error), *port = xprintf("%u", number);
    int status = host != NULL ? 0 : -1;

    if (host != NULL && !is_plain(host))
        status = error_set(error, ERROR_INVALID, "\"%s\" is not a plain host name", host);
    else if (host != NULL && (action != ACTION_START || live->start != NULL))
        status = run_action(live, action, target.role, host, port, error);
    free(port);
    free(host);
    return status;
}

static void free_live(struct site *site)
{
    struct live *live = CONTAINER_OF(site, struct live, site);

    free(live->script);
    free(live->via);
    free(live->start);
    free(live);
}

struct site *site_new_live(const char *via, const char *start, struct error *error)
{
    char *script = places_installed(SCRIPT_PATH, error);
    struct live *live;

    if (script == NULL)
        return NULL;
    live = NEW(struct live);
    *live = (struct live){.site = {.act = act, .free = free_live},
                          .script = script,
                          .via = xprintf("exec <\"$0\" && %s \"$@\"", via),
                          .start = start != NULL ? xprintf("%s \"$@\"", start) : NULL};
    return &live->site;
}
