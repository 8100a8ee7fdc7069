/* Makes an outgoing TCP connection without blocking the loop. */
#ifndef SKINK_NET_DIAL_H
#define SKINK_NET_DIAL_H

#include "base/error.h"
#include "base/loop.h"

struct dial;

/*
 * Takes a non-blocking socket, or gets -1 and the cause: ERROR_REFUSED if each of the host's
 * addresses refused, and otherwise ERROR_UNAVAILABLE. The dial is over by then.
 */
typedef void dial_done_fn(void *arg, int fd, const struct error *why);

/* `done` never runs inside this call. The caller bounds the whole time, by cancelling. */
struct dial *dial_start(struct loop *loop, const char *address, dial_done_fn *done, void *arg);
void dial_cancel(struct dial *dial);

#endif
