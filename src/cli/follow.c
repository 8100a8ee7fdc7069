#include "cli/follow.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/console.h"
#include "cli/progress_line.h"
#include "jobmanager/views.h"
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

    for (skink_str rest = str_of(json_text_at(news, "dropped-state")), line;
         before == NULL && str_cut(&rest, '\n', &line);)
        console_line(stderr, "Dropped " STR_FORMAT ".", STR_ARG(line));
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
static int await_news(struct follow *follow, const char *cursor, struct error *error)
{
    json_t *next;

    if (check_interrupts(follow, error) != 0)
        return -1;
    if (follow->shows_progress)
        progress_line_show(follow->news);
    next = ask(follow,
               json_pack("{ssss*sbsb}", "version", json_text_at(follow->news, "version"), "cursor",
                         cursor, "progress", follow->shows_progress, "raw", true),
               error);
    if (follow->shows_progress)
        progress_line_clear();
    if (next == NULL)
        return -1;
    report_changes(follow->news, next);
    json_decref(follow->news);
    follow->news = next;
    follow->has_ended = has_ended(next);
    return 0;
}

static int judge_end(const struct follow *follow, struct error *error)
{
    const json_t *news = follow->news;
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

/* While a reader dawdles, the leader has to hear that this client is still there. */
static int keep_alive(struct follow *follow, struct error *error)
{
    json_t *news;

    if (clock_monotonic_ns() / NS_PER_MS - follow->answered_ms < REST_POLL_MS)
        return 0;
    news = ask(follow, json_pack("{sssb}", "cursor", "", "busy", true), error);
    if (news == NULL)
        return -1;
    json_decref(news);
    return 0;
}

static int await_stdout(struct follow *follow, struct error *error)
{
    struct pollfd waits[] = {{STDOUT_FILENO, POLLOUT, 0}, {follow->interrupts->fd, POLLIN, 0}};

    do {
        if (keep_alive(follow, error) != 0)
            return -1;
    } while (poll(waits, COUNT_OF(waits), REST_POLL_MS) <= 0);
    if (waits[1].revents != 0)
        interrupts_take(follow->interrupts);
    return check_interrupts(follow, error);
}

/* Whole lines where they fit, so that those of two jobs do not mix. */
static size_t piece_of(skink_bytes text, size_t most)
{
    const uint8_t *last = text.len > most ? memrchr(text.ptr, '\n', most) : NULL;

    return last != NULL ? (size_t)(last - text.ptr) + 1 : text.len < most ? text.len : most;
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
        written = write(STDOUT_FILENO, text.ptr, piece_of(text, step));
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

/* ---- Collected records ---- */

static int fill_inbox(struct follow *follow, skink_bytes chunks, struct error *error)
{
    int status = inbox_take(follow->inbox, chunks, error);

    while (status == 0 && !follow->has_ended && !inbox_await_room(follow->inbox)) {
        interrupts_take(follow->interrupts);
        status = check_interrupts(follow, error) == 0 ? keep_alive(follow, error) : -1;
    }
    return status;
}

/* What was printed, and then what was collected. A JobManager may not know the raw form. */
static bool find_output(const json_t *news, struct buffer *decoded, skink_bytes *all,
                        size_t *printed)
{
    const json_t *raw = json_object_get(news, "raw");

    if (raw != NULL) {
        *all = bytes_of(json_string_value(raw), json_string_length(raw));
        *printed = (size_t)json_integer_at(news, "output-bytes");
        return *printed <= all->len;
    }
    if (!json_base64_decode(json_object_get(news, "output"), decoded))
        return false;
    *printed = decoded->size;
    if (!json_base64_decode(json_object_get(news, "collected"), decoded))
        return false;
    *all = buffer_bytes(decoded);
    return true;
}

/* Returns whether there was any, or -1. */
static int deliver_output(struct follow *follow, struct error *error)
{
    struct buffer decoded = {0};
    skink_bytes all = {0};
    size_t printed = 0;
    int status = 0;

    if (!find_output(follow->news, &decoded, &all, &printed))
        status = error_set(error, ERROR_CORRUPT, "the JobManager's answer lacks the job's output");
    if (status == 0)
        status = write_stdout(follow, bytes_of(all.ptr, printed), error);
    if (status == 0)
        status = fill_inbox(follow,
                            printed < all.len ? bytes_of(all.ptr + printed, all.len - printed)
                                              : (skink_bytes){0},
                            error);
    buffer_free(&decoded);
    return status == 0 ? all.len > 0 : -1;
}

/* ---- The end ---- */

skink_job_state follow_state_of(const char *name, struct error *error)
{
    _Static_assert((int)SKINK_JOB_FINISHED == (int)JOB_FINISHED, "the two lists of states differ");

    for (enum job_state state = JOB_CREATED; state <= JOB_FINISHED; state++)
        if (strcmp(job_state_name(state), name) == 0)
            return (skink_job_state)state;
    error_set(error, ERROR_CORRUPT, "the job is in the unknown state \"%s\"", name);
    return SKINK_JOB_UNKNOWN;
}

static metric_list *read_totals(const json_t *news)
{
    struct buffer encoded = {0};
    struct arena arena = {0};
    metric_list totals, *kept;

    if (!json_base64_decode(json_object_get(news, "totals"), &encoded) ||
        record_decode(skink_type_of(metric_list), buffer_bytes(&encoded), &arena, &totals,
                      &(struct error){0}) != 0)
        totals = (metric_list){0};
    kept = RECORD_CLONE(metric_list, &totals);
    arena_free(&arena);
    buffer_free(&encoded);
    return kept;
}

static void warn_of_late_records(const metric_list *totals)
{
    for (size_t i = 0; i < totals->len; i++) {
        const metric *late = &totals->items[i];

        if (!metric_is_accumulator(late))
            console_line(stderr, "Operator \"%s\" dropped %jd late record%s.", late->owner.ptr,
                         (intmax_t)late->integer, late->integer == 1 ? "" : "s");
    }
}

int follow_to_end(struct follow *follow, struct job_end *end)
{
    struct error *error = &end->error;
    int brought;

    do {
        const char *cursor = follow->leaves_output ? NULL : json_text_at(follow->news, "cursor");

        /* Handing the cursor back confirms the output before it, so that is written first. */
        if (await_news(follow, cursor, error) != 0)
            return -1;
        brought = cursor != NULL ? deliver_output(follow, error) : 0;
        if (brought < 0)
            return -1;
    } while (!follow->has_ended || brought > 0);
    end->state = follow_state_of(json_text_at(follow->news, "state"), error);
    end->runtime_ms = json_integer_at(follow->news, "duration");
    end->totals = read_totals(follow->news);
    warn_of_late_records(end->totals);
    if (judge_end(follow, error) != 0)
        return -1;
    if (inbox_is_complete(follow->inbox))
        return 0;
    end->state = SKINK_JOB_UNKNOWN;
    return error_set(
        error, ERROR_CORRUPT,
        "job %s has finished, but collected records were lost while this client was out of reach",
        follow->job_id);
}

void follow_report(const struct follow *follow, const struct job_end *end)
{
    struct arena arena = {0};
    bool has_any = false;

    printf("Program execution finished\nJob with JobID %s has finished.\nJob Runtime: %jd ms\n",
           follow->job_id, (intmax_t)end->runtime_ms);
    for (size_t i = 0; i < end->totals->len; i++) {
        const metric *value = &end->totals->items[i];

        if (!metric_is_accumulator(value))
            continue;
        if (!has_any)
            puts("Accumulator Results: ");
        has_any = true;
        console_line(stdout, "- %s (java.lang.%s): %s", value->name.ptr,
                     value->is_real ? "Double" : "Long", metric_text(value, &arena).ptr);
    }
    fflush(stdout);
    arena_free(&arena);
}

int follow_to_start(struct follow *follow, int64_t patience_ms, struct error *error)
{
    int64_t began_ms = loop_now_ms(follow->session->loop);

    while (await_news(follow, NULL, error) == 0) {
        if (has_state(follow->news, "RUNNING"))
            return 0;
        if (follow->has_ended)
            return judge_end(follow, error);
        if (loop_now_ms(follow->session->loop) - began_ms >= patience_ms)
            return error_set(error, ERROR_UNAVAILABLE, "job %s is still %s after %g s",
                             follow->job_id, json_text_at(follow->news, "state"),
                             (double)patience_ms / 1000);
    }
    return -1;
}
