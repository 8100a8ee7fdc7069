/* The hosts of a cluster, requests to all of them at once, and the findings that are printed. */
#ifndef SKINK_ADMIN_FLEET_H
#define SKINK_ADMIN_FLEET_H

#include "config/config.h"
#include "config/roster.h"
#include "rest/json.h"

enum host_role { HOST_MASTER = 1, HOST_WORKER = 2, HOST_ZOOKEEPER = 4 };

struct host {
    const char *name;
    unsigned roles;
    json_t *ports;   /* those that its daemons will take: [{"role", "port"}] */
    json_t *request; /* for the next fleet_ask, which takes it; NULL leaves the host out */
    json_t *reply;   /* to the last one; NULL if that failed */
};

/* All zeroes but for the config is an empty one. */
struct fleet {
    const struct config *config;
    struct arena arena;
    struct buffer hosts; /* of struct host; this machine is the first */
    size_t failures;
};

#define FOR_EACH_HOST(fleet, each)                                       \
    for (struct host *each = BUFFER_ITEMS(&(fleet)->hosts, struct host); \
         each < BUFFER_ITEMS(&(fleet)->hosts, struct host) + fleet_count(fleet); each++)

static inline size_t fleet_count(const struct fleet *fleet)
{
    return BUFFER_COUNT(&fleet->hosts, struct host);
}

/* This machine, whether or not it has a role. */
struct host *fleet_self(struct fleet *fleet);

/* The result lasts until the next call. All names of this machine lead to the same host. */
struct host *fleet_add(struct fleet *fleet, const char *name, enum host_role role);

/* Sends each host its request, in parallel. Returns whether all succeeded, and prints who failed.
 */
bool fleet_ask(struct fleet *fleet);

enum finding { FINDING_OK, FINDING_NOTE, FINDING_FAILURE };

/* Prints a line, and counts it if it is a failure. */
void fleet_report(struct fleet *fleet, enum finding finding, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* A failure with its hint. Returns false. */
bool fleet_report_error(struct fleet *fleet, const struct error *error);

/* Who will run the daemons: the owner of that file if root asks, and "" for whoever ssh logs in. */
const char *fleet_owner_of(struct fleet *fleet, const char *path);

void fleet_free(struct fleet *fleet);

#endif
