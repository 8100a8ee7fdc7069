/*
 * Tells whoever started a daemon whether it is ready, in which role, and that its loop turns.
 *
 *     NOTIFY_SOCKET, WATCHDOG_USEC   systemd, by the datagrams that sd_notify(3) describes
 *     SKINK_STATUS_FD                the init scripts: a file whose first line is kept up to date
 *
 * Where neither is set, it does nothing.
 */
#ifndef SKINK_CLI_DAEMON_NOTIFY_H
#define SKINK_CLI_DAEMON_NOTIFY_H

#include "cli/daemon_node.h"

struct notifier;

/* Before any thread starts. It removes the variables, so that no worker speaks for the daemon. */
struct notifier *notifier_new(void);

/* For the time before there is a loop. */
void notifier_waiting(struct notifier *notifier, const char *why);

/* From here on the node's loop reports and feeds the watchdog, so a loop that hangs starves it. */
void notifier_watch(struct notifier *notifier, const struct node *node);

void notifier_stopping(struct notifier *notifier);

/* Before the node is closed. */
void notifier_free(struct notifier *notifier);

#endif
