/* What the daemons of a steady cluster hold. */
#ifndef SKINK_TESTS_HARDENING_GAUGES_H
#define SKINK_TESTS_HARDENING_GAUGES_H

#include "tests/support/scene.h"

/* ASan keeps freed memory and maps terabytes. There, its own check at exit finds what leaks. */
#ifdef __SANITIZE_ADDRESS__
enum { MEMORY_IS_MEASURABLE = false };
#else
enum { MEMORY_IS_MEASURABLE = true };
#endif

/* For config.yaml. On a busy machine, no connection or session is to end by itself. */
#define STEADY_LINES \
    "heartbeat.timeout: 60 s", "high-availability.zookeeper.client.session-timeout: 60 s"

/* The number that follows the label in a text. */
static inline long figure_after(const char *text, const char *label)
{
    assert_contains(text, label);
    return strtol(strstr(text, label) + strlen(label), NULL, 10);
}

/* From /proc/PID/status, where sizes are in KiB. */
static inline long status_figure(struct scene *scene, pid_t pid, const char *label)
{
    return figure_after(RUN(scene, "cat", scene_printf(scene, "/proc/%d/status", pid))->out, label);
}

#endif
