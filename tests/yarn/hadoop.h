/* Hadoop's real servers (Hadoop.java), which the tests of a program share. */
#ifndef SKINK_TESTS_YARN_HADOOP_H
#define SKINK_TESTS_YARN_HADOOP_H

#include "tests/fs/remote.h"

/* The set-up and teardown of a group. It starts HDFS; YARN takes an order. */
int hadoop_start(void **state);
int hadoop_stop(void **state);

/* It lasts as long as the servers. Its folder has "conf", and in "logs" those of containers. */
struct scene *hadoop_scene(void);
const char *hadoop_conf_folder(void);

/* Waits for the answer. */
const char *hadoop_order(const char *format, ...) PRINTF_LIKE(1, 2);

#endif
