/* How a browser comes by a pass (rest/pass.h). */
#ifndef SKINK_WEB_LOGIN_H
#define SKINK_WEB_LOGIN_H

#include "rest/http_server.h"

/* Answers POST /session, which takes the token and gives a pass. `now` is in ms since 1970. */
void login_answer(struct exchange *exchange, const char *token, int64_t now);

/*
 * A link to the dashboard at a plain HOST:PORT, for the caller to free. It lets one watch and not
 * act, since it is printed, and it lasts as long as the token: use it only for a private cluster.
 */
char *login_link(const char *address, const char *token);

#endif
