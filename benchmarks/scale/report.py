"""The scale benchmark's page."""

import math
from collections.abc import Iterator, Sequence
from statistics import median, quantiles

from benchmarks.scale import names
from benchmarks.scale.curves import by_size, seconds_at
from benchmarks.scale.timing import Sample
from sense_runtime.evaluation.report import Heading, Paragraph, Part, Table, as_markdown

_RECALLS = (0.95, 0.99, 0.999)
_INTRODUCTION = """\
# Speed and memory

Times are medians in milliseconds, with the quartiles in brackets, on one thread unless all cores are named. They were
measured on {machine}. `python -m benchmarks page` writes this page, and
[the methods](methods.md#scale) say how to measure again.

![Queries a second against recall](../images/scale-recall.svg)

![Time and memory against size](../images/scale-size.svg)"""


def page(samples: Sequence[Sample], machine: str) -> str:
    return "\n\n".join([_INTRODUCTION.format(machine=machine), *map(as_markdown, parts(samples))]) + "\n"


def parts(samples: Sequence[Sample]) -> Iterator[Part]:
    paired = (names.EXACT_TOP, names.EXACT_CONE, names.ALL_CORES, names.TEXT_TO_HITS, names.EMBEDDING, names.LAUNCH)
    sections = {
        "Beside a peer for each task": (
            "Agreement is Sense's recall of the peer's results or, in embedding, the least cosine between vectors.",
            ["test", "passages", "Sense", "peer", "its time", "peer ÷ Sense", "agreement"],
            [row for test in paired for row in _pairs(samples, test)],
        ),
        "Indexed, at equal recall@10": (
            "The peer is the quickest of all indexes and settings at that recall. Where a system's smallest search "
            "width already exceeds the recall, the time is for that width. A ratio under 1 is a loss.",
            ["test", "passages", "recall", "Sense", "peer", "its time", "peer ÷ Sense"],
            [row for test in (names.INDEXED_TOP, names.INDEXED_CONE) for row in _at_recalls(samples, test)],
        ),
        "The search width that a build chooses": (
            "The build picks its width from its own passages. The recall here is on the questions, which it never saw.",
            ["test", "passages", "width", "time", "recall@10"],
            [
                [s.test, f"{s.size:,}", str(s.setting), _spread(s), f"{s.agreement:.3f}"]
                for s in sorted(samples, key=lambda sample: (sample.test, sample.size))
                if s.system == names.AS_BUILT
            ],
        ),
    }
    for title, (remark, header, rows) in sections.items():
        if rows:
            yield from (Heading(title), Paragraph(remark), Table(header, rows))
    yield from _memory(samples)


def _pairs(samples: Sequence[Sample], test: str) -> Iterator[list[str]]:
    for size, systems in by_size(samples, test).items():
        (ours,) = systems.pop(names.SENSE)
        peer = min((curve[0] for curve in systems.values()), key=lambda sample: median(sample.values))
        agreement = "" if ours.agreement is None else f"{ours.agreement:.5f}"
        ratio = median(peer.values) / median(ours.values)
        yield [test, f"{size:,}", _spread(ours), peer.system, _spread(peer), f"{ratio:.2f}", agreement]


def _at_recalls(samples: Sequence[Sample], test: str) -> Iterator[list[str]]:
    for size, systems in by_size(samples, test).items():
        systems.pop(names.AS_BUILT, None)
        widths = systems.pop(names.SENSE)
        # No setting lies between the widest search and the scan, so they are not one curve.
        curves = {
            "HNSW": [sample for sample in widths if sample.setting != size],
            "signs": systems.pop(names.SIGNS, []),
            "exact scan": [sample for sample in widths if sample.setting == size],
        }
        for recall in _RECALLS:
            times = {name: seconds_at(curve, recall) for name, curve in systems.items()}
            paths = {path: seconds_at(curve, recall) for path, curve in curves.items()}
            path, peer = min(paths, key=paths.__getitem__), min(times, key=times.__getitem__, default=None)
            ours = paths[path]
            beside = [peer, _ms(times[peer]), f"{times[peer] / ours:.2f}"] if peer else ["none built", "", ""]
            yield [test, f"{size:,}", str(recall), _ms(ours) + f" by {path}" * math.isfinite(ours), *beside]


def _memory(samples: Sequence[Sample]) -> list[Part]:
    def cell(curve: Sequence[Sample]) -> str:
        return "".join(f"{s.values[0] / 1e6:,.0f}" for s in curve)

    sizes = by_size(samples, names.MEMORY)
    systems = dict.fromkeys(system for found in sizes.values() for system in found)
    rows = [[system, *(cell(found.get(system, [])) for found in sizes.values())] for system in systems]
    return [Heading("Memory, in MB"), Table(["passages", *(f"{size:,}" for size in sizes)], rows)] if rows else []


def _spread(sample: Sample) -> str:
    low, middle, high = map(_ms, quantiles(sample.values, method="inclusive"))
    return f"{middle} ({low} to {high})"


def _ms(seconds: float) -> str:
    if math.isinf(seconds):
        return "not reached"
    return f"{seconds * 1000:,.{max(0, -math.floor(math.log10(seconds)) - 1)}f}"
