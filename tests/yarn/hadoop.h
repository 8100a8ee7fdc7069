/* Hadoop's real servers (Hadoop.java), which the tests of a program share. */
#ifndef SKINK_TESTS_YARN_HADOOP_H
#define SKINK_TESTS_YARN_HADOOP_H

#include "tests/fs/remote.h"

/* The set-up and teardown of a group. */
int hadoop_start(void **state);
int hadoop_stop(void **state);

const char *hadoop_conf_folder(void);

/* Waits for the answer, which is the HTTP address of the active name node. */
const char *hadoop_order(const char *order);

#endif
