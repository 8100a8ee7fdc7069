/* Hadoop's configuration: core-site.xml, hdfs-site.xml and yarn-site.xml of one folder. */
#ifndef SKINK_HADOOP_SITE_H
#define SKINK_HADOOP_SITE_H

#include "base/arena.h"
#include "base/buffer.h"

extern const char *const site_files[3];

/* Any thread may read one. */
struct site {
    const char *folder; /* NULL if none was found; then it has no settings */
    struct buffer settings;
    struct arena texts;
};

/*
 * From `folder` unless that is empty, or else from the first of YARN_CONF_DIR, HADOOP_CONF_DIR,
 * HADOOP_CONF_PATH and HADOOP_HOME/etc/hadoop. A cluster that demands Kerberos is refused. The site
 * has to be freed in either case.
 */
int site_load(struct site *site, const char *folder, struct error *error);
void site_free(struct site *site);

/* Trimmed, and with ${KEY} and ${env.NAME} replaced. NULL if it is not set, or empty. */
const char *site_get(const struct site *site, const char *key_format, ...) PRINTF_LIKE(2, 3);

/* HADOOP_USER_NAME, or else the name of this process's user. */
const char *site_user(const struct site *site);

#endif
