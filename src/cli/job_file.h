/* The shared object that `run` was given: loaded, and as the bytes to upload. */
#ifndef SKINK_CLI_JOB_FILE_H
#define SKINK_CLI_JOB_FILE_H

#include "cli/verbs.h"
#include "graph/program.h"
#include "rest/protocol.h"

struct job_file {
    char *path;
    struct program *program;
    struct buffer bytes;
    char sha256[REST_SHA256_LENGTH + 1];
};

/* Its path, for free(). A bare name that no file here has may be that of an installed example. */
char *job_file_find(const char *name, struct error *error);

/* Close it in any case. */
int job_file_open(struct job_file *file, const char *name, struct error *error);
void job_file_close(struct job_file *file);

/* The call of the entry function that a verb's flags and operands ask for, but for its executor. */
struct program_call job_file_call(const struct invocation *invocation);

#endif
