#include "module/module.h"
#include "hadoop/webhdfs.h"

MODULE({"fs", &hdfs_provider});
