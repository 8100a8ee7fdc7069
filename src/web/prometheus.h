/*
 * Metrics for Prometheus. Each JobManager tells of itself, and the leader also of TaskManagers,
 * jobs and tasks, so that scraping all JobManagers gives every figure once. Only the loop's thread
 * may call.
 */
#ifndef SKINK_WEB_PROMETHEUS_H
#define SKINK_WEB_PROMETHEUS_H

#include "config/config.h"
#include "jobmanager/jobmanager.h"
#include "rest/http_server.h"

struct prometheus_port;

void prometheus_answer(struct exchange *exchange, struct jobmanager *jobmanager,
                       enum config_metric_names names, int64_t now);

/* Whether the config asks for Flink's reporter, which has a port of its own. */
bool prometheus_port_is_wanted(const struct config *config);

/* Blocks. Takes the first free one of the configured ports. Free it before the JobManager. */
struct prometheus_port *prometheus_port_new(struct loop *loop, struct config *config,
                                            struct jobmanager *jobmanager, struct error *error);

/* Takes NULL. */
void prometheus_port_free(struct prometheus_port *port);

#endif
