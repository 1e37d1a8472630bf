"""The speed benchmark's page, and the tools whose time grows faster than their job."""

from collections.abc import Iterator, Sequence
from statistics import median

from benchmarks.speed.interfaces import INTERFACES, PYTHON
from benchmarks.speed.pack import JOBS_PER_SITE
from benchmarks.speed.runner import COMMANDS, GROWTH, Timing
from sense_runtime.evaluation.report import Heading, Paragraph, Part, Table, as_markdown

# A look-up has the same job in a larger pack, but less of its index is in the processor's cache.
_MAX_LOOKUP_GROWTH = 2
_INTRODUCTION = """\
# The time of every tool and command

These times were measured on {machine}, on a generated company of {small:,} sites and one of {large:,}. The larger has
{rows:,} rows in its largest table, {passages:,} passages and {facts:,} facts. `python -m benchmarks page` writes this
page, and [the methods](methods.md#tools-and-commands) say how to measure again.

A *scan* must go through all the data, and may take ten times as long on the larger pack. A *look-up* may take twice as
long."""


def page(timings: Sequence[Timing], machine: str) -> str:
    small, large = sorted({timing.sites for timing in timings})
    sizes = {"rows": large * JOBS_PER_SITE, "passages": large * 5 // 2, "facts": large * 10}
    introduction = _INTRODUCTION.format(machine=machine, small=small, large=large, **sizes)
    return "\n\n".join([introduction, *map(as_markdown, parts(timings))]) + "\n"


def parts(timings: Sequence[Timing]) -> Iterator[Part]:
    interfaces = [name for name in INTERFACES if any(timing.part == name for timing in timings)]
    tables = (("Tools, in milliseconds", interfaces, 1000), ("Commands, in seconds", [COMMANDS], 1))
    for title, columns, unit in tables:
        pairs = [_pairs(timings, column) for column in columns]
        rows = [
            [
                label,
                "scan" if scans else "look-up",
                *(_cell(each[label, scans], unit) for each in pairs),
                f"{b / a:.1f}",
            ]
            for (label, scans), (a, b) in (pairs[0].items() if pairs else ())
        ]
        if rows:
            header = ["", "job", *("time" if column == COMMANDS else column for column in columns), "growth"]
            remark = "Each cell has the smaller pack's time and the larger's. The growth is that of the first column."
            yield from (Heading(title), Paragraph(remark), Table(header, rows))
    if faults := too_steep(timings):
        yield from (Heading("Growing faster than their job"), Paragraph("; ".join(faults) + "."))


def too_steep(timings: Sequence[Timing]) -> list[str]:
    return [
        f"{label} ({large / small:.1f} times)"
        for part in (PYTHON, COMMANDS)
        for (label, scans), (small, large) in _pairs(timings, part).items()
        if large > small * (GROWTH if scans else _MAX_LOOKUP_GROWTH)
    ]


def _pairs(timings: Sequence[Timing], part: str) -> dict[tuple[str, bool], list[float]]:
    """The median on the smaller pack and on the larger."""
    pairs: dict[tuple[str, bool], list[float]] = {}
    for timing in sorted((timing for timing in timings if timing.part == part), key=lambda timing: timing.sites):
        pairs.setdefault((timing.label, timing.scans), []).append(median(timing.seconds))
    return pairs


def _cell(pair: Sequence[float], unit: int) -> str:
    return " / ".join(f"{value:,.{1 if value < 10 else 0}f}" for value in (seconds * unit for seconds in pair))
