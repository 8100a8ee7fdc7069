/* The one port on which all workers of a TaskManager are called; worker/worker.h has the rules. */
#ifndef SKINK_TASKMANAGER_DATA_PORT_H
#define SKINK_TASKMANAGER_DATA_PORT_H

#include "base/loop.h"
#include "base/str.h"

struct data_port;

/* Both are borrowed for the call. The id is whatever the caller sent. */
typedef void data_port_fn(void *arg, skink_str job_id, int fd);

struct data_port *data_port_new(struct loop *loop, const char *host, uint16_t number,
                                data_port_fn *called, void *arg, struct error *error);
uint16_t data_port_number(const struct data_port *port);

/* Takes NULL. */
void data_port_free(struct data_port *port);

#endif
