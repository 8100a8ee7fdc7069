/* A verb's way to a cluster: a REST client, with the loop and the view of the leader it needs. */
#ifndef SKINK_CLI_SESSION_H
#define SKINK_CLI_SESSION_H

#include "rest/client.h"

struct session {
    struct loop *loop;
    struct ha *ha;
    struct rest_client *client;
};

/*
 * `jobmanager` is what followed -m, or NULL for the configured cluster. Nothing is sent yet. The
 * config must outlast the session, which is to be closed even after a failure.
 */
int session_open(struct session *session, const struct config *config, const char *jobmanager,
                 struct error *error);
void session_close(struct session *session);

/* A random job id with its NUL, for a client that has no loop yet. */
void session_choose_id(char *id);

/* As rest_client_call. The target is a format. */
json_t *session_call(struct session *session, enum evhttp_cmd_type method, skink_bytes body,
                     struct error *error, const char *target, ...) PRINTF_LIKE(5, 6);

json_t *session_get(struct session *session, const char *target, struct error *error);

/* Waits for news of a job. Takes the request; docs/rest.md describes it and the answer. */
json_t *session_follow_taking(struct session *session, const char *job_id, json_t *request,
                              struct error *error);

/* Tells the leader that nobody reads the job's output any more, if that can be done quickly. */
void session_unfollow(struct session *session, const char *job_id);

/* Returns once the job has stopped. Until then it may take the job's output, and drop it. */
int session_cancel(struct session *session, const char *job_id, bool drops_output,
                   struct error *error);

/* In operations.c. Returns its location, for free(), once it is complete. A NULL folder is the
 * job's default. */
char *session_savepoint(struct session *session, const char *job_id, const char *folder,
                        struct error *error);

#endif
