#include "base/transcript.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

/* What a pipe holds by default, so that one read ends where a write did, and splits no line. */
enum { PIPE_BYTES = 64 << 10 };

struct ring {
    uint64_t written;
    int64_t time;
    char bytes[TRANSCRIPT_BYTES];
};

struct relay {
    enum transcript stream;
    int pipe[2];
    int stop;
    pthread_t thread;
    bool is_running;
};

/* A process has one stdout and one stderr. Pages that are never written to cost nothing. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct ring rings[TRANSCRIPT_COUNT];
static bool stderr_is_journal;

/* How much of `wanted` bytes from that position lies before the ring's end. */
static size_t stretch(uint64_t position, uint64_t wanted)
{
    size_t room = TRANSCRIPT_BYTES - position % TRANSCRIPT_BYTES;

    return wanted < room ? wanted : room;
}

void transcript_add(enum transcript stream, skink_bytes text)
{
    struct ring *ring = &rings[stream];

    pthread_mutex_lock(&lock);
    ring->time = clock_wall_ms();
    while (text.len > 0) {
        size_t size = stretch(ring->written, text.len);

        memcpy(ring->bytes + ring->written % TRANSCRIPT_BYTES, text.ptr, size);
        ring->written += size;
        text = bytes_of(text.ptr + size, text.len - size);
    }
    pthread_mutex_unlock(&lock);
}

static void write_all(int fd, skink_bytes text)
{
    while (text.len > 0) {
        ssize_t size = write(fd, text.ptr, text.len);

        if (size >= 0)
            text = bytes_of(text.ptr + size, text.len - (size_t)size);
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return;
    }
}

/* The variable is inherited by those whose stderr goes elsewhere, so it names the stream. */
void transcript_look_for_journal(void)
{
    struct stat status = {0};
    char stream[48];

    fstat(STDERR_FILENO, &status);
    snprintf(stream, sizeof stream, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    stderr_is_journal = str_is(str_of(getenv("JOURNAL_STREAM")), stream);
}

static bool has_at(skink_bytes line, size_t at, const char *text)
{
    return line.len >= at + strlen(text) && memcmp(line.ptr + at, text, strlen(text)) == 0;
}

/* A line of the log gets its priority, and as text leaves time and level to the journal. */
static void put_for_journal(struct buffer *out, skink_bytes line)
{
    static const struct {
        const char *in_text, *in_json, *priority;
    } levels[] = {{"Z DEBUG ", "Z\",\"level\":\"DEBUG\"", "<7>"},
                  {"Z INFO  ", "Z\",\"level\":\"INFO\"", "<6>"},
                  {"Z WARN  ", "Z\",\"level\":\"WARN\"", "<4>"},
                  {"Z ERROR ", "Z\",\"level\":\"ERROR\"", "<3>"}};
    const size_t stamp = strlen("1970-01-01T00:00:00.000");
    size_t skipped = 0;

    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        bool is_text = has_at(line, stamp, levels[i].in_text);

        if (is_text || has_at(line, strlen("{\"time\":\"") + stamp, levels[i].in_json)) {
            buffer_printf(out, "%s", levels[i].priority);
            skipped = is_text ? stamp + strlen(levels[i].in_text) : 0;
            break;
        }
    }
    buffer_append(out, line.ptr + skipped, line.len - skipped);
}

static void write_to_journal(skink_bytes text)
{
    struct buffer out = {0};

    while (text.len > 0) {
        const uint8_t *end = memchr(text.ptr, '\n', text.len);
        size_t size = end != NULL ? (size_t)(end + 1 - text.ptr) : text.len;

        put_for_journal(&out, bytes_of(text.ptr, size));
        text = bytes_of(text.ptr + size, text.len - size);
    }
    write_all(STDERR_FILENO, buffer_bytes(&out));
    buffer_free(&out);
}

void transcript_write(enum transcript stream, skink_bytes text)
{
    transcript_add(stream, text);
    if (stream == TRANSCRIPT_STDERR && stderr_is_journal)
        write_to_journal(text);
    else
        write_all(stream == TRANSCRIPT_STDOUT ? STDOUT_FILENO : STDERR_FILENO, text);
}

static uint64_t first_line_from(const struct ring *ring, uint64_t position)
{
    for (uint64_t at = position; at < ring->written; at++)
        if (ring->bytes[(at - 1) % TRANSCRIPT_BYTES] == '\n')
            return at;
    return position;
}

void transcript_read(enum transcript stream, size_t limit, struct buffer *out)
{
    const struct ring *ring = &rings[stream];
    uint64_t at = 0;

    /* One byte more tells whether the first is the start of a line. */
    if (limit >= TRANSCRIPT_BYTES)
        limit = TRANSCRIPT_BYTES - 1;
    pthread_mutex_lock(&lock);
    if (ring->written > limit)
        at = first_line_from(ring, ring->written - limit);
    while (at < ring->written) {
        size_t size = stretch(at, ring->written - at);

        buffer_append(out, ring->bytes + at % TRANSCRIPT_BYTES, size);
        at += size;
    }
    pthread_mutex_unlock(&lock);
}

size_t transcript_size(enum transcript stream, int64_t *time)
{
    size_t size;

    pthread_mutex_lock(&lock);
    size = stretch(0, rings[stream].written);
    *time = rings[stream].time;
    pthread_mutex_unlock(&lock);
    return size;
}

/* It cannot wait for the pipe's end, since a child may have left a process that holds it open. */
static void *pass_on(void *arg)
{
    const struct relay *relay = arg;
    struct pollfd watched[] = {{.fd = relay->stop, .events = POLLIN},
                               {.fd = relay->pipe[0], .events = POLLIN}};
    char *text = xmalloc(PIPE_BYTES);

    while (watched[0].revents == 0 && poll(watched, COUNT_OF(watched), -1) > 0) {
        ssize_t size = watched[1].revents != 0 ? read(relay->pipe[0], text, PIPE_BYTES) : 0;

        if (size > 0)
            transcript_write(relay->stream, bytes_of(text, (size_t)size));
    }
    free(text);
    return NULL;
}

struct relay *relay_new(enum transcript stream, struct error *error)
{
    struct relay *relay = NEW(struct relay);
    sigset_t all, before;
    int number;

    *relay = (struct relay){stream, {-1, -1}, .stop = eventfd(0, EFD_CLOEXEC)};
    if (relay->stop < 0 || pipe2(relay->pipe, O_CLOEXEC) != 0) {
        number = errno;
    } else {
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, &before);
        number = pthread_create(&relay->thread, NULL, pass_on, relay);
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    relay->is_running = number == 0;
    if (relay->is_running)
        return relay;
    error_system(error, number, "cannot relay the output of child processes");
    relay_free(relay);
    return NULL;
}

int relay_fd(const struct relay *relay)
{
    return relay->pipe[1];
}

void relay_free(struct relay *relay)
{
    if (relay == NULL)
        return;
    if (relay->is_running) {
        eventfd_write(relay->stop, 1);
        pthread_join(relay->thread, NULL);
    }
    for (size_t i = 0; i < COUNT_OF(relay->pipe) && relay->pipe[i] >= 0; i++)
        close(relay->pipe[i]);
    if (relay->stop >= 0)
        close(relay->stop);
    free(relay);
}
