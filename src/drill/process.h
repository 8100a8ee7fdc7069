/*
 * Child processes. A child has a process group of its own, so that a Ctrl-C reaches its starter
 * alone, and is killed when the thread that started it ends, however that happens.
 */
#ifndef SKINK_DRILL_PROCESS_H
#define SKINK_DRILL_PROCESS_H

#include <sys/types.h>

#include "base/buffer.h"

/* A list of strings that ends with NULL. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Appends each but the NULL, as a const char *. */
void process_append_words(struct buffer *list, const char *const *words);

struct process_spec {
    const char *const *words;     /* the program is looked for in PATH */
    const char *const *variables; /* "NAME=value", over this process's; may be NULL */
    const char *folder;           /* NULL for the current one */
    const char *out;              /* a file to append to; NULL discards */
    const char *err;              /* the same */
    const char *in;               /* a file to read; NULL gives nothing */
};

/* All zeroes is one that is not running. */
struct process {
    pid_t pid;
    bool running; /* when last looked at */
    int status;   /* once it has ended: its exit status, or 128 and the signal */
};

int process_start(struct process *process, const struct process_spec *spec, struct error *error);

/* Returns whether it has ended, after waiting for that for at most the given time. */
bool process_wait(struct process *process, int64_t timeout_ms);

/* Signals it alone, or with all its descendants. One that has ended is left alone. */
void process_signal(struct process *process, int signal);
void process_signal_family(struct process *process, int signal);

/* Kills it with its descendants, and waits for its end. */
void process_kill(struct process *process);

/* Appends the pid_t of each child of a process. */
void process_children(pid_t pid, struct buffer *children);

/* Whether any process, ours or not, has this id and is no zombie. */
bool process_is_alive(pid_t pid);

/* By the name that ps shows. */
bool process_is_named(pid_t pid, const char *name);

/* Sleeps between two looks at something that sends no event. */
void process_pause(void);

#endif
