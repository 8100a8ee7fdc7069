/* The one line at the bottom of a terminal that says how an attached job is doing. */
#ifndef SKINK_CLI_PROGRESS_LINE_H
#define SKINK_CLI_PROGRESS_LINE_H

#include "rest/json.h"

/* Stderr is a terminal, and no program further down a pipe may be writing to it too. */
bool progress_line_is_wanted(void);

/* From news of a job. Clear it before anything else is written. */
void progress_line_show(const json_t *news);
void progress_line_clear(void);

#endif
