#include "s3/upload.h"

#include <inttypes.h>

#include "remote/xml.h"

/* S3 takes up to 10,000 parts, of 5 MiB to 5 GiB. */
enum { PART_BYTES = 16 << 20, PARTS_MAX = 10000 };

/* As much as one request may copy: libcurl 7.88 signs the headers of a range out of order. */
#define COPIED_PART_BYTES ((uint64_t)5 << 30)

struct upload {
    struct s3 *s3;
    const char *path;
    uint64_t size;
    const struct spool *spool; /* or else */
    const char *source;        /* a header that names the object to copy */

    struct buffer id; /* escaped */
    struct buffer part, manifest;
    struct http_answer answer;
    struct error *error;
};

/* Gives the request that range for its body, unless the server copies it. */
static int send_range(struct upload *self, struct s3_request *request, uint64_t at, size_t size)
{
    if (self->spool != NULL) {
        uint8_t *bytes = buffer_reserve(&self->part, size);

        if (spool_read(self->spool, at, bytes, size, self->error) != 0)
            return -1;
        request->body = bytes_of(bytes, size);
    }
    return s3_send(self->s3, request, &self->answer, self->error);
}

static int send_part(struct upload *self, int number, uint64_t at, uint64_t size)
{
    char *query = xprintf("partNumber=%d&uploadId=%s", number, buffer_text(&self->id));
    char *range = xprintf("x-amz-copy-source-range: bytes=%" PRIu64 "-%" PRIu64, at, at + size - 1),
         *etag;
    struct s3_request request = {
        "PUT", self->path, query, {self->source, range}, .answers_early = self->source != NULL};
    int status = send_range(self, &request, at, size);

    etag = self->source != NULL ? xml_text_of(buffer_bytes(&self->answer.body), "ETag")
                                : xstrdup(self->answer.etag);
    buffer_printf(&self->manifest, "<Part><PartNumber>%d</PartNumber><ETag>%s</ETag></Part>",
                  number, etag);
    free(etag);
    free(range);
    free(query);
    return status;
}

/* If the answer to an earlier try was lost, the upload is unknown by now and the object is there.
 */
static int complete(struct upload *self, const char *query)
{
    const struct s3_request request = {"POST",          self->path,
                                       query,           .body = buffer_bytes(&self->manifest),
                                       .creates = true, .answers_early = true};
    struct error ignored;

    if (s3_send(self->s3, &request, &self->answer, self->error) == 0)
        return 0;
    return self->error->code == ERROR_NOT_FOUND &&
                   s3_send(self->s3, &(struct s3_request){"HEAD", self->path, .query = NULL},
                           &self->answer, &ignored) == 0 &&
                   self->answer.length == self->size
               ? 0
               : -1;
}

static int send_in_parts(struct upload *self, uint64_t part_size)
{
    int status = s3_send(self->s3, &(struct s3_request){"POST", self->path, .query = "uploads="},
                         &self->answer, self->error);
    int number = 1;
    char *text;

    if (status != 0)
        return -1;
    text = xml_text_of(buffer_bytes(&self->answer.body), "UploadId");
    http_escape(&self->id, text, true);
    free(text);
    while (part_size * PARTS_MAX < self->size)
        part_size *= 2;
    buffer_printf(&self->manifest, "<CompleteMultipartUpload>");
    for (uint64_t at = 0; status == 0 && at < self->size; at += part_size)
        status = send_part(self, number++, at,
                           self->size - at < part_size ? self->size - at : part_size);
    buffer_printf(&self->manifest, "</CompleteMultipartUpload>");
    text = xprintf("uploadId=%s", buffer_text(&self->id));
    if (status == 0)
        status = complete(self, text);
    if (status != 0 && self->error->code != ERROR_UNAVAILABLE)
        s3_send(self->s3, &(struct s3_request){"DELETE", self->path, .query = text}, &self->answer,
                &(struct error){0});
    free(text);
    return status;
}

static int send_object(struct upload *self, uint64_t part_size)
{
    struct s3_request whole = {
        "PUT",          self->path,      NULL,
        {self->source}, .creates = true, .answers_early = self->source != NULL};
    int status = self->size > part_size ? send_in_parts(self, part_size)
                                        : send_range(self, &whole, 0, self->size);

    buffer_free(&self->id);
    buffer_free(&self->part);
    buffer_free(&self->manifest);
    buffer_free(&self->answer.body);
    return status;
}

int s3_upload(struct s3 *s3, const char *path, const struct spool *spool, struct error *error)
{
    return send_object(&(struct upload){s3, path, spool->size, spool, .error = error}, PART_BYTES);
}

int s3_copy(struct s3 *s3, const char *from, uint64_t size, const char *to, struct error *error)
{
    struct buffer source = {0};
    int status;

    buffer_printf(&source, "x-amz-copy-source: /");
    s3_append_object(&source, from);
    status = send_object(&(struct upload){s3, to, size, NULL, buffer_text(&source), .error = error},
                         COPIED_PART_BYTES);
    buffer_free(&source);
    return status;
}
