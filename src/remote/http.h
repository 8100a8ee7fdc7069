/* Blocking HTTP requests on libcurl, for the remote file systems. Any thread may call. */
#ifndef SKINK_REMOTE_HTTP_H
#define SKINK_REMOTE_HTTP_H

#include <pthread.h>

#include "base/buffer.h"

/* Keeps connections open between requests. */
struct http_pool {
    pthread_mutex_t lock;
    struct buffer idle; /* of CURL * */
};

void http_pool_init(struct http_pool *pool);
void http_pool_free(struct http_pool *pool);

/* A local file that holds what is to be uploaded. Mapped, it would count as the process's memory.
 */
struct spool {
    int fd;
    uint64_t size;
};

/* All of that range, or it fails. */
int spool_read(const struct spool *spool, uint64_t offset, void *bytes, size_t size,
               struct error *error);

struct http_call {
    const char *method;
    const char *url;
    const char *const *headers;          /* up to a NULL; may be NULL */
    skink_bytes body;                    /* of a PUT or a POST */
    const char *sigv4, *user, *password; /* for AWS's signature, or NULL */
    const struct spool *spool;           /* in place of the body of an unsigned PUT, or NULL */
};

/* All zeroes is none. It may be used for one call after another. */
struct http_answer {
    long status;
    struct buffer body;
    char etag[128];
    char bucket_region[64];
    int sends; /* libcurl repeats a request by itself if a connection that it had kept breaks */
    uint64_t length; /* that the headers give */
};

/* Succeeds with any status. A request that got no whole answer is ERROR_UNAVAILABLE. */
int http_perform(struct http_pool *pool, const struct http_call *call, struct http_answer *answer,
                 struct error *error);

/* Appends text with all but unreserved characters percent-encoded, and slashes too if `as_value`.
 */
void http_escape(struct buffer *out, const char *text, bool as_value);

/* Between two tries. Sleeps, longer each time, or returns false if there have been enough. */
bool http_back_off(int *tries);

#endif
