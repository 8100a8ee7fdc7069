#include "s3/client.h"

#include <openssl/sha.h>

#include "remote/xml.h"

#define BUCKET_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"

/* The setting, or else the first of two variables that is not empty; NULL if none is. */
static const char *choose(struct s3 *s3, skink_str setting, const char *variable, const char *other)
{
    const char *const values[] = {setting.len > 0 ? setting.ptr : NULL, getenv(variable),
                                  other != NULL ? getenv(other) : NULL};

    for (size_t i = 0; i < COUNT_OF(values); i++)
        if (values[i] != NULL && values[i][0] != '\0')
            return arena_str(&s3->texts, str_of(values[i])).ptr;
    return NULL;
}

static int find_credentials(struct s3 *s3, const fs_settings *settings, const char *region,
                            struct error *error)
{
    bool configured = settings->s3_access_key.len > 0 || settings->s3_secret_key.len > 0;
    const char *token = configured ? NULL : choose(s3, (skink_str){0}, "AWS_SESSION_TOKEN", NULL);

    s3->access_key = configured ? settings->s3_access_key.ptr
                                : choose(s3, (skink_str){0}, "AWS_ACCESS_KEY_ID", NULL);
    s3->secret_key = configured ? settings->s3_secret_key.ptr
                                : choose(s3, (skink_str){0}, "AWS_SECRET_ACCESS_KEY", NULL);
    if (s3->access_key == NULL && s3->secret_key == NULL)
        return 0;
    if (str_of(s3->access_key).len == 0 || str_of(s3->secret_key).len == 0)
        return error_set(error, ERROR_INVALID, "only one of %s is set",
                         configured ? "s3.access-key and s3.secret-key"
                                    : "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
    if (token != NULL)
        s3->token_header = arena_printf(&s3->texts, "x-amz-security-token: %.*s",
                                        (int)strcspn(token, "\r\n"), token)
                               .ptr;
    s3->sigv4 = arena_printf(&s3->texts, "aws:amz:%s:s3", region).ptr;
    return 0;
}

int s3_init(struct s3 *s3, const fs_settings *settings, struct error *error)
{
    const char *region = choose(s3, settings->s3_region, "AWS_REGION", "AWS_DEFAULT_REGION");
    const char *endpoint =
        choose(s3, settings->s3_endpoint, "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL");
    const char *host = endpoint != NULL ? strstr(endpoint, "://") : NULL;

    http_pool_init(&s3->pool);
    region = region != NULL ? region : "us-east-1";
    s3->by_path = settings->s3_addressing == S3_BY_PATH ||
                  (settings->s3_addressing == S3_BY_ENDPOINT && endpoint != NULL);
    s3->scheme = host != NULL
                     ? arena_printf(&s3->texts, "%.*s", (int)(host - endpoint), endpoint).ptr
                     : "https";
    host = host != NULL ? host + strlen("://") : endpoint;
    s3->host = host != NULL ? arena_printf(&s3->texts, "%.*s", (int)strcspn(host, "/"), host).ptr
                            : arena_printf(&s3->texts, "s3.%s.amazonaws.com", region).ptr;
    return find_credentials(s3, settings, region, error);
}

void s3_close(struct s3 *s3)
{
    http_pool_free(&s3->pool);
    arena_free(&s3->texts);
}

static const char *bucket_of(const char *path)
{
    return strstr(path, "://") + strlen("://");
}

const char *s3_key_of(const char *path)
{
    size_t root = fs_root_length(path);

    return path + root + (path[root] == '/');
}

void s3_append_object(struct buffer *out, const char *path)
{
    http_escape(out, bucket_of(path), false);
}

/* A certificate's wildcard does not cover a bucket with dots. */
static void append_url(struct buffer *url, const struct s3 *s3, const struct s3_request *request)
{
    const char *bucket = bucket_of(request->path);
    size_t length = strcspn(bucket, "/");

    if (s3->by_path || memchr(bucket, '.', length) != NULL) {
        buffer_printf(url, "%s://%s/", s3->scheme, s3->host);
        s3_append_object(url, request->path);
    } else {
        buffer_printf(url, "%s://%.*s.%s/", s3->scheme, (int)length, bucket, s3->host);
        http_escape(url, s3_key_of(request->path), false);
    }
    if (request->query != NULL)
        buffer_printf(url, "?%s", request->query);
}

static enum error_code code_of(long status, const char *code)
{
    if (status >= 500 || status == 200 || status == 408 || status == 429 ||
        strcmp(code, "RequestTimeout") == 0 || strcmp(code, "ConditionalRequestConflict") == 0)
        return ERROR_UNAVAILABLE;
    return status == 404                    ? ERROR_NOT_FOUND
           : status == 412                  ? ERROR_EXISTS
           : status == 401 || status == 403 ? ERROR_DENIED
                                            : ERROR_INVALID;
}

static int judge(const struct s3 *s3, const struct s3_request *request,
                 const struct http_answer *answer, struct error *error)
{
    bool is_success = answer->status / 100 == 2;
    char *code, *message;

    if (is_success && !request->answers_early)
        return 0;
    code = xml_text_of(buffer_bytes(&answer->body), "Code");
    message = xml_text_of(buffer_bytes(&answer->body), "Message");
    is_success &= code[0] == '\0' && answer->body.size > 0;
    if (!is_success)
        error_set(error, code_of(answer->status, code), "%s answers %ld%s%s%s%s", s3->host,
                  answer->status, code[0] != '\0' ? " " : "", code, message[0] != '\0' ? ": " : "",
                  message);
    if (!is_success && (answer->status == 301 || answer->status == 400) &&
        answer->bucket_region[0] != '\0')
        error_hint(error, "The bucket is in %s. Set s3.region or AWS_REGION.",
                   answer->bucket_region);
    else if (!is_success && error->code == ERROR_DENIED)
        error_hint(
            error,
            "%s s3.access-key and s3.secret-key, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.",
            s3->sigv4 != NULL ? "Check" : "Set");
    free(code);
    free(message);
    return is_success ? 0 : -1;
}

/* The server checks the body against it. */
static void append_digest(struct buffer *header, skink_bytes body)
{
    uint8_t digest[SHA256_DIGEST_LENGTH];

    SHA256(body.len > 0 ? body.ptr : (const uint8_t *)"", body.len, digest);
    buffer_printf(header, "x-amz-content-sha256: ");
    for (size_t i = 0; i < sizeof digest; i++)
        buffer_printf(header, "%02x", digest[i]);
}

int s3_send(struct s3 *s3, const struct s3_request *request, struct http_answer *answer,
            struct error *error)
{
    const char *bucket = bucket_of(request->path), *headers[COUNT_OF(request->headers) + 4] = {0};
    struct http_call call = {request->method, NULL,           headers,        request->body,
                             s3->sigv4,       s3->access_key, s3->secret_key, NULL};
    struct buffer url = {0}, digest = {0};
    size_t count = 0;
    int tries = 0, status;

    if (strcspn(bucket, "/") == 0 || strspn(bucket, BUCKET_CHARACTERS) != strcspn(bucket, "/"))
        return error_set(error, ERROR_INVALID, "that is no bucket's name");
    append_url(&url, s3, request);
    append_digest(&digest, request->body);
    call.url = buffer_text(&url);
    headers[count++] = buffer_text(&digest);
    if (s3->token_header != NULL)
        headers[count++] = s3->token_header;
    for (size_t i = 0; i < COUNT_OF(request->headers) && request->headers[i] != NULL; i++)
        headers[count++] = request->headers[i];
    do {
        headers[count] = request->creates && tries == 0 ? "If-None-Match: *" : NULL;
        status = http_perform(&s3->pool, &call, answer, error) == 0
                     ? judge(s3, request, answer, error)
                     : -1;
        if (status != 0 && error->code == ERROR_EXISTS && answer->sends > 1)
            error->code = ERROR_UNAVAILABLE;
    } while (status != 0 && error->code == ERROR_UNAVAILABLE && http_back_off(&tries));
    buffer_free(&url);
    buffer_free(&digest);
    return status;
}
