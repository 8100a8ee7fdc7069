/* A cluster on YARN, as a command has it. All calls block, and say on stderr how it goes. */
#ifndef SKINK_YARN_DEPLOYMENT_H
#define SKINK_YARN_DEPLOYMENT_H

#include "cli/target.h"
#include "yarn/client.h"
#include "yarn/staging.h"

struct deployment {
    struct target_cluster base;
    struct config *config; /* of a client */
    struct yarn_client client;
    ApplicationId id;
    char name[YARN_ID_BYTES];
    struct staging staging;
    bool has_joined;
    Report *report; /* the latest, or NULL */
};

/* Returns once the JobManager has its ports. A failure leaves no application and no files. */
struct deployment *deployment_start(const struct cluster_request *request, struct error *error);

/* The one that yarn.application.id names. It has to be one of Skink's, this user's, and alive. */
struct deployment *deployment_find(const struct config *config, struct error *error);

/* Asks YARN. While that is away, the answer is no. Once it has ended, its files are cleared. */
bool deployment_has_ended(struct deployment *deployment);

/* Of one that has ended. Unless it has succeeded, this shows YARN's diagnostics and fails. */
int deployment_judge(const struct deployment *deployment, struct error *error);

/* Also clears its files. No interrupt stops it. */
int deployment_kill(struct deployment *deployment, const char *why, struct error *error);

/* Leaves the application as it is. Takes NULL. */
void deployment_free(struct deployment *deployment);

#endif
