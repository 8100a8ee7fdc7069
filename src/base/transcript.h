/*
 * The latest of what this process and its children have written to stdout and stderr, for those
 * who ask over REST. It is kept in memory, so it does not matter where the two streams lead.
 */
#ifndef SKINK_BASE_TRANSCRIPT_H
#define SKINK_BASE_TRANSCRIPT_H

#include "base/buffer.h"
#include "base/limits.h"

#define TRANSCRIPT_BYTES MIB /* of each stream */

/* These values travel between processes. */
enum transcript { TRANSCRIPT_STDOUT, TRANSCRIPT_STDERR, TRANSCRIPT_COUNT };

/* For any thread. The first only keeps the text; the second also writes it, and may block. */
void transcript_add(enum transcript stream, skink_bytes text);
void transcript_write(enum transcript stream, skink_bytes text);

/*
 * If stderr is systemd's journal, lines of the log go there with their priority from now on, those
 * of children too. For the start of a process, before it has threads.
 */
void transcript_look_for_journal(void);

/* Appends the last `limit` bytes at most, from the start of a line if one starts there. */
void transcript_read(enum transcript stream, size_t limit, struct buffer *out);

/* How much it holds, and when that last changed, in ms since 1970. */
size_t transcript_size(enum transcript stream, int64_t *time);

/* A pipe for children to write to, and a thread that passes that on to transcript_write. */
struct relay;

struct relay *relay_new(enum transcript stream, struct error *error);

/* The end to give to a child. It is closed on exec. */
int relay_fd(const struct relay *relay);

/* Passes on what has been written, and waits for that. Takes NULL. */
void relay_free(struct relay *relay);

#endif
