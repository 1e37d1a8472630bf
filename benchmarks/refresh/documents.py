"""What documents cost to build and to rebuild: `python -m benchmarks.refresh.documents 500 5000`."""

import json
import random
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.datasets.corpora import CORPORA, Passage, pooled
from benchmarks.refresh.pdf import Line, pdf
from benchmarks.refresh.timing import timed_build

CHANGED = 40
_SECTIONS_A_PAGE = 3
_ONE_PDF_IN = 3


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mb: float
    embedded: int
    passages: int
    steps: dict[str, float]
    """The seconds of each step that was not reused."""


def write_document(folder: Path, number: int, sections: Sequence[Passage]) -> None:
    title = f"{sections[0].title} {number}"
    if number % _ONE_PDF_IN:
        earlier = f"See also [an earlier page]({number // 2 // _ONE_PDF_IN * _ONE_PDF_IN + 1}.md)."
        body = "".join(f"## {section.title}\n\n{section.text}\n\n" for section in sections)
        text = f"---\nshelf: {number % 20}\n---\n# {title}\n\n{body}{earlier}\n"
        (folder / f"{number}.md").write_text(text, encoding="utf-8")
        return
    pages: list[list[Line]] = [[(20, title)], *([] for _ in range((len(sections) - 1) // _SECTIONS_A_PAGE))]
    for position, section in enumerate(sections):
        pages[position // _SECTIONS_A_PAGE] += ["", (14, section.title), *textwrap.wrap(section.text, 100)]
    (folder / f"{number}.pdf").write_bytes(pdf(*pages))


def build(folder: Path) -> Cost:
    records = "home/packs/documents/work/steps/*/*/step.json"
    before = set(folder.glob(records))
    run = timed_build(folder, "The build failed.")
    steps = {file.parts[-3]: json.loads(file.read_bytes())["seconds"] for file in set(folder.glob(records)) - before}
    return Cost(
        run.seconds, run.cpu_seconds, run.peak_mb, run.result["embedded"], run.result["counts"]["passages"], steps
    )


def measure(count: int, length: int, embedder: str, passages: Sequence[Passage]) -> dict[str, Cost]:
    rng = random.Random(0)
    # Set aside, so that a change brings text and names that the pack has never held.
    unseen, known = passages[:CHANGED], passages[CHANGED:]
    documents = [rng.sample(known, length) for _ in range(count)]
    with TemporaryDirectory(prefix="sense-documents-") as name:
        folder = Path(name)
        (files := folder / "files").mkdir()
        source = {"type": "documents", "path": files.name}
        pack = {"name": "documents", "sources": {"files": source}, "embedder": {"provider": embedder}}
        (folder / "pack.json").write_text(json.dumps(pack), encoding="utf-8")
        for number, sections in enumerate(documents):
            write_document(files, number, sections)
        costs = {"first": build(folder), "no change": build(folder)}
        for number, new in zip(rng.sample(range(count), CHANGED), unseen, strict=True):
            write_document(files, number, [*documents[number][:-1], new])
        return costs | {f"{CHANGED} changed": build(folder)}


@click.command()
@click.argument("sizes", nargs=-1, required=True, type=click.IntRange(CHANGED))
@click.option("--embedder", type=click.Choice(["sentence-transformers", "hash"]), default="sentence-transformers")
@click.option("--sections", type=click.IntRange(1, 100), default=6, help="Of each document.")
def main(sizes: tuple[int, ...], embedder: str, sections: int) -> None:
    """Build each number of Markdown and PDF documents; then again with no change, and with 40 changed."""
    passages = pooled(question for questions in CORPORA.values() for question in questions())
    for count in sorted(sizes):
        for name, cost in measure(count, sections, embedder, passages).items():
            steps = ", ".join(f"{step} {seconds:.1f}" for step, seconds in sorted(cost.steps.items()))
            click.echo(
                f"{count:,} documents, {cost.passages:,} passages, {name}: {cost.seconds:.1f} s, "
                f"{cost.cpu_seconds:.1f} s of CPU, {cost.peak_mb:,.0f} MB, {cost.embedded:,} embedded. {steps}"
            )


if __name__ == "__main__":
    main()
