/* Says where a worker crashed, before the signal ends it. */
#ifndef SKINK_TASK_CRASH_H
#define SKINK_TASK_CRASH_H

#include <signal.h>

/* From now on a fatal signal first writes the place and a backtrace to `fd`, a line each. */
void crash_report_to(int fd);

struct crash_watch {
    stack_t stack, before;
};

/* Lets the calling thread's report name *place, even if its stack has overflowed. */
void crash_watch_begin(struct crash_watch *watch, const char *const *place);
void crash_watch_end(struct crash_watch *watch);

#endif
