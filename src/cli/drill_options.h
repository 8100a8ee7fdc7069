/* The command line of `skink drill`. */
#ifndef SKINK_CLI_DRILL_OPTIONS_H
#define SKINK_CLI_DRILL_OPTIONS_H

#include "drill/drill.h"

/* The texts are those of argv, or NULL. */
struct drill_options {
    struct drill_plan plan; /* its lists point into the buffers */
    bool help, live, yes, keep;
    const char *via, *start, *folder, *json, *junit;
    struct buffer faults;
    struct buffer definitions; /* of const char *: what followed each -D */
};

/* Free the options even after a failure. */
int drill_options_parse(int argc, char **argv, struct drill_options *options, struct error *error);
void drill_options_free(struct drill_options *options);

void drill_options_explain(void);

#endif
