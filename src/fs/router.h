/* One file system over all others: each call goes to the one that the scheme of its path names. */
#ifndef SKINK_FS_ROUTER_H
#define SKINK_FS_ROUTER_H

#include "fs/fs.h"
#include "record/record.h"

/* What is empty is left to the environment. */
SKINK_RECORD(fs_settings, (skink_str, spool_folder), (skink_str, s3_endpoint),
             (skink_str, s3_region), (skink_str, s3_access_key), (skink_str, s3_secret_key),
             (uint32_t, s3_addressing), /* an enum s3_addressing */
             (skink_str, hadoop_folder));

enum s3_addressing { S3_BY_ENDPOINT, S3_BY_HOST, S3_BY_PATH };

/* What a module offers as "fs". The settings outlast the file system. */
struct fs_provider {
    struct fs *(*make)(const fs_settings *settings, struct error *error);
    void (*free)(struct fs *fs);
};

/* A module is loaded when a path first needs it. */
struct fs *fs_router_new(const fs_settings *settings);

/* Takes NULL. No call may be under way, and no file open. */
void fs_router_free(struct fs *router);

#endif
