/* Refuses a job that needs a module which is not there to run it. */
#ifndef SKINK_JOBMANAGER_NEEDED_MODULES_H
#define SKINK_JOBMANAGER_NEEDED_MODULES_H

#include "jobmanager/job_spec.h"
#include "jobmanager/resource_manager.h"

/* Each TaskManager must have them, since any may get the job's tasks, now or after a failure. */
int needed_modules_check(const struct job_spec *spec, const struct resource_manager *resources,
                         struct error *error);

#endif
