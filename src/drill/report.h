/* What a drill found: told as it happens, and at the end as JSON or JUnit XML. */
#ifndef SKINK_DRILL_REPORT_H
#define SKINK_DRILL_REPORT_H

#include <stdio.h>

#include "rest/json.h"

/* Set the stream and the seed, and zero the rest. Times are in ms since the drill began. */
struct report {
    FILE *stream;
    uint64_t seed;
    json_t *faults;
    json_t *checks;
    json_t *records;
    size_t misses;
};

void report_free(struct report *report);

void report_begin_fault(struct report *report, const char *name, int64_t at_ms);

/* A step in the timeline of the fault that was begun last. */
void report_event(struct report *report, int64_t at_ms, const char *name, const char *format, ...)
    PRINTF_LIKE(4, 5);

/* `miss` is NULL if the cluster did well. */
void report_end_fault(struct report *report, int64_t at_ms, int64_t recovery_ms, uint64_t restarts,
                      const char *miss);

void report_check(struct report *report, const char *name, bool passed, const char *format, ...)
    PRINTF_LIKE(4, 5);

void report_verdict(const struct report *report);

void report_write_json(const struct report *report, FILE *file);
void report_write_junit(const struct report *report, FILE *file);

#endif
