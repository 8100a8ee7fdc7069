#include "drill/site.h"

#include "admin/remote.h"
#include "config/places.h"
#include "config/roster.h"
#include "net/address.h"

enum { STATUS_NOT_RUNNING = 3 }; /* of the script */

struct live {
    struct site site;
    const struct config *config;
    char *script, *bin;
    char *via;   /* for sh -c, with the script as $0; NULL for ssh */
    char *start; /* the same; NULL if the init scripts or a supervisor do it */
};

/* The init script starts again what it had started, and so nothing that has a supervisor. */
static const char *const *revival(struct live *live, const char *host, const char *role,
                                  struct arena *arena)
{
    const char *script = arena_printf(arena, "%s/%s.sh", live->bin, role).ptr;

    return remote_command(live->config, host,
                          WORDS("sh", "-c", "[ ! -x \"$0\" ] || exec \"$0\" revive", script),
                          arena);
}

static const char *const *injection(struct live *live, const char *host, const char *const *words,
                                    struct arena *arena)
{
    struct buffer list = {0};
    const char *const *result;

    if (live->via == NULL) {
        process_append_words(&list, WORDS("sh", "-c", "exec \"$@\" <\"$0\"", live->script));
        process_append_words(&list, remote_command(live->config, host, words, arena));
    } else {
        process_append_words(&list, WORDS("sh", "-c", live->via, live->script, host));
        process_append_words(&list, words);
    }
    BUFFER_PUSH(&list, const char *, NULL);
    result = arena_copy(arena, list.data, list.size);
    buffer_free(&list);
    return result;
}

static int run_action(struct live *live, enum site_action action, enum site_role role,
                      const char *host, const char *port, struct error *error)
{
    const char *name = site_role_name(role);
    const char *const *words = WORDS("sh", "-c", live->start, "start", host, name, port);
    struct buffer said = {0};
    struct arena arena = {0};
    int status;

    if (action != ACTION_START)
        words = injection(live, host, WORDS("sh", "-s", "--", site_action_name(action), name, port),
                          &arena);
    else if (live->start == NULL)
        words = revival(live, host, name, &arena);
    status = site_run(live->site.observer, words, &said, error);
    arena_free(&arena);
    if (status > 0)
        error_set(error, status == STATUS_NOT_RUNNING ? ERROR_NOT_FOUND : ERROR_UNAVAILABLE,
                  "the command ended with status %d: %s", status, buffer_text(&said));
    buffer_free(&said);
    return status == 0 ? 0 : -1;
}

static int act(struct site *site, enum site_action action, struct target target,
               struct error *error)
{
    struct live *live = CONTAINER_OF(site, struct live, site);
    uint16_t number = 0;
    char *host = address_split(target.address, &number, error), *port = xprintf("%u", number);
    int status = host != NULL ? 0 : -1;

    if (host != NULL && !roster_is_plain_host(host))
        status = error_set(error, ERROR_INVALID, "\"%s\" is not a plain host name", host);
    else if (host != NULL && (action != ACTION_START || live->start != NULL || live->via == NULL))
        status = run_action(live, action, target.role, host, port, error);
    free(port);
    free(host);
    return status;
}

static void free_live(struct site *site)
{
    struct live *live = CONTAINER_OF(site, struct live, site);

    free(live->script);
    free(live->bin);
    free(live->via);
    free(live->start);
    free(live);
}

struct site *site_new_live(const struct config *config, const char *via, const char *start,
                           struct error *error)
{
    char *script = places_installed(SITE_SCRIPT_PATH, error);
    char *bin = script != NULL ? places_installed("bin", error) : NULL;
    struct live *live;

    if (bin == NULL) {
        free(script);
        return NULL;
    }
    live = NEW(struct live);
    *live = (struct live){.site = {.act = act, .free = free_live},
                          .config = config,
                          .script = script,
                          .bin = bin,
                          .via = via != NULL ? xprintf("exec <\"$0\" && %s \"$@\"", via) : NULL,
                          .start = start != NULL ? xprintf("%s \"$@\"", start) : NULL};
    return &live->site;
}
