#include "module/module.h"
#include "hadoop/webhdfs.h"
#include "yarn/yarn.h"

MODULE({"fs", &hdfs_provider}, {"yarn-session", &yarn_session_target},
       {"yarn-per-job", &yarn_per_job_target}, {"yarn-application", &yarn_application_target},
       {"yarn-session-verb", &yarn_session_verb}, {"yarn-driver", &yarn_driver_maker});
