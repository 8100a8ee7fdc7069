/*
 * A process that carries out an order. It has a session of its own, so the terminal's signals miss
 * it. Only the loop's thread may call, and that must last as long as a child that is not left.
 */
#ifndef SKINK_DEPLOY_CHILD_H
#define SKINK_DEPLOY_CHILD_H

#include "base/loop.h"
#include "deploy/order.h"

struct child;

/* Either may be NULL, and may free the child. */
struct child_handlers {
    void (*reported)(void *arg, const order_report *report);

    /* `status` is as in a shell: 128 + N for signal N. */
    void (*exited)(void *arg, int status);
};

/* A child's stdout and stderr. */
struct child_files {
    int out, err;
    bool outlives_parent;
};

/* `loop` is an event loop, and NULL `files` are this process's. Sets `parent` and `reports`. */
struct child *child_start(struct loop *loop, const process_order *order,
                          const struct child_files *files, const struct child_handlers *handlers,
                          void *arg, struct error *error);

void child_signal(struct child *child, int number);

/* Kills it and its process group, unless it has exited. Takes NULL. */
void child_free(struct child *child);

/* Frees it, and leaves the process running. */
void child_leave(struct child *child);

enum { CHILD_BY_SIGNAL = 128 };

/* Says "exited with status 3" or "was killed by SIGSEGV" of `subject`, and returns -1. */
int child_explain_exit(const char *subject, int status, struct error *error);

#endif
