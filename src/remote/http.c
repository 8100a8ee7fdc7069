#include "remote/http.h"

#include <curl/curl.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum {
    CONNECT_SECONDS = 5,
    SILENCE_SECONDS = 60,
    ANSWER_BYTES_MAX = 256 << 20,
    IDLE_MOST = 16,

    /* About 12 s in all. A longer outage fails a checkpoint or a task, which are tried again. */
    TRIES_MOST = 8,
    FIRST_DELAY_MS = 100,
};

void http_pool_init(struct http_pool *pool)
{
    *pool = (struct http_pool){0};
    pthread_mutex_init(&pool->lock, NULL);
    CHECK(curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK);
}

void http_pool_free(struct http_pool *pool)
{
    for (size_t i = 0; i < BUFFER_COUNT(&pool->idle, CURL *); i++)
        curl_easy_cleanup(BUFFER_ITEMS(&pool->idle, CURL *)[i]);
    buffer_free(&pool->idle);
    pthread_mutex_destroy(&pool->lock);
}

static CURL *borrow(struct http_pool *pool)
{
    CURL *handle = NULL;

    pthread_mutex_lock(&pool->lock);
    if (pool->idle.size > 0) {
        pool->idle.size -= sizeof handle;
        handle = BUFFER_ITEMS(&pool->idle, CURL *)[BUFFER_COUNT(&pool->idle, CURL *)];
    }
    pthread_mutex_unlock(&pool->lock);
    if (handle == NULL && (handle = curl_easy_init()) == NULL)
        memory_exhausted();
    return handle;
}

static void give_back(struct http_pool *pool, CURL *handle)
{
    bool kept;

    curl_easy_reset(handle);
    pthread_mutex_lock(&pool->lock);
    kept = BUFFER_COUNT(&pool->idle, CURL *) < IDLE_MOST;
    if (kept)
        BUFFER_PUSH(&pool->idle, CURL *, handle);
    pthread_mutex_unlock(&pool->lock);
    if (!kept)
        curl_easy_cleanup(handle);
}

static size_t take_bytes(char *bytes, size_t one, size_t count, void *arg)
{
    struct buffer *body = arg;

    (void)one;
    if (body->size + count > ANSWER_BYTES_MAX)
        return 0;
    buffer_append(body, bytes, count);
    return count;
}

int spool_read(const struct spool *spool, uint64_t offset, void *bytes, size_t size,
               struct error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(spool->fd, (char *)bytes + done, size - done, (off_t)(offset + done)));

        if (got <= 0)
            return error_system(error, got < 0 ? errno : EIO, "cannot read the local copy");
        done += (size_t)got;
    }
    return 0;
}

struct reading {
    const struct spool *spool;
    uint64_t offset;
    struct error *error;
};

static size_t give_bytes(char *bytes, size_t one, size_t count, void *arg)
{
    struct reading *reading = arg;
    uint64_t left = reading->spool->size - reading->offset;

    (void)one;
    count = count < left ? count : left;
    if (spool_read(reading->spool, reading->offset, bytes, count, reading->error) != 0)
        return CURL_READFUNC_ABORT;
    reading->offset += count;
    return count;
}

static int rewind_to(void *reading, curl_off_t offset, int origin)
{
    (void)origin;
    ((struct reading *)reading)->offset = (uint64_t)offset;
    return CURL_SEEKFUNC_OK;
}

