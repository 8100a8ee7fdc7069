/* What Hadoop's configuration says of a YARN cluster, and its file system. */
#ifndef SKINK_YARN_ACCESS_H
#define SKINK_YARN_ACCESS_H

#include "config/config.h"
#include "hadoop/webhdfs.h"

#define YARN_CLIENT_PROTOCOL "ApplicationClientProtocolPB"

struct yarn_access {
    struct config *config; /* a copy, which the file system borrows from */
    fs_settings settings;
    struct hdfs *hdfs; /* it has the site */
    struct arena texts;
    const char *user;
    const char *client_addresses, *scheduler_addresses; /* for channel_new */
    const char *staging_root;                           /* hdfs://AUTHORITY/PATH */
};

/* It blocks. Close it in any case, and do not move it. */
int yarn_access_open(struct yarn_access *access, const struct config *config, struct error *error);
void yarn_access_close(struct yarn_access *access);

#endif
