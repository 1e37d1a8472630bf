"""What a build costs with nothing changed, and with 1% changed: `python -m benchmarks.refresh.updates 500000`.

Every figure is of a whole `sense build`, in a new process. No text is embedded in any of them: the vectors are put in
the cache first, since a model would make a first build so slow that any update would seem quick.
"""

import json
import os
import random
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click

from benchmarks.datasets.corpora import CORPORA, Passage, pooled
from benchmarks.refresh.documents import Cost, build
from sense_pipelines.build.step_table import STEPS, run_steps
from sense_pipelines.build.workspace import private_workspace
from sense_pipelines.progress import LoggedProgress
from sense_runtime.artifacts.layout import CHUNKS, EMBEDDINGS
from sense_runtime.pack.loading import load_pack

MAX_IMPORTS = 3
MAX_UPDATE_SHARE = 0.1
_CHANGED_SHARE = 0.01
_MAX_WORDS = 110
_REPEATS = 3


class Library:
    """Markdown files of real paragraphs. Each gets another's sentence and a new name, so that none repeats."""

    def __init__(self, folder: Path, passages: int, sections: int, real: Sequence[Passage]) -> None:
        self.folder, self.count, self._sections = folder, passages // sections, sections
        self._real = [one for one in real if len(one.text.split()) <= _MAX_WORDS]

    def write(self, number: int, edition: int) -> None:
        rng = random.Random(f"{number} {edition}")
        body = "".join(
            f"## {one.title}\n\n{self._varied(one, rng)}\n\n" for one in rng.sample(self._real, self._sections)
        )
        link = f"See also [an earlier page](/{self._name(number // 2)})."
        (file := self.folder / self._name(number)).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"# {_new_name(rng)} {rng.choice(self._real).title}\n\n{body}{link}\n", encoding="utf-8")

    def change(self, edition: int) -> None:
        """Rewrite 1% of the files from start to end."""
        for number in random.Random(edition).sample(range(self.count), max(1, round(self.count * _CHANGED_SHARE))):
            self.write(number, edition)

    def _varied(self, passage: Passage, rng: random.Random) -> str:
        other = re.split(r"(?<=\.) ", rng.choice(self._real).text)[0].split()[:20]
        return f"{passage.text} {_new_name(rng)} adds: {' '.join(other)}"

    def _name(self, number: int) -> str:
        return f"{number % 100}/{number}.md"


def _new_name(rng: random.Random) -> str:
    return "".join(rng.choice("bdfgklmnprstvz") + rng.choice("aeiou") for _ in range(3)).title()


def cache_vectors(folder: Path) -> None:
    """Embed the pack's new texts through a twin, so that its own caches stay as they were."""
    with ProcessPoolExecutor(1) as pool:  # A build's peak memory would count what this process holds.
        pool.submit(_embed_twin, folder).result()


def _embed_twin(folder: Path) -> None:
    os.environ["SENSE_HOME"] = str(folder / "home")
    pack_file = load_pack(folder / "twin" / "pack.json")
    with private_workspace(pack_file, LoggedProgress(click.echo)) as work:
        run_steps(work, [STEPS[CHUNKS], STEPS[EMBEDDINGS]])
    shutil.rmtree(work.root / "steps")


def import_seconds() -> float:
    started = time.monotonic()
    subprocess.run([sys.executable, "-c", "import dagster"], check=True)
    return time.monotonic() - started


@contextmanager
def _working_folder(kept: Path | None) -> Iterator[Path]:
    with TemporaryDirectory(prefix="sense-updates-") as name:
        yield kept or Path(name)


def prepare(folder: Path, passages: int, sections: int, dimensions: int) -> Library:
    library = Library(folder / "files", passages, sections, pooled(q for corpus in CORPORA.values() for q in corpus()))
    if not library.folder.exists():
        for number in range(library.count):
            library.write(number, 0)
    embedder = {"provider": "hash", "model": f"word-hash-{dimensions}"}
    for name, home in {"documents": folder, "twin": folder / "twin"}.items():
        pack = {"name": name, "sources": {"files": {"type": "documents", "path": str(library.folder)}}}
        home.mkdir(exist_ok=True)
        (home / "pack.json").write_text(json.dumps(pack | {"embedder": embedder}), encoding="utf-8")
    return library


def _describe(name: str, cost: Cost) -> None:
    steps = ", ".join(f"{step} {seconds:.1f}" for step, seconds in sorted(cost.steps.items()))
    click.echo(f"{name}: {cost.seconds:.1f} s, {cost.cpu_seconds:.1f} s of CPU, {cost.peak_mb:,.0f} MB. {steps}")


@click.command()
@click.argument("passages", type=click.IntRange(1_000))
@click.option("--sections", type=click.IntRange(1, 1_000), default=25, help="Passages in each file.")
@click.option("--dimensions", type=click.IntRange(8), default=384)
@click.option("--keep", type=click.Path(path_type=Path, resolve_path=True), help="Keep the files and vectors here.")
@click.option("--only-unchanged", is_flag=True, help="Leave out the update.")
def main(passages: int, sections: int, dimensions: int, keep: Path | None, only_unchanged: bool) -> None:
    """Build a pack from its cached vectors, again with nothing changed, and again with 1% of its files rewritten."""
    with _working_folder(keep) as folder:
        library = prepare(folder, passages, sections, dimensions)
        shutil.rmtree(folder / "home" / "packs" / "documents", ignore_errors=True)
        cache_vectors(folder)
        _describe(f"All {(first := build(folder)).passages:,} passages of {library.count:,} files", first)
        imports, builds = zip(*((import_seconds(), build(folder).seconds) for _ in range(_REPEATS)), strict=True)
        ratio = median(builds) / median(imports)
        click.echo(
            f"Nothing changed: {median(builds):.2f} s, {ratio:.2f} times the import of Dagster (at most {MAX_IMPORTS})."
        )
        share = 0.0
        if not only_unchanged:
            library.change(time.time_ns() if keep else 1)
            cache_vectors(folder)
            _describe("1% changed", update := build(folder))
            share = update.seconds / first.seconds
            click.echo(
                f"The update took {share:.1%} of the first build's time (at most {MAX_UPDATE_SHARE:.0%}), and "
                f"{update.cpu_seconds / first.cpu_seconds:.1%} of its CPU time. "
                f"The index step alone took {update.steps['index'] / first.steps['index']:.1%}."
            )
    sys.exit(ratio > MAX_IMPORTS or share > MAX_UPDATE_SHARE)


if __name__ == "__main__":
    main()
