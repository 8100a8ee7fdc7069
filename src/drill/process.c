#include "drill/process.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

enum { PAUSE_MS = 5, REPORT_FD = 3, SIGNALLED = 128 };

void process_append_words(struct buffer *list, const char *const *words)
{
    for (; words != NULL && *words != NULL; words++)
        BUFFER_PUSH(list, const char *, *words);
}

static bool is_overridden(const char *variable, const char *const *variables)
{
    size_t length = strcspn(variable, "=") + 1;

    for (; variables != NULL && *variables != NULL; variables++)
        if (strncmp(variable, *variables, length) == 0)
            return true;
    return false;
}

static void build_environment(const char *const *variables, struct buffer *out)
{
    for (char **own = environ; *own != NULL; own++)
        if (!is_overridden(*own, variables))
            BUFFER_PUSH(out, const char *, *own);
    process_append_words(out, variables);
    BUFFER_PUSH(out, const char *, NULL);
}

static bool redirect(int target, const char *path, int flags)
{
    int fd = open(path != NULL ? path : "/dev/null", flags, 0600);

    return fd >= 0 && dup2(fd, target) >= 0;
}

/* Between fork and exec, so only calls that are safe in a signal handler. Reports errno. */
static _Noreturn void become(const struct process_spec *spec, char *const *environment,
                             pid_t parent, int report)
{
    const int append = O_WRONLY | O_CREAT | O_APPEND;
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_DFL);
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() == parent && redirect(STDIN_FILENO, spec->in, O_RDONLY) &&
        redirect(STDOUT_FILENO, spec->out, append) && redirect(STDERR_FILENO, spec->err, append) &&
        (spec->folder == NULL || chdir(spec->folder) == 0) && dup2(report, REPORT_FD) >= 0) {
        report = REPORT_FD;
        fcntl(report, F_SETFD, FD_CLOEXEC);
        closefrom(report + 1);
        execvpe(spec->words[0], (char *const *)spec->words, environment);
    }
    _exit(write(report, &errno, sizeof errno) < 0 ? EXIT_FAILURE : SIGNALLED - 1);
}

int process_start(struct process *process, const struct process_spec *spec, struct error *error)
{
    struct buffer environment = {0};
    pid_t parent = getpid(), pid;
    int report[2], number;

    if (pipe2(report, O_CLOEXEC) < 0)
        return error_system(error, errno, "cannot run \"%s\"", spec->words[0]);
    build_environment(spec->variables, &environment);
    pid = fork();
    if (pid == 0)
        become(spec, BUFFER_ITEMS(&environment, char *), parent, report[1]);
    number = pid < 0 ? errno : 0;
    buffer_free(&environment);
    close(report[1]);
    *process = (struct process){.pid = pid, .running = pid > 0};
    if (pid > 0 && TEMP_FAILURE_RETRY(read(report[0], &number, sizeof number)) > 0)
        process_kill(process);
    close(report[0]);
    return number != 0 ? error_system(error, number, "cannot run \"%s\"", spec->words[0]) : 0;
}

static void reap(struct process *process, int options)
{
    int status;

    if (process->running && TEMP_FAILURE_RETRY(waitpid(process->pid, &status, options)) > 0) {
        process->running = false;
        process->status = WIFEXITED(status) ? WEXITSTATUS(status) : SIGNALLED + WTERMSIG(status);
    }
}

bool process_wait(struct process *process, int64_t timeout_ms)
{
    int64_t deadline = clock_monotonic_ns() + timeout_ms * NS_PER_MS;

    for (reap(process, WNOHANG); process->running && clock_monotonic_ns() < deadline;
         reap(process, WNOHANG))
        process_pause();
    return !process->running;
}

void process_signal(struct process *process, int signal)
{
    if (process->running)
        kill(process->pid, signal);
}

void process_signal_family(struct process *process, int signal)
{
    struct buffer family = {0};

    if (process->running)
        BUFFER_PUSH(&family, pid_t, process->pid);
    for (size_t i = 0; i < BUFFER_COUNT(&family, pid_t); i++)
        process_children(BUFFER_ITEMS(&family, pid_t)[i], &family);
    for (size_t i = 0; i < BUFFER_COUNT(&family, pid_t); i++)
        kill(BUFFER_ITEMS(&family, pid_t)[i], signal);
    buffer_free(&family);
}

void process_kill(struct process *process)
{
    process_signal_family(process, SIGKILL);
    reap(process, 0);
}

/* For the caller to free; NULL if there is none. */
static char *first_line_of(const char *path)
{
    FILE *file = fopen(path, "re");
    char *line = NULL;
    size_t size = 0;

    if (file == NULL)
        return NULL;
    if (getline(&line, &size, file) < 0) {
        free(line);
        line = NULL;
    }
    fclose(file);
    return line;
}

void process_children(pid_t pid, struct buffer *children)
{
    char *pattern = xprintf("/proc/%d/task/*/children", pid);
    glob_t lists = {0};

    glob(pattern, 0, NULL, &lists);
    for (size_t i = 0; i < lists.gl_pathc; i++) {
        char *line = first_line_of(lists.gl_pathv[i]), *at = line;
        long child;

        while (at != NULL && (child = strtol(at, &at, 10)) > 0)
            BUFFER_PUSH(children, pid_t, (pid_t)child);
        free(line);
    }
    globfree(&lists);
    free(pattern);
}

bool process_is_alive(pid_t pid)
{
    char *path = xprintf("/proc/%d/stat", pid), *line = first_line_of(path);
    const char *after_name = line != NULL ? strrchr(line, ')') : NULL;
    bool alive = after_name != NULL && strncmp(after_name, ") Z", 3) != 0;

    free(line);
    free(path);
    return alive;
}

bool process_is_named(pid_t pid, const char *name)
{
    char *path = xprintf("/proc/%d/comm", pid), *line = first_line_of(path);
    bool named = line != NULL && str_is((skink_str){line, strcspn(line, "\n")}, name);

    free(line);
    free(path);
    return named;
}

void process_pause(void)
{
    nanosleep(&(struct timespec){0, PAUSE_MS * NS_PER_MS}, NULL);
}
