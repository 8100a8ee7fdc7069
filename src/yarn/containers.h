/*
 * The TaskManagers' containers, from the request to the release. Each request has an id of its own
 * and is for one container, so YARN never grants a request twice, and those that are asked for,
 * start or run add up to what is wanted. Only the loop's thread may call.
 */
#ifndef SKINK_YARN_CONTAINERS_H
#define SKINK_YARN_CONTAINERS_H

#include "base/loop.h"
#include "yarn/wire.h"

/* All zeroes but for the first part, which the owner fills in. */
struct containers {
    struct loop *loop;
    Resource *resource;
    LaunchContext *launch;
    int64_t start_timeout_ms;
    loop_fn *changed; /* YARN should soon be told or asked something */
    void *arg;

    /* Why the latest failed to start, once that has happened too often in a row; or else NULL. */
    const struct error *trouble;

    struct container *all;
    struct node_token *node_tokens;
    uint32_t wanted, false_starts;
    int64_t requests, rests_until_ms;
    int64_t leads_since_ms; /* 0 until then */
    struct error last_failure;
};

void containers_free(struct containers *containers);

/* As in struct resource_driver_ops. */
void containers_want(struct containers *containers, uint32_t count);
void containers_note_registered(struct containers *containers, const char *id);
void containers_note_lost(struct containers *containers, const char *id);
void containers_release(struct containers *containers, const char *id);

/* The master has registered, and YARN has no request of it. */
void containers_take_over(struct containers *containers, const RegisterAnswer *answer);

/* Fills in the asks and the releases. One of the next two follows, or containers_take_over. */
void containers_describe(struct containers *containers, AllocateRequest *request,
                         struct arena *arena);
void containers_note_answer(struct containers *containers, const AllocateAnswer *answer);
void containers_note_refusal(struct containers *containers, const struct error *why);

#endif
