/*
 * The real worker host. It runs this very program as each job's worker (worker_process.h), on a
 * shared object from the cache (program_cache.h), and hands it its callers (data_port.h).
 */
#ifndef SKINK_TASKMANAGER_PROCESS_HOST_H
#define SKINK_TASKMANAGER_PROCESS_HOST_H

#include "config/config.h"
#include "net/tcp.h"
#include "taskmanager/worker_host.h"

/* `loop` is an event loop. Blocks while it binds the port and makes its folder. */
struct worker_host *process_host_new(struct loop *loop, const struct config *config,
                                     const struct internal_key *key, struct error *error);

/* After its handles have been closed. Freeing the loop waits for their processes. Takes NULL. */
void process_host_free(struct worker_host *host);

/* What any real host's `print` does. */
void process_host_write_stdout(struct loop *loop, skink_bytes text, loop_fn *done, void *arg);

/* Workers that start from now on write through this process, and so into its transcripts. */
int process_host_relay_output(struct worker_host *host, struct error *error);

#endif
