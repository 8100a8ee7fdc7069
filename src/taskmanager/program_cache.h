/*
 * Jobs' shared objects as files, by SHA-256, in a private folder that goes with the cache. A few
 * that no worker uses are kept, so that a restart or a resubmission need not fetch them again.
 */
#ifndef SKINK_TASKMANAGER_PROGRAM_CACHE_H
#define SKINK_TASKMANAGER_PROGRAM_CACHE_H

#include "base/buffer.h"
#include "base/loop.h"

enum { PROGRAM_CACHE_IDLE_MAX = 8 };

struct program_cache;
struct cached_program;

/* Gets a program to release, or NULL and the cause. */
typedef void program_cache_done_fn(void *arg, struct cached_program *program,
                                   const struct error *why);

/* Blocks. */
struct program_cache *program_cache_new(struct loop *loop, const char *parent, struct error *error);

/* The folder goes when the last program has been released. Takes NULL. */
void program_cache_free(struct program_cache *cache);

/* A program to release, or NULL. */
struct cached_program *program_cache_find(struct program_cache *cache, const char *sha256);

/* Checks and writes the bytes on a helper thread. `done` always comes, and never inside the call.
 */
void program_cache_add_taking(struct program_cache *cache, const char *sha256, struct buffer *bytes,
                              program_cache_done_fn *done, void *arg);

const char *cached_program_path(const struct cached_program *program);

/* Takes NULL. */
void cached_program_release(struct cached_program *program);

#endif
