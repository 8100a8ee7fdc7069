#include "cli/follow.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/console.h"
#include "rest/protocol.h"

static bool has_state(const json_t *news, const char *state)
{
    return strcmp(json_text_at(news, "state"), state) == 0;
}

static bool has_ended(const json_t *news)
{
    return json_is_true(json_object_get(news, "ended"));
}

static bool has_failure(const json_t *news, const json_t *failure)
{
    const json_t *one;
    size_t i;

    json_array_foreach (json_object_get(news, "failures"), i, one)
        if (json_equal(one, failure))
            return true;
    return false;
}

/* `before` is NULL at first. */
static void report_changes(const json_t *before, const json_t *news)
{
    const char *note = json_text_at(news, "note");
    bool has_restarted = json_integer_at(news, "restarts") > json_integer_at(before, "restarts");
    const json_t *failure;
    size_t i;

    json_array_foreach (json_object_get(news, "failures"), i, failure) {
        if (has_failure(before, failure))
            continue;
        console_line(stderr, "Failure: %s", json_text_at(failure, "message"));
        console_detail(json_text_at(failure, "detail"));
    }
    if (has_ended(news) || has_state(news, "FAILING"))
        return;
    if (has_restarted)
        console_line(stderr, "The job restarts (restart %jd).",
                     (intmax_t)json_integer_at(news, "restarts"));
    if (note[0] != '\0' && strcmp(note, json_text_at(before, "note")) != 0)
        console_line(stderr, "The job is %s: %s", json_text_at(news, "state"), note);
    if (has_state(news, "RUNNING") && (has_restarted || has_state(before, "RESTARTING")))
        console_line(stderr, "The job is running again.");
}

static int check_interrupts(const struct follow *follow, struct error *error)
{
    if (follow->interrupts->number != 0)
        return error_set(error, ERROR_UNAVAILABLE, "interrupted");
    return 0;
}

/* Takes the request. */
static json_t *ask(struct follow *follow, json_t *request, struct error *error)
{
    json_t *news = session_follow_taking(follow->session, follow->job_id, request, error);

    follow->answered_ms = clock_monotonic_ns() / NS_PER_MS;
    if (news == NULL)
        error_prefix(error, "lost track of job %s", follow->job_id);
    return news;
}

/* Replaces the news with the next. `cursor` is NULL to leave the output unread. */
static int await_news(struct follow *follow, json_t **news, const char *cursor, struct error *error)
{
    json_t *next;

    if (check_interrupts(follow, error) != 0)
        return -1;
    next = ask(follow,
               json_pack("{ssss*}", "version", json_text_at(*news, "version"), "cursor", cursor),
               error);
    if (next == NULL)
        return -1;
    report_changes(*news, next);
    json_decref(*news);
    *news = next;
    follow->has_ended = has_ended(next);
    return 0;
}

static int judge_end(const struct follow *follow, const json_t *news, struct error *error)
{
    const json_t *failures = json_object_get(news, "failures");
    const json_t *last = json_array_get(failures, json_array_size(failures) - 1);
    const char *cause = json_text_at(news, "note");

    if (has_state(news, "FINISHED"))
        return 0;
    if (has_state(news, "CANCELED"))
        return error_set(error, ERROR_JOB, "job %s was cancelled", follow->job_id);
    if (strcmp(cause, json_text_at(last, "message")) == 0) /* that has just been reported */
        return error_set(error, ERROR_JOB, "job %s has failed", follow->job_id);
    return error_set(error, ERROR_JOB, "job %s has failed: %s", follow->job_id, cause);
}

/* ---- Printed output ---- */

/* While the reader of stdout dawdles, the leader has to hear that this client is still there. */
static int await_stdout(struct follow *follow, struct error *error)
{
    struct pollfd waits[] = {{STDOUT_FILENO, POLLOUT, 0}, {follow->interrupts->fd, POLLIN, 0}};

    do {
        json_t *news;

        if (clock_monotonic_ns() / NS_PER_MS - follow->answered_ms < REST_POLL_MS)
            continue;
        news = ask(follow, json_pack("{sssb}", "cursor", "", "busy", true), error);
        if (news == NULL)
            return -1;
        json_decref(news);
    } while (poll(waits, COUNT_OF(waits), REST_POLL_MS) <= 0);
    if (waits[1].revents != 0)
        interrupts_take(follow->interrupts);
    return check_interrupts(follow, error);
}

static int write_stdout(struct follow *follow, skink_bytes text, struct error *error)
{
    struct stat status;
    /* A pipe that polls as writable takes this much without blocking. */
    size_t step =
        fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode) ? text.len : PIPE_BUF;

    while (text.len > 0) {
        ssize_t written;

        if (await_stdout(follow, error) != 0)
            return -1;
        written = write(STDOUT_FILENO, text.ptr, text.len < step ? text.len : step);
        if (written >= 0) {
            text = bytes_of(text.ptr + written, text.len - (size_t)written);
        } else if (errno != EINTR && errno != EAGAIN) {
            if (errno == EPIPE)
                follow->interrupts->number = SIGPIPE;
            return error_system(error, errno, "cannot write the job's output");
        }
    }
    return 0;
}

static int copy_output(struct follow *follow, const json_t *news, struct error *error)
{
    struct buffer text = {0};
    int status;

    if (json_base64_decode(json_object_get(news, "output"), &text))
        status = write_stdout(follow, buffer_bytes(&text), error);
    else
        status = error_set(error, ERROR_CORRUPT, "the JobManager's answer lacks the job's output");
    buffer_free(&text);
    return status;
}

int follow_to_end(struct follow *follow, struct error *error)
{
    json_t *news = NULL;
    int status;

    do {
        /* Handing the cursor back confirms the output before it, so that is written first. */
        status = await_news(follow, &news, json_text_at(news, "cursor"), error);
        if (status == 0)
            status = copy_output(follow, news, error);
    } while (status == 0 && (!has_ended(news) || json_text_at(news, "output")[0] != '\0'));

    if (status == 0)
        status = judge_end(follow, news, error);
    if (status == 0)
        printf("Program execution finished\nJob with JobID %s has finished.\nJob Runtime: %jd ms\n",
               follow->job_id, (intmax_t)json_integer_at(news, "duration"));
    json_decref(news);
    return status;
}

int follow_to_start(struct follow *follow, int64_t patience_ms, struct error *error)
{
    int64_t began_ms = loop_now_ms(follow->session->loop);
    json_t *news = NULL;
    int status;

    do {
        status = await_news(follow, &news, NULL, error);
        if (status != 0 || has_state(news, "RUNNING"))
            break;
        if (has_ended(news))
            status = judge_end(follow, news, error);
        else if (loop_now_ms(follow->session->loop) - began_ms >= patience_ms)
            status =
                error_set(error, ERROR_UNAVAILABLE, "job %s is still %s after %g s", follow->job_id,
                          json_text_at(news, "state"), (double)patience_ms / 1000);
    } while (status == 0 && !has_ended(news));
    json_decref(news);
    return status;
}
