#include "drill/site.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/limits.h"
#include "fs/fs.h"

enum { COMMAND_TIMEOUT_MS = 120000 };

const char *site_role_name(enum site_role role)
{
    static const char *const names[] = {"jobmanager", "taskmanager", "worker", "zookeeper"};

    return names[role];
}

const char *site_action_name(enum site_action action)
{
    static const char *const names[] = {"kill", "stop", "freeze", "wake", "start", "find"};

    return names[action];
}

static int run_into(struct observer *observer, const char *const *words, const char *path,
                    struct error *error)
{
    int64_t deadline = observer_now_ms(observer) + COMMAND_TIMEOUT_MS;
    struct process process;

    if (process_start(&process, &(struct process_spec){words, .out = path, .err = path}, error) < 0)
        return -1;
    while (!process_wait(&process, 0) && observer_now_ms(observer) < deadline)
        observer_turn(observer);
    if (!process.running)
        return process.status;
    process_kill(&process);
    return error_set(error, ERROR_UNAVAILABLE, "the command has not ended after %d s",
                     COMMAND_TIMEOUT_MS / 1000);
}

int site_run(struct observer *observer, const char *const *words, struct buffer *said,
             struct error *error)
{
    int fd = memfd_create("output", MFD_CLOEXEC), status;
    char *path;

    if (fd < 0)
        return error_system(error, errno, "cannot keep a command's output");
    path = xprintf("/proc/self/fd/%d", fd);
    status = run_into(observer, words, path, error);
    if (status >= 0 && fs_read_file(fs_local(), path, MIB, said, error) < 0)
        status = -1;
    while (said->size > 0 && said->data[said->size - 1] == '\n')
        said->size--;
    free(path);
    close(fd);
    return status;
}
