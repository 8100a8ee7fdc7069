/* Signed requests to S3, repeated where that can help. */
#ifndef SKINK_S3_CLIENT_H
#define SKINK_S3_CLIENT_H

#include "remote/http.h"
#include "remote/remote_file.h"

struct s3 {
    struct remote_fs remote;
    struct http_pool pool;
    struct arena texts;
    const char *scheme, *host; /* of the endpoint */
    bool by_path;              /* the bucket goes into the path, and not into the host's name */
    const char *sigv4;         /* NULL without credentials */
    const char *access_key, *secret_key;
    const char *token_header; /* or NULL */
};

int s3_init(struct s3 *s3, const fs_settings *settings, struct error *error);
void s3_close(struct s3 *s3);

struct s3_request {
    const char *method;
    const char *path;  /* s3://BUCKET/KEY, or no more than the bucket */
    const char *query; /* escaped and sorted, as the signature needs it; or NULL */
    const char *headers[2];
    skink_bytes body;

    /* It must not replace an object. A try whose outcome is unknown may be replaced, though. */
    bool creates;

    /* The status comes before the work is done, so an error may follow in the body. */
    bool answers_early;
};

/* Fails for any answer but success. The message does not name the path. */
int s3_send(struct s3 *s3, const struct s3_request *request, struct http_answer *answer,
            struct error *error);

/* The part of a path after the bucket's slash. */
const char *s3_key_of(const char *path);

/* Appends BUCKET/KEY, escaped. */
void s3_append_object(struct buffer *out, const char *path);

#endif
