"""What the benchmarks share that time something at one size and at ten times that size."""

import contextlib
import re
import threading
from pathlib import Path

POLL_SECONDS = 0.005


class WorkerPeak(contextlib.AbstractContextManager):
    """In a with statement, .mb follows the most that a worker which starts meanwhile has had resident."""

    def __init__(self, cluster):
        self.cluster, self.mb, self.over = cluster, 0, threading.Event()
        self.earlier = self.workers()
        self.thread = threading.Thread(target=self.watch)

    def workers(self):
        return {pid for daemon in self.cluster.taskmanagers for pid in self.cluster.family(daemon)[1:]}

    def watch(self):
        known = set()
        while not self.over.wait(POLL_SECONDS):
            known = known if len(known) >= len(self.cluster.taskmanagers) else self.workers() - self.earlier
            for pid in list(known):
                try:
                    self.mb = max(
                        self.mb, int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024
                    )
                except (OSError, TypeError):  # it has ended
                    known.remove(pid)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.over.set()
        self.thread.join()


def heading(unit="records"):
    print(f"{'':34}" + f"{unit:>10}{'s':>7}{'peak MB':>8}" * 2 + f"{'times':>7}{'a second':>12}{'MB/s':>7}", flush=True)


def compare(name, count, size, measure):
    """Prints a row for each step of measure(count), which gives {step: (seconds, peak)}, and of ten times the count.

    The rates are those of the larger count, for items of that size."""
    small, large = measure(count), measure(10 * count)
    for step in small:
        cells = "".join(
            f"{n:10}{run[step][0]:7.2f}{run[step][1]:8.0f}" for n, run in ((count, small), (10 * count, large))
        )
        rate = 10 * count / large[step][0]
        label = f"{name} {step}"
        print(
            f"{label:34}{cells}{large[step][0] / small[step][0]:7.1f}{rate:12.0f}{rate * size / 1e6:7.0f}", flush=True
        )
