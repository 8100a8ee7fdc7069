/*
 * A JobManager's REST endpoint. The folder has three layers: HTTP with its guards (http_server.h,
 * http_client.h), the routes that turn requests into calls of the JobManager (routes.h), and the
 * client that the command line uses (client.h). This header is all that a daemon knows of them.
 *
 * The port is bound first, since a JobManager publishes its address when it becomes the leader.
 * Only the loop's thread may call.
 */
#ifndef SKINK_REST_SERVER_H
#define SKINK_REST_SERVER_H

#include "base/error.h"
#include "base/loop.h"
#include "rest/office.h"

struct config;
struct jobmanager;
struct rest_server;

/*
 * Binds the configured port, where 0 takes any free one. Refuses an address other than loopback
 * unless TLS is on or a proxy is declared. `loop` is an event loop. Neither the config nor the
 * token has to outlive the call.
 */
struct rest_server *rest_server_new(struct loop *loop, const struct config *config,
                                    const char *token, struct error *error);

/* HOST:PORT at which clients and standbys reach it. */
const char *rest_server_address(const struct rest_server *server);

/* Answers for this JobManager from now on. Call it once, before the loop runs again. */
void rest_server_serve(struct rest_server *server, struct jobmanager *jobmanager,
                       struct rest_office *office);

/* Drops all connections. Free the server before its JobManager. Takes NULL. */
void rest_server_free(struct rest_server *server);

#endif
