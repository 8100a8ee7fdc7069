/*
 * The client of a cluster. It finds the leader, and repeats a request until a leader has answered
 * it or the time is up. Its calls block, by running a loop of its own.
 */
#ifndef SKINK_REST_CLIENT_H
#define SKINK_REST_CLIENT_H

#include "config/config.h"
#include "ha/ha.h"
#include "rest/http.h"
#include "rest/json.h"

struct rest_client;

/* What these point to must outlast the client. */
struct rest_client_settings {
    struct loop *loop; /* an event loop; stopping it interrupts a call */
    const struct config *config;
    struct ha *ha; /* shows the leader, or a fixed address; not followed yet */
    bool uses_tls;

    /* Whether jobs can outlive the JobManager that is asked, so that waiting for one pays. */
    bool expects_successor;
};

struct rest_client *rest_client_new(const struct rest_client_settings *settings,
                                    struct error *error);

/* Takes NULL. Free the client's `ha` next, before the loop runs again. */
void rest_client_free(struct rest_client *client);

/*
 * Returns the body of a successful answer. A refusal has the server's message, and ERROR_DENIED,
 * ERROR_NOT_FOUND, ERROR_EXISTS or ERROR_INVALID. If nobody has ever answered, the code is
 * ERROR_REFUSED; if the answers have stopped or the call was interrupted, ERROR_UNAVAILABLE.
 * Bytes that follow the JSON after a NUL become its member "raw", a string that is not UTF-8.
 */
json_t *rest_client_call(struct rest_client *client, enum evhttp_cmd_type method,
                         const char *target, skink_bytes body, struct error *error);

#endif
