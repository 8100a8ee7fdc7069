/* Requests that are sent together and awaited together, and the ops of a multi in the making. */
#ifndef SKINK_HA_ROUND_H
#define SKINK_HA_ROUND_H

#include "base/loop.h"
#include "ha/znodes.h"
#include "record/envelope.h"

/* All zeroes is an empty one. Paths that are put into it may live in its arena. */
struct multi {
    struct arena arena;
    struct buffer ops;
};

void multi_add(struct multi *multi, enum znode_op_kind kind, skink_str path, int32_t version);

/* Seals a value as the data of the op added last. Returns its size. */
size_t multi_seal(struct multi *multi, const struct envelope_format *format, const void *value);

/* Borrows from the multi. */
znode_request multi_request(const struct multi *multi);
void multi_free(struct multi *multi);

/* Set `znodes` and `arg`, and zero the rest. */
struct round {
    struct znodes *znodes;
    void *arg;
    struct arena arena; /* for anything that should last as long as the replies */
    struct buffer answers;
    size_t awaited;
    loop_fn *then;
};

/* The reply is all zeroes until it has come, and lasts until round_clear. */
const znode_reply *round_submit(struct round *round, const znode_request *request);
const znode_reply *round_read(struct round *round, enum znode_request_kind kind, skink_str path,
                              bool watch);

/* `then` runs when all that was submitted is answered. It may submit more, or clear the round. */
void round_await(struct round *round, loop_fn *then);

/* Whether any reply has this status. */
bool round_has(const struct round *round, enum znode_status status);

/* As envelope_open on the reply to a get, but the value lasts until round_clear. */
const void *round_open(struct round *round, const znode_reply *reply,
                       const struct envelope_format *format, struct error *error);

/* Only when nothing is awaited, or the znodes are closed. Leaves it usable. */
void round_clear(struct round *round);

/* To follow "the znode". */
const char *znode_status_text(enum znode_status status);

#endif
