/* Whether a tool is watching this process that would miss what happens in a child. */
#ifndef SKINK_CLI_DEBUGGER_H
#define SKINK_CLI_DEBUGGER_H

#include <stdbool.h>

/* gdb, lldb or their servers. Another tracer, such as strace, does not count. */
bool debugger_is_attached(void);
bool debugger_is_valgrind(void);

#endif
