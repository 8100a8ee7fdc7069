/* What tasks need of the process that they run in. It outlives them, and never changes. */
#ifndef SKINK_TASK_HOST_H
#define SKINK_TASK_HOST_H

#include "base/loop.h"
#include "fs/fs.h"
#include "graph/program.h"
#include "net/net.h"
#include "task/deployment.h"

struct task_host {
    struct loop *loop;
    struct net *net;
    struct fs *fs;
    const char *job_id;
    const job_graph *graph; /* its strings have a NUL after them */
    const struct program *program;
    const struct config *config; /* has the job options */
    struct budget *budget;       /* NULL for no limit */

    const struct op_kind *(*find_kind)(skink_str name);

    /* On any thread. `print` takes the text; after a false `may_print`, all tasks will be woken. */
    bool (*may_print)(struct task_host *host);
    void (*print)(struct task_host *host, struct buffer *lines);
    void (*collect)(struct task_host *host,
                    struct buffer *chunk); /* the same, for a collected_chunk */

    /* On the loop. After reporting that it has stopped, an execution may be freed. */
    struct execution *(*find_execution)(struct task_host *host, deployment_id id); /* or NULL */
    void (*report)(struct task_host *host, const deployment_report *report);
    void (*acknowledge)(struct task_host *host, const checkpoint_ack *ack);
    void (*committed)(struct task_host *host, const checkpoint_notice *notice);
    void (*measured)(struct task_host *host, const deployment_metrics *metrics); /* may be NULL */

    /* For one after that of the notice. May be NULL. */
    void (*wants_checkpoint)(struct task_host *host, const checkpoint_notice *notice);
};

#endif
