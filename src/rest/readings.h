/*
 * Metrics under Flink's names, read off the JobManager's views. Each function appends those of one
 * scope to a buffer of readings, which borrow from the view. One that has no value yet is left out.
 */
#ifndef SKINK_REST_READINGS_H
#define SKINK_REST_READINGS_H

#include "jobmanager/views.h"

enum reading_form { READING_INTEGER, READING_REAL, READING_BOOLEAN, READING_TEXT };

struct reading {
    skink_str name;
    skink_str operator_name; /* empty unless it is an operator's; those of a chain may share one */
    const char *help;        /* a sentence; NULL for a job's own metric */
    bool is_counter;         /* it only rises, until its attempt or its leader's term ends */
    enum reading_form form;
    int64_t integer; /* also a boolean */
    double real;     /* set for every form but text */
    skink_str text;  /* a path */
};

/* A standby has only some. */
void read_jobmanager(const cluster_view *cluster, struct buffer *readings);
void read_taskmanager(const taskmanager_view *taskmanager, struct buffer *readings);
void read_job(const job_details *job, int64_t now, struct buffer *readings);

/* Those of the task and of its operators, without accumulators. */
void read_subtask(const vertex_view *vertex, const subtask_view *subtask, struct buffer *readings);

#endif