static void send_from(CURL *handle, struct reading *reading)
{
    curl_easy_setopt(handle, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(handle, CURLOPT_INFILESIZE_LARGE, (curl_off_t)reading->spool->size);
    curl_easy_setopt(handle, CURLOPT_READFUNCTION, give_bytes);
    curl_easy_setopt(handle, CURLOPT_READDATA, reading);
    curl_easy_setopt(handle, CURLOPT_SEEKFUNCTION, rewind_to);
    curl_easy_setopt(handle, CURLOPT_SEEKDATA, reading);
}

static int count_send(void *sends, char *peer, char *own, int peer_port, int own_port)
{
    (void)peer, (void)own, (void)peer_port, (void)own_port;
    ++*(int *)sends;
    return CURL_PREREQFUNC_OK;
}

static struct curl_slist *prepare(CURL *handle, const struct http_call *call, struct buffer *body)
{
    bool sends = strcmp(call->method, "PUT") == 0 || strcmp(call->method, "POST") == 0;
    struct curl_slist *headers = NULL;

    for (const char *const *header = call->headers; header != NULL && *header != NULL; header++)
        headers = curl_slist_append(headers, *header);
    if (sends)
        headers = curl_slist_append(headers, "Content-Type: application/octet-stream");
    if (sends && call->spool == NULL) {
        curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)call->body.len);
        curl_easy_setopt(handle, CURLOPT_POSTFIELDS,
                         call->body.len > 0 ? (const char *)call->body.ptr : "");
    }
    curl_easy_setopt(handle, CURLOPT_URL, call->url);
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, call->method);
    curl_easy_setopt(handle, CURLOPT_NOBODY, (long)(strcmp(call->method, "HEAD") == 0));
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(handle, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, (long)SILENCE_SECONDS);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_bytes);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, body);
    curl_easy_setopt(handle, CURLOPT_BUFFERSIZE, 512L << 10);
    curl_easy_setopt(handle, CURLOPT_UPLOAD_BUFFERSIZE, 512L << 10);
    if (call->sigv4 != NULL) {
        curl_easy_setopt(handle, CURLOPT_AWS_SIGV4, call->sigv4);
        curl_easy_setopt(handle, CURLOPT_USERNAME, call->user);
        curl_easy_setopt(handle, CURLOPT_PASSWORD, call->password);
    }
    return headers;
}

static const char *header_of(CURL *handle, const char *name)
{
    struct curl_header *header;

    return curl_easy_header(handle, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK ? header->value
                                                                                     : "";
}

int http_perform(struct http_pool *pool, const struct http_call *call, struct http_answer *answer,
                 struct error *error)
{
    CURL *handle = borrow(pool);
    struct curl_slist *headers = prepare(handle, call, &answer->body);
    struct reading reading = {call->spool, .error = error};
    char why[CURL_ERROR_SIZE] = "";
    CURLcode code;

    if (call->spool != NULL)
        send_from(handle, &reading);
    answer->body.size = 0;
    answer->sends = 0;
    curl_easy_setopt(handle, CURLOPT_PREREQFUNCTION, count_send);
    curl_easy_setopt(handle, CURLOPT_PREREQDATA, &answer->sends);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, why);
    code = curl_easy_perform(handle);
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &answer->status);
    snprintf(answer->etag, sizeof answer->etag, "%s", header_of(handle, "ETag"));
    snprintf(answer->bucket_region, sizeof answer->bucket_region, "%s",
             header_of(handle, "x-amz-bucket-region"));
    answer->length = strtoull(header_of(handle, "Content-Length"), NULL, 10);
    give_back(pool, handle);
    curl_slist_free_all(headers);
    if (code == CURLE_OK)
        return 0;
    if (code == CURLE_ABORTED_BY_CALLBACK)
        return -1;
    return error_set(error,
                     code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL
                         ? ERROR_INVALID
                     : code == CURLE_PEER_FAILED_VERIFICATION ? ERROR_DENIED
                                                              : ERROR_UNAVAILABLE,
                     "%s", why[0] != '\0' ? why : curl_easy_strerror(code));
}

void http_escape(struct buffer *out, const char *text, bool as_value)
{
    while (*text != '\0') {
        size_t length = as_value ? strlen(text) : strcspn(text, "/");
        char *escaped = length > 0 ? curl_easy_escape(NULL, text, (int)length) : NULL;

        buffer_printf(out, "%s%s", length > 0 ? escaped : "", text[length] == '/' ? "/" : "");
        curl_free(escaped);
        text += length + (text[length] == '/');
    }
}

bool http_back_off(int *tries)
{
    uint32_t delay_ms = (uint32_t)FIRST_DELAY_MS << *tries;

    if (++*tries >= TRIES_MOST)
        return false;
    usleep(1000 * (delay_ms / 2 + arc4random_uniform(delay_ms)));
    return true;
}
