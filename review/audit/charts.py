"""The geometry of the page's charts. The template draws them as SVG."""

from collections.abc import Mapping, Sequence
from math import ceil, log10
from typing import NamedTuple

from ...ledger.audit.records import SEVERITIES, Data

WIDTH, HEIGHT = 520, 200
LEFT, TOP, BOTTOM = 40, 8, 178
MOST_LABELS = 7


class Box(NamedTuple):
    kind: str
    number: int
    x: float
    width: float
    y: float = 0
    height: float = 0
    label: str = ""


class Columns(NamedTuple):
    boxes: list[Box]
    levels: list[tuple[float, int]]  # grid lines: y, value
    labels: list[tuple[float, str]]  # x, text


def columns(timeline: Sequence[Data]) -> Columns:
    """A column for each step of time, stacked by severity."""
    tallest = max(sum(step[severity] for severity in SEVERITIES) for step in timeline)
    gap = _round_up(tallest / 4)
    lines = max(1, ceil(tallest / gap))
    unit, pitch = (BOTTOM - TOP) / (gap * lines), (WIDTH - LEFT) / len(timeline)
    width = min(pitch * 0.72, 48)
    boxes, labels = [], []
    for place, step in enumerate(timeline):
        middle, y = LEFT + (place + 0.5) * pitch, float(BOTTOM)
        for severity in SEVERITIES:
            if count := step[severity]:
                y -= count * unit
                box = Box(severity, count, middle - width / 2, width, y, count * unit, step["start"])
                boxes.append(box)
        if place % ceil(len(timeline) / MOST_LABELS) == 0:
            labels.append((round(middle, 1), step["label"]))
    return Columns(boxes, [(round(BOTTOM - line * gap * unit, 1), line * gap) for line in range(lines + 1)], labels)


def bar(counts: Mapping[str, int], whole: int | None = None) -> list[Box]:
    """Parts side by side, in percent of `whole` (their sum by default)."""
    whole = whole or sum(counts.values())
    boxes, x = [], 0.0
    for kind, count in counts.items():
        if count:
            boxes.append(Box(kind, count, round(x, 2), round(100 * count / whole, 2)))
            x += 100 * count / whole
    return boxes


def _round_up(least: float) -> int:
    power: int = 10 ** int(log10(max(least, 1)))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= least)
