/*
 * Skink on YARN, as part of the module "hadoop".
 *
 *     client.h       a command's way to YARN's ResourceManager and to HDFS
 *     deployment.h   a cluster as a command has it: started or found, awaited, killed
 *     staging.h      its folder in HDFS, whose archive (bundle.h) each container unpacks (launch.h)
 *     targets.c, session.c, properties.h     the three targets, and `skink yarn-session`
 *
 *     master.c       the driver in the JobManager, which is the ApplicationMaster
 *     containers.h   what it asks for, holds and hands back
 *
 * Both sides call through channel.h, with the messages of wire.h.
 */
#ifndef SKINK_YARN_YARN_H
#define SKINK_YARN_YARN_H

#include "cli/target.h"
#include "cli/verbs.h"
#include "jobmanager/resource_driver.h"

extern const struct execution_target yarn_session_target, yarn_per_job_target,
    yarn_application_target;
extern const struct verb yarn_session_verb;
extern const struct resource_driver_maker yarn_driver_maker;

#endif
