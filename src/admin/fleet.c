#include "admin/fleet.h"

#include <errno.h>
#include <pwd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "admin/agent.h"
#include "admin/remote.h"
#include "base/clock.h"
#include "cli/console.h"
#include "config/places.h"
#include "drill/process.h"
#include "fs/fs.h"
#include "net/address.h"

enum { AT_ONCE_MAX = 32, TIMEOUT_S = 120, STATUS_OF_SSH = 255, STATUS_NOT_FOUND = 127 };

/* The three streams are files in memory, so that no secret is in an argument or on a disk. */
struct call {
    struct host *host;
    struct process process;
    int streams[3];
    const char *paths[3];
    bool has_started;
    struct error error;
};

struct host *fleet_self(struct fleet *fleet)
{
    if (fleet->hosts.size == 0)
        BUFFER_PUSH(&fleet->hosts, struct host, .name = "localhost", .ports = json_array());
    return BUFFER_ITEMS(&fleet->hosts, struct host);
}

struct host *fleet_add(struct fleet *fleet, const char *name, enum host_role role)
{
    struct host *found = fleet_self(fleet);

    if (!address_is_own(name)) {
        found = NULL;
        FOR_EACH_HOST (fleet, host)
            if (strcasecmp(host->name, name) == 0)
                found = host;
    }
    if (found == NULL) {
        BUFFER_PUSH(&fleet->hosts, struct host, .ports = json_array());
        found = fleet_self(fleet) + fleet_count(fleet) - 1;
    }
    if (found->roles == 0)
        found->name = arena_str(&fleet->arena, str_of(name)).ptr;
    found->roles |= role;
    return found;
}

void fleet_report(struct fleet *fleet, enum finding finding, const char *format, ...)
{
    static const char *const marks[] = {"ok", "note", "FAIL"};
    va_list arguments;
    char *text;

    va_start(arguments, format);
    CHECK(vasprintf(&text, format, arguments) >= 0);
    va_end(arguments);
    console_line(stdout, "%-6s%s", marks[finding], text);
    fflush(stdout);
    free(text);
    fleet->failures += finding == FINDING_FAILURE;
}

bool fleet_report_error(struct fleet *fleet, const struct error *error)
{
    fleet_report(fleet, FINDING_FAILURE, "%s", error->message);
    if (error->hint[0] != '\0')
        console_line(stdout, "%-6s%s", "", error->hint);
    return false;
}

static int start_call(struct fleet *fleet, struct call *call)
{
    char *program;
    int status = 0;

    for (size_t i = 0; i < COUNT_OF(call->streams); i++) {
        call->streams[i] = memfd_create("agent", MFD_CLOEXEC);
        call->paths[i] = arena_printf(&fleet->arena, "/proc/self/fd/%d", call->streams[i]).ptr;
        status |= call->streams[i] < 0;
    }
    if (status != 0 || json_dumpfd(call->host->request, call->streams[0], JSON_COMPACT) != 0)
        return error_system(&call->error, errno, "cannot prepare a request");
    program = places_executable(&call->error);
    if (program == NULL)
        return -1;
    status =
        process_start(&call->process,
                      &(struct process_spec){
                          .words = remote_command(fleet->config, call->host->name,
                                                  WORDS(program, "host", "agent"), &fleet->arena),
                          .in = call->paths[0],
                          .out = call->paths[1],
                          .err = call->paths[2]},
                      &call->error);
    free(program);
    return status;
}

/* A login script may have printed other lines before. */
static skink_str last_line_of(const char *path, struct arena *arena)
{
    struct buffer text = {0};
    skink_str last = {0};

    fs_read_file(fs_local(), path, AGENT_MESSAGE_BYTES_MAX, &text, &(struct error){0});
    for (skink_str rest = str_of(buffer_text(&text)), line; str_cut(&rest, '\n', &line);)
        last = line.len > 0 ? line : last;
    last = arena_str(arena, last);
    buffer_free(&text);
    return last;
}

static json_t *finish_call(struct fleet *fleet, struct call *call, int64_t deadline_ns)
{
    struct error *error = &call->error;
    json_t *reply;

    if (!process_wait(&call->process, (deadline_ns - clock_monotonic_ns()) / NS_PER_MS)) {
        process_kill(&call->process);
        error_set(error, ERROR_UNAVAILABLE, "no answer after %d s", TIMEOUT_S);
        return NULL;
    }
    reply = json_loads(last_line_of(call->paths[1], &fleet->arena).ptr, 0, NULL);
    if (json_is_object(reply) && json_object_get(reply, "error") == NULL)
        return reply;
    if (json_is_object(reply)) {
        error_set(error, ERROR_INVALID, "%s", json_text_at(reply, "error"));
        error_hint(error, "%s", json_text_at(reply, "hint"));
    } else {
        error_set(error, ERROR_UNAVAILABLE, "the command ended with status %d: %s",
                  call->process.status, last_line_of(call->paths[2], &fleet->arena).ptr);
        if (call->process.status == STATUS_OF_SSH)
            error_hint(error, "\"ssh %s true\" must work without a question.", call->host->name);
        else if (call->process.status == STATUS_NOT_FOUND)
            error_hint(error, "Install Skink there, under the same prefix as here.");
    }
    json_decref(reply);
    return NULL;
}

static void run_calls(struct fleet *fleet, struct call *calls, size_t count)
{
    int64_t deadline_ns = clock_monotonic_ns() + TIMEOUT_S * NS_PER_SECOND;

    for (size_t i = 0; i < count; i++)
        calls[i].has_started = start_call(fleet, &calls[i]) == 0;
    for (struct call *call = calls; call < calls + count; call++) {
        struct host *host = call->host;

        json_decref(host->request);
        json_decref(host->reply);
        host->request = NULL;
        host->reply = call->has_started ? finish_call(fleet, call, deadline_ns) : NULL;
        for (size_t i = 0; i < COUNT_OF(call->streams); i++)
            if (call->streams[i] >= 0)
                close(call->streams[i]);
        if (host->reply == NULL) {
            error_prefix(&call->error, "%s", host->name);
            fleet_report_error(fleet, &call->error);
        }
    }
}

bool fleet_ask(struct fleet *fleet)
{
    struct call *calls = NEW_ARRAY(struct call, AT_ONCE_MAX);
    size_t count = 0, failures = fleet->failures;

    FOR_EACH_HOST (fleet, host) {
        if (host->request == NULL)
            continue;
        json_object_set_new(host->request, "version", json_string(PACKAGE_STRING));
        calls[count++] = (struct call){.host = host};
        if (count == AT_ONCE_MAX) {
            run_calls(fleet, calls, count);
            count = 0;
        }
    }
    run_calls(fleet, calls, count);
    free(calls);
    return fleet->failures == failures;
}

const char *fleet_owner_of(struct fleet *fleet, const char *path)
{
    struct stat status;
    const struct passwd *owner = geteuid() == 0 && stat(path, &status) == 0 && status.st_uid != 0
                                     ? getpwuid(status.st_uid)
                                     : NULL;

    return owner != NULL ? arena_str(&fleet->arena, str_of(owner->pw_name)).ptr : "";
}

void fleet_free(struct fleet *fleet)
{
    FOR_EACH_HOST (fleet, host) {
        json_decref(host->ports);
        json_decref(host->request);
        json_decref(host->reply);
    }
    buffer_free(&fleet->hosts);
    arena_free(&fleet->arena);
}
