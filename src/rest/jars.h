/*
 * Flink's /jars, for shared objects. jars.c has the uploads, jar_request.c reads what a client
 * wants of one, and jar_run.c has a child process call its entry function.
 */
#ifndef SKINK_REST_JARS_H
#define SKINK_REST_JARS_H

#include "config/scratch.h"
#include "deploy/child.h"
#include "deploy/jar_store.h"
#include "deploy/order.h"
#include "jobmanager/errand.h"
#include "rest/routes.h"

struct jars {
    struct errands errands;
    const struct config *config;
    const char *rest_address;
    const struct child_files *entry_files;
    char *folder;
    struct scratch scratch; /* holds the folder, if no lasting one is configured */
    struct jar_run *runs;
};

/* It blocks. The arguments must outlast it, and `fs` the loop. */
struct jars *jars_new(struct loop *loop, struct fs *fs, const struct config *config,
                      const char *rest_address, const struct child_files *entry_files,
                      struct error *error);

/* Kills the entry functions that still run. Takes NULL. */
void jars_free(struct jars *jars);

route_action_fn action_upload_jar, action_list_jars, action_delete_jar, action_plan_jar,
    action_run_jar;

/* Fills in settings, entry and arguments, and the job's id if the request chooses one. */
int jar_request_read(const struct exchange *exchange, const struct config *cluster,
                     struct arena *arena, process_order *order, struct error *error);

/* Answers the exchange, sooner or later. */
void jar_run_start(struct jars *jars, struct exchange *exchange, const process_order *order);
void jar_runs_stop(struct jars *jars);

#endif
