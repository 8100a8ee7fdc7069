/* Making an object: in one request if it is small, and otherwise in parts. Neither replaces one. */
#ifndef SKINK_S3_UPLOAD_H
#define SKINK_S3_UPLOAD_H

#include "s3/client.h"

int s3_upload(struct s3 *s3, const char *path, const struct spool *spool, struct error *error);

/* Within the server. */
int s3_copy(struct s3 *s3, const char *from, uint64_t size, const char *to, struct error *error);

#endif
