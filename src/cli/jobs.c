/* `skink list` and `skink cancel`. */
#include <time.h>

#include "cli/console.h"
#include "cli/session.h"
#include "cli/verbs.h"
#include "rest/protocol.h"

enum section { SECTION_RUNNING, SECTION_SCHEDULED, SECTION_ENDED };

static enum section section_of(const json_t *job)
{
    if (json_integer_at(job, "end-time") >= 0)
        return SECTION_ENDED;
    return strcmp(json_text_at(job, "state"), "CREATED") == 0 ? SECTION_SCHEDULED : SECTION_RUNNING;
}

static void print_job(const json_t *job)
{
    struct tm local = {0};
    char started[32];

    localtime_r(&(time_t){json_integer_at(job, "start-time") / 1000}, &local);
    strftime(started, sizeof started, "%d.%m.%Y %H:%M:%S", &local);
    console_line(stdout, "%s : %s : %s (%s)", started, json_text_at(job, "jid"),
                 json_text_at(job, "name"), json_text_at(job, "state"));
}

/* Scripts read these lines, so they are Flink's. */
static void print_section(const json_t *jobs, enum section section)
{
    static const char *const titles[] = {
        "------------------ Running/Restarting Jobs -------------------",
        "----------------------- Scheduled Jobs -----------------------",
        "---------------------- Terminated Jobs -----------------------"};
    static const char *const kinds[] = {"running", "scheduled", "terminated"};
    size_t count = 0, i;
    const json_t *job;

    json_array_foreach (jobs, i, job) {
        if (section_of(job) != section)
            continue;
        if (count++ == 0)
            puts(titles[section]);
        print_job(job);
    }
    if (count > 0)
        puts("--------------------------------------------------------------");
    else
        printf("No %s jobs.\n", kinds[section]);
}

static void print_json(json_t *jobs, const bool *is_shown)
{
    json_t *chosen = json_array(), *whole = JSON_OBJECT_OF({"jobs", chosen}), *job;
    size_t i;

    json_array_foreach (jobs, i, job)
        if (is_shown[section_of(job)])
            json_array_append(chosen, job);
    json_dumpf(whole, stdout, JSON_INDENT(2));
    putchar('\n');
    json_decref(whole);
}

int verb_list(const struct invocation *invocation)
{
    const char *const *flags = invocation->flags;
    bool shows_both =
        flags[FLAG_ALL] != NULL || (flags[FLAG_RUNNING] == NULL && flags[FLAG_SCHEDULED] == NULL);
    const bool is_shown[] = {[SECTION_RUNNING] = shows_both || flags[FLAG_RUNNING] != NULL,
                             [SECTION_SCHEDULED] = shows_both || flags[FLAG_SCHEDULED] != NULL,
                             [SECTION_ENDED] = flags[FLAG_ALL] != NULL};
    struct session session;
    struct error error;
    json_t *answer = NULL, *jobs;

    if (session_open(&session, invocation->config, flags[FLAG_JOBMANAGER], &error) == 0)
        answer = session_get(&session, "/jobs/overview", &error);
    session_close(&session);
    if (answer == NULL)
        return console_error(&error);
    jobs = json_object_get(answer, "jobs");
    if (flags[FLAG_JSON] != NULL)
        print_json(jobs, is_shown);
    for (enum section section = 0; flags[FLAG_JSON] == NULL && section <= SECTION_ENDED; section++)
        if (is_shown[section])
            print_section(jobs, section);
    json_decref(answer);
    return EXIT_SUCCESS;
}

bool read_job_id(const char *given, char *job_id)
{
    struct error error;

    if (rest_parse_hex(str_of(given), REST_JOB_ID_LENGTH, job_id))
        return true;
    error_set(&error, ERROR_INVALID, "\"%s\" is not a job id, which has %d hex digits", given,
              REST_JOB_ID_LENGTH);
    console_error(&error);
    return false;
}

int verb_cancel(const struct invocation *invocation)
{
    char job_id[REST_JOB_ID_LENGTH + 1];
    struct session session;
    struct error error;
    int status;

    if (invocation->flags[FLAG_WITH_SAVEPOINT] != NULL)
        return verb_cancel_with_savepoint(invocation);
    if (invocation->operand_count > 1) {
        error_set(&error, ERROR_INVALID, "unexpected argument \"%s\"", invocation->operands[1]);
        console_error(&error);
        return EXIT_USAGE;
    }
    if (!read_job_id(invocation->operands[0], job_id))
        return EXIT_USAGE;
    printf("Cancelling job %s.\n", job_id);
    fflush(stdout);
    status = session_open(&session, invocation->config, invocation->flags[FLAG_JOBMANAGER], &error);
    if (status == 0)
        status = session_cancel(&session, job_id, false, &error);
    session_close(&session);
    if (status != 0)
        return console_error(&error);
    printf("Cancelled job %s.\n", job_id);
    return EXIT_SUCCESS;
}
