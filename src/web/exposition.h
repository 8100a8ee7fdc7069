/* Prometheus's text format, in which all samples of one metric stand together. */
#ifndef SKINK_WEB_EXPOSITION_H
#define SKINK_WEB_EXPOSITION_H

#include "config/config.h"
#include "rest/json.h"
#include "rest/readings.h"

#define EXPOSITION_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Zeroes, but for `names`, are an empty one. */
struct exposition {
    enum config_metric_names names;
    struct family *families;
};

/* Appends NAME="VALUE" and a comma. The value may be any bytes. */
void exposition_label(struct buffer *labels, const char *name, skink_str value);

/* Adds the readings of a scope, such as "jobmanager_job", and empties their buffer. */
void exposition_add(struct exposition *exposition, const char *scope, struct buffer *labels,
                    struct buffer *readings);

/* Appends the text, and frees what the exposition holds. */
void exposition_finish(struct exposition *exposition, struct buffer *out);

#endif
