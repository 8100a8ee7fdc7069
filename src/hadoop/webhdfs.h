/* Requests to HDFS over HTTP. They find the active name node, and are repeated where that helps. */
#ifndef SKINK_HADOOP_WEBHDFS_H
#define SKINK_HADOOP_WEBHDFS_H

#include <jansson.h>
#include <stdatomic.h>

#include "hadoop/site.h"
#include "remote/http.h"
#include "remote/remote_file.h"

struct hdfs {
    struct remote_fs remote;
    struct http_pool pool;
    struct site site;
    atomic_uint active; /* of a name service's nodes, the one that answered last */
};

struct webhdfs_request {
    const char *method;
    const char *path;
    const char *operation;   /* with its parameters, escaped: "DELETE&recursive=true" */
    const char *if_repeated; /* goes on from that, if an earlier try may have had an effect */
    bool to_data_node;
    skink_bytes body;
    const struct spool *spool; /* in its place, or NULL */

    bool repeated; /* a result: that was so */
};

/* Fails for any answer but success. The message does not name the path. */
int webhdfs_send(struct hdfs *hdfs, struct webhdfs_request *request, struct http_answer *answer,
                 struct error *error);

/* The same for an answer in JSON, which the caller releases. */
json_t *webhdfs_ask(struct hdfs *hdfs, struct webhdfs_request *request, struct error *error);

/* What the module offers as "fs". Its file system is a struct hdfs. */
extern const struct fs_provider hdfs_provider;

#endif
