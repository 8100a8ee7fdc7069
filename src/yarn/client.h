/* A command's calls to YARN's ResourceManager. They block, by running a loop of their own. */
#ifndef SKINK_YARN_CLIENT_H
#define SKINK_YARN_CLIENT_H

#include "cli/interrupts.h"
#include "yarn/access.h"
#include "yarn/channel.h"

struct yarn_client {
    struct yarn_access access;
    struct loop *loop;
    struct channel *channel;
    struct interrupts *interrupts; /* NULL, or whose first one fails each call from then on */
    bool was_answered;
};

/* Nothing is sent yet. Close it in any case, and do not move it. */
int yarn_client_open(struct yarn_client *client, const struct config *config, struct error *error);
void yarn_client_close(struct yarn_client *client);

/* The answers are for message_free. channel.h has the codes of the errors. */
void *yarn_call(struct yarn_client *client, const char *method, const void *request,
                const ProtobufCMessageDescriptor *answer, struct error *error);
Report *yarn_report(struct yarn_client *client, ApplicationId *id, struct error *error);
NodesAnswer *yarn_nodes(struct yarn_client *client, struct error *error);

/* Returns once the application has ended, or if YARN does not know it. */
int yarn_kill(struct yarn_client *client, ApplicationId *id, const char *why, struct error *error);

bool yarn_is_interrupted(struct yarn_client *client);

#endif
