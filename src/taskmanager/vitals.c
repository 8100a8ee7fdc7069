#include "taskmanager/vitals.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "base/transcript.h"

/* As proc(5) numbers the fields of /proc/PID/stat. The second is the name, in parentheses. */
enum { STAT_NAME = 2, STAT_UTIME = 14, STAT_STIME = 15, STAT_THREADS = 20, STAT_RSS = 24 };

enum { HEAD_BYTES = 1024 };

/* Empty if it cannot be read, as when the process has gone. */
static void read_head(const char *path, char text[HEAD_BYTES])
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd >= 0 ? read(fd, text, HEAD_BYTES - 1) : 0;

    text[size > 0 ? size : 0] = '\0';
    if (fd >= 0)
        close(fd);
}

process_vitals vitals_of_process(pid_t pid)
{
    uint64_t fields[STAT_RSS + 1] = {0};
    char path[32], text[HEAD_BYTES];
    const char *at;

    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    read_head(path, text);
    at = strrchr(text, ')');
    for (size_t i = STAT_NAME + 1; i <= STAT_RSS && at != NULL && (at = strchr(at, ' ')) != NULL;
         i++)
        fields[i] = strtoull(++at, NULL, 10);
    return (process_vitals){
        .pid = (uint64_t)pid,
        .resident_bytes = fields[STAT_RSS] * (uint64_t)sysconf(_SC_PAGESIZE),
        .cpu_ms = (fields[STAT_UTIME] + fields[STAT_STIME]) * 1000 / (uint64_t)sysconf(_SC_CLK_TCK),
        .threads = (uint32_t)fields[STAT_THREADS],
    };
}

static uint64_t bytes_after(const char *text, const char *label)
{
    const char *at = strstr(text, label);

    return at != NULL ? strtoull(at + strlen(label), NULL, 10) * KIB : 0;
}

static transcript_vitals vitals_of_transcript(enum transcript stream)
{
    transcript_vitals vitals;

    vitals.bytes = transcript_size(stream, &vitals.time);
    return vitals;
}

machine_vitals vitals_of_machine(void)
{
    char memory[HEAD_BYTES];
    cpu_set_t cores;

    read_head("/proc/meminfo", memory);
    return (machine_vitals){
        .cores = sched_getaffinity(0, sizeof cores, &cores) == 0 ? (uint32_t)CPU_COUNT(&cores) : 0,
        .physical_bytes = bytes_after(memory, "MemTotal:"),
        .available_bytes = bytes_after(memory, "MemAvailable:"),
        .daemon = vitals_of_process(getpid()),
        .log = vitals_of_transcript(TRANSCRIPT_STDERR),
        .out = vitals_of_transcript(TRANSCRIPT_STDOUT),
    };
}
