"""Ratios to Flink as SVG bars on a log axis, with an element on each line, in colours for light and dark pages."""

import math
from dataclasses import dataclass

from report import mean

PANEL_WIDTH, NAMES_WIDTH, AXIS_WIDTH, TOP, ROW = 430, 96, 270, 54, 22
TICKS = [step * 10**power for power in range(-2, 5) for step in (1, 2, 5)]
STYLE = """<style>
text { font: 12px sans-serif; fill: #737b85 }
.name, .value { text-anchor: end }
.tick { text-anchor: middle }
.title { font-size: 14px }
.title, .mean text { font-weight: bold }
.grid { stroke: #737b85; stroke-opacity: 0.25 }
.target line { stroke: #c9691a; stroke-width: 1.5; stroke-dasharray: 4 3 }
.target text { fill: #c9691a; text-anchor: middle }
rect { fill: #3b82d0 }
.mean rect { fill: #2a9d6a }
</style>"""


@dataclass(frozen=True)
class Panel:
    title: str
    ratios: dict
    target: float  # for the geometric mean
    floor: float | None  # for each ratio


def panel_elements(panel, ticks, rows):
    """`rows` is how many ratios there is room for, above their mean."""

    def x_of(times):
        return round(NAMES_WIDTH + AXIS_WIDTH * math.log(times / ticks[0], ticks[-1] / ticks[0]))

    def line(times, attributes=""):
        return f'<line{attributes} x1="{x_of(times)}" y1="{TOP - 4}" x2="{x_of(times)}" y2="{bottom}"/>'

    def bar(name, ratio, y):
        left, right = sorted((x_of(1), x_of(ratio.times)))
        value = str(ratio).replace("over ", "&gt;")
        return (
            f'<text class="name" x="{NAMES_WIDTH - 8}" y="{y + 12}">{name}</text>'
            f'<rect x="{left}" y="{y}" width="{right - left}" height="{ROW - 7}"/>'
            f'<text class="value" x="{NAMES_WIDTH + AXIS_WIDTH + 48}" y="{y + 12}">{value}</text>'
        )

    bottom = TOP + (rows + 1) * ROW + 6
    yield f'<text class="title" x="{NAMES_WIDTH}" y="20">{panel.title}: times Flink\'s throughput</text>'
    for tick in ticks:
        label = f'<text class="tick" x="{x_of(tick)}" y="{bottom + 16}">{tick:g}</text>'
        yield line(tick, ' class="grid"') + label
    for row, (name, ratio) in enumerate(panel.ratios.items()):
        yield bar(name, ratio, TOP + row * ROW)
    yield f'<g class="mean">{bar("geo. mean", mean(panel.ratios.values()), TOP + rows * ROW + 6)}</g>'
    for name, times in (("floor", panel.floor), ("target", panel.target)):
        if times:
            yield f'<g class="target">{line(times)}<text x="{x_of(times)}" y="{TOP - 10}">{name} {times}</text></g>'


def draw(panels):
    """The panels stand side by side, with the same axis."""
    shown = [1] + [panel.target for panel in panels] + [one.times for panel in panels for one in panel.ratios.values()]
    first, last = max(tick for tick in TICKS if tick <= min(shown)), min(tick for tick in TICKS if tick >= max(shown))
    ticks, rows = [tick for tick in TICKS if first <= tick <= last], max(len(panel.ratios) for panel in panels)
    width, height = PANEL_WIDTH * len(panels), TOP + (rows + 1) * ROW + 32
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">',
        "<title>Skink's throughput as a multiple of Flink's</title>",
        STYLE,
    ]
    for index, panel in enumerate(panels):
        lines += [f'<g transform="translate({index * PANEL_WIDTH})">', *panel_elements(panel, ticks, rows), "</g>"]
    return "\n".join([*lines, "</svg>\n"])
