"""What the processes of a cluster use, as /proc has it. A process that has just gone counts as nothing."""

import contextlib
import os
import re
import time
from pathlib import Path


def processes(cluster):
    """The ids of the daemons and of their workers."""
    return [pid for daemon in (*cluster.jobmanagers.values(), *cluster.taskmanagers) for pid in cluster.family(daemon)]


def total(ids, gauge):
    amount = 0
    for pid in ids:
        with contextlib.suppress(OSError):
            amount += gauge(pid)
    return amount


def field(path, name):
    found = re.search(rf"^{name}:\s+(\d+)", Path(path).read_text(), re.M)
    return int(found[1]) if found else 0


def private_mb(pid):
    return field(f"/proc/{pid}/status", "RssAnon") / 1024


def threads(pid):
    return field(f"/proc/{pid}/status", "Threads")


def sleeps(pid):
    """How often its living threads have gone to sleep."""
    return sum(field(status, "voluntary_ctxt_switches") for status in Path(f"/proc/{pid}/task").glob("*/status"))


def cpu_seconds(pid):
    return time.clock_gettime(~pid << 3 | 2)  # the clock that clock_getcpuclockid gives


def connections(ids):
    """The TCP connections that have both ends in those processes."""
    held = set()
    for pid in ids:
        for descriptor in Path(f"/proc/{pid}/fd").glob("*"):
            with contextlib.suppress(OSError):
                held.add(os.readlink(descriptor))
    rows = [line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()[1:]]
    ends = {(row[1], row[2]) for row in rows if f"socket:[{row[9]}]" in held}
    return sum((far, near) in ends for near, far in ends) // 2
