/* The options of the remote file systems. */
#ifndef SKINK_CONFIG_FILE_SYSTEMS_H
#define SKINK_CONFIG_FILE_SYSTEMS_H

#include "config/config.h"
#include "fs/router.h"

/* It borrows the config's texts. */
static inline fs_settings config_fs_settings(const struct config *config)
{
    return (fs_settings){str_of(config->io_tmp_dir),     str_of(config->s3_endpoint),
                         str_of(config->s3_region),      str_of(config->s3_access_key),
                         str_of(config->s3_secret_key),  (uint32_t)config->s3_addressing,
                         str_of(config->hadoop_conf_dir)};
}

/* For fs_router_free. */
static inline struct fs *config_open_fs(const struct config *config)
{
    const fs_settings settings = config_fs_settings(config);

    return fs_router_new(&settings);
}

#endif
