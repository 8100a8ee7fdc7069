"""The yardstick's figures as Markdown. Each function takes them by row and then by engine."""

import math
import statistics
from dataclasses import dataclass

ENGINES = {"skink": "Skink", "flink": "Flink", "flink tuned": "Flink, tuned"}


def rounded(number, digits=3):
    """To that many significant digits, but never fewer than its whole part has."""
    return f"{number:,.{max(digits - 1 - math.floor(math.log10(number)), 0) if number else 0}f}"


@dataclass(frozen=True)
class Cost:
    amount: float
    unit: str

    def __str__(self):
        return f"{rounded(self.amount)} {self.unit}"


@dataclass(frozen=True)
class Ratio:
    """How many times better Skink is."""

    times: float
    exact: bool = True  # or else it is a lower bound

    def __str__(self):
        return f"{'' if self.exact else 'over '}{self.times:.{1 if self.times < 100 else 0}f}"


def ratios(rows):
    return {
        name: Ratio(row["skink"].per_second / row["flink"].per_second, row["flink"].finished)
        for name, row in rows.items()
        if len(row) == 2
    }


def mean(ratios):
    return Ratio(statistics.geometric_mean(one.times for one in ratios), all(one.exact for one in ratios))


def table(heads, lines):
    """Each line has its cells by head. A column that no line has is left out."""
    heads = [head for head in heads if any(head in line for line in lines)]
    cells = [heads] + [[str(line.get(head, "")) for head in heads] for line in lines]
    text = [f"| {' | '.join(line)} |".replace("|  ", "| ") for line in cells]
    return "\n".join([text[0], "|---" * len(heads) + "|", *text[1:]])


def rates(heads, about, rows):
    """The heads are those of a row's name and of what `about` has for it."""
    found, lines = ratios(rows), []
    for name, row in rows.items():
        line = dict(zip(heads, (f"`{name}`", *about[name])))
        for engine, rate in row.items():
            line["Events"] = f"{rate.events / 1e6:g} M"
            line[ENGINES[engine]] = f"{'' if rate.finished else 'slower than '}{rounded(rate.per_second / 1e6)} M/s"
        lines.append(line | ({"Ratio": found[name]} if name in found else {}))
    if len(found) > 1:
        lines.append({heads[0]: "Geometric mean", "Ratio": f"**{mean(found.values())}**"})
    return table([*heads, "Events", *ENGINES.values(), "Ratio"], lines)


def costs(rows):
    """A ratio is to the better of Flink's figures."""
    lines = []
    for name, row in rows.items():
        lines.append({"Measure": name} | {ENGINES[engine]: cost for engine, cost in row.items()})
        if "skink" in row and "flink" in row:
            theirs = min(cost.amount for engine, cost in row.items() if engine != "skink")
            lines[-1]["Ratio"] = Ratio(theirs / row["skink"].amount)
    return table(["Measure", *ENGINES.values(), "Ratio"], lines)


def faults(rows):
    heads = ["Fault", "Engine", "Stall", "Commit gap", "Restarts"]
    lines = [
        (f"`{name}`", ENGINES[engine], f"{seen.stall:.2f} s", f"{seen.commit_gap:.2f} s", seen.restarts)
        for name, row in rows.items()
        for engine, seen in row.items()
    ]
    return table(heads, [dict(zip(heads, line)) for line in lines])
