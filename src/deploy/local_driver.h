/* The driver whose TaskManagers are child processes of the JobManager, and end with it. */
#ifndef SKINK_DEPLOY_LOCAL_DRIVER_H
#define SKINK_DEPLOY_LOCAL_DRIVER_H

#include "config/config.h"
#include "jobmanager/resource_driver.h"

/* `loop` is an event loop. TaskManagers get a copy of the config. */
struct resource_driver *local_driver_new(struct loop *loop, const struct config *config);

#endif
