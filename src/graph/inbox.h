/*
 * The collected streams (collected.h) of one job, between the thread that follows the job and the
 * entry function's. The follower stops fetching while enough is ready to be read, which holds the
 * job back; but not while the entry function waits for something that only more fetching brings.
 */
#ifndef SKINK_GRAPH_INBOX_H
#define SKINK_GRAPH_INBOX_H

#include <skink/client.h>

#include "base/buffer.h"

struct inbox;

/* ---- For the entry function's thread ---- */

struct inbox *inbox_new(void);
/* With its collectors. Takes NULL. */
void inbox_free(struct inbox *inbox);

/* Before the job is submitted. The type is borrowed, and `number` is what the sink needs. */
skink_collector *inbox_add(struct inbox *inbox, skink_env *env, const skink_type *type,
                           uint64_t *number);
/* Its job has been submitted or refused. */
void inbox_open(struct inbox *inbox);

/* Says whether the entry function waits for the job, and so reads nothing. */
void inbox_set_awaited(struct inbox *inbox, bool is_awaited);

/* ---- For either thread ---- */

/* Whether every stream has come whole. */
bool inbox_is_complete(struct inbox *inbox);
/* Nothing more will come. */
void inbox_close(struct inbox *inbox);

/* ---- For the follower ---- */

int inbox_take(struct inbox *inbox, skink_bytes chunks, struct error *error);
/* Whether to fetch more. Waits a moment for that. */
bool inbox_await_room(struct inbox *inbox);

#endif
