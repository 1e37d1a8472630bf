"""The pages of builds: their history with the scores over time, the difference between two, and building again."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from statistics import fmean

import pyarrow as pa
import pyarrow.parquet as pq
from starlette.responses import Response

from sense_runtime.console.drawing.charts import line_chart
from sense_runtime.console.page import NotAllowedError, Page
from sense_runtime.evaluation.baselines import BASELINES
from sense_runtime.evaluation.diff.builds import diff_builds
from sense_runtime.evaluation.diff.text import NO_CHANGE, sections
from sense_runtime.evaluation.gold import GOLD_FILE
from sense_runtime.evaluation.systems import SENSE
from sense_runtime.home import pack_home
from sense_runtime.releases.history import find_build, stored_builds
from sense_runtime.releases.pack_identity import file_identity
from sense_runtime.releases.pointers import build_folder, read_pointer

_LINES_SHOWN = 50


@dataclass(frozen=True)
class Score:
    """The mean evidence recall in one run of `sense bench`."""

    at: datetime
    build: str
    setting: str
    cases: int
    sense: float
    best_baseline: float


def builds(page: Page) -> Response:
    pointer, stored = read_pointer(page.pack), stored_builds(page.pack)
    scores = [score for score in _scores(page.pack) if score.build in (pointer.build, *pointer.earlier)]
    # Scores on another set or budget cannot be compared with the latest.
    scores = [score for score in scores if score.setting == scores[-1].setting]
    lines = {
        "Sense": {f"{score.at:%Y-%m-%d %H:%M:%S}": score.sense for score in scores},
        "Best baseline": {f"{score.at:%Y-%m-%d %H:%M:%S}": score.best_baseline for score in scores},
    }
    return page.render(
        "builds",
        builds=stored,
        runs=pointer.runs,
        scores=scores,
        by_build={score.build: score for score in scores},
        chart=line_chart("Evidence recall", lines) if scores else None,
        rebuild=page.rebuilds.latest.get(page.pack) if page.viewer.is_owner else None,
        is_served=pointer.build == page.build.header.id,
    )


def diff(page: Page) -> Response:
    if not page.viewer.is_owner:
        raise NotAllowedError("An old build may hold what has since been left out, so a token cannot compare builds.")
    before, after = (find_build(page.pack, page.text(name)) for name in ("before", "after"))
    folder = pack_file.parent if (pack_file := page.pack_file()) else None
    gold = file_identity(folder / GOLD_FILE) if folder else ""
    found = _sections(build_folder(page.pack, before.id), build_folder(page.pack, after.id), folder, gold)
    return page.render("diff", before=before, after=after, sections=found, no_change=NO_CHANGE)


def rebuild(page: Page) -> Response:
    page.rebuilds.start(page.pack, page.writable_pack_file())
    return page.redirect("builds", q=page.text("q"))


@lru_cache(maxsize=16)
def _sections(before: Path, after: Path, pack_folder: Path | None, gold_version: str) -> dict[str, list[str]]:
    return sections(diff_builds(before, after, pack_folder), _LINES_SHOWN)


def _scores(pack: str) -> Iterator[Score]:
    for file in sorted(pack_home(pack).glob("results/bench-*/cases.parquet")):
        with suppress(OSError, ValueError, KeyError, pa.ArrowException):  # It is being written or removed.
            at = datetime.strptime(file.parent.name, "bench-%Y%m%d-%H%M%S-%f").replace(tzinfo=UTC)
            run = {key.decode(): value.decode() for key, value in pq.read_schema(file).metadata.items()}
            recalls: dict[str, list[float]] = {}
            for row in pq.read_table(file, columns=["system", "recall"]).to_pylist():
                recalls.setdefault(row["system"], []).append(row["recall"])
            best = max(fmean(recalls[name]) for name in BASELINES)
            setting = f"the set '{run['set']}' with {int(run['budget']):,} tokens"
            yield Score(at, run["build"], setting, len(recalls[SENSE]), fmean(recalls[SENSE]), best)
