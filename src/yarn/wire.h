/* The messages of wire.proto, their enums, and YARN's ids as text. */
#ifndef SKINK_YARN_WIRE_H
#define SKINK_YARN_WIRE_H

#include "base/arena.h"
#include "base/buffer.h"
#include "src/yarn/wire.pb-c.h"

/* MESSAGE(NodeId, node_id, .port = 1) points to a compound literal; NEW_MESSAGE's is in an arena.
 */
#define MESSAGE(type, name, ...) \
    (&(type){PROTOBUF_C_MESSAGE_INIT(&name##__descriptor), __VA_ARGS__})
#define NEW_MESSAGE(arena, type, ...) \
    ((type *)arena_copy(arena, MESSAGE(type, __VA_ARGS__), sizeof(type)))

enum yarn_state { YARN_ACCEPTED = 4, YARN_RUNNING, YARN_FINISHED, YARN_FAILED, YARN_KILLED };
enum yarn_final_status { YARN_FINAL_SUCCEEDED = 1, YARN_FINAL_FAILED };

static inline bool report_has_ended(const Report *report)
{
    return report->state >= YARN_FINISHED;
}

/* Appends it after its length as a varint. */
void message_append(struct buffer *out, const void *message);

/* Takes such a one off the front. NULL if it is not there. */
void *message_take(skink_bytes *rest, const ProtobufCMessageDescriptor *type);

void *message_clone(const void *message);

/* For the results of those two. Takes NULL. */
void message_free(void *message);

enum { YARN_ID_BYTES = 80 };

/* "application_1700000000000_0001". The parsers say whether the whole text is such an id. */
void application_id_format(const ApplicationId *id, char text[YARN_ID_BYTES]);
bool application_id_parse(const char *text, ApplicationId *id);

/* "container_e01_1700000000000_0001_01_000002", as in $CONTAINER_ID. The parser may give NULL. */
void container_id_format(const ContainerId *id, char text[YARN_ID_BYTES]);
ContainerId *container_id_parse(const char *text, struct arena *arena);

/* YARN's diagnostics on one line that fits an error. The cause tends to be at their end. */
void diagnostics_condense(const char *diagnostics, struct buffer *out);

#endif
