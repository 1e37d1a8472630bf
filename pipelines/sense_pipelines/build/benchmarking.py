"""Scores a pack on its gold questions: `sense bench` on the live build, and `sense sweep` over a grid of settings."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from sense_pipelines.build.candidate import seal_scratch
from sense_pipelines.build.locks import cache_read_lock
from sense_pipelines.build.step_table import run_steps
from sense_pipelines.build.workspace import private_workspace
from sense_pipelines.progress import Progress
from sense_pipelines.steps.embeddings.build import embed_once
from sense_runtime.engine.pack import Engine, leased_build, open_build
from sense_runtime.errors import SenseError
from sense_runtime.evaluation.bench import Bench
from sense_runtime.evaluation.gold import load_cases
from sense_runtime.evaluation.runner import score
from sense_runtime.evaluation.sweep import Sweep
from sense_runtime.evaluation.systems import SENSE, BaselineSystems, sense
from sense_runtime.evaluation.targets import Target, derive_targets
from sense_runtime.home import pack_home
from sense_runtime.limits import Limit
from sense_runtime.models.llm.client import Llm
from sense_runtime.pack.loading import PackFile
from sense_runtime.pack.model import Chunking
from sense_runtime.releases.lookup import resolve_built
from sense_runtime.releases.pointers import build_folder, read_pointer
from sense_runtime.text.budget import counted
from sense_runtime.tools.vector_search import VectorSearch

CHUNK_SIZES = (50, 100, 200)
TOP_KS = (1, 3, 5, 10)


def bench_pack(
    pack_file: PackFile, set_name: str, budget: int, progress: Progress, llm: Llm | None = None, only: int | None = None
) -> Bench:
    """Scores the build that is live when it starts, on every case or `only` the one of that number."""
    Limit.BUDGET_TOKENS.check(budget, f"A budget of {budget:,} tokens")
    cases = load_cases(pack_file.folder, set_name)
    if only is not None and not (cases := cases[only - 1 : only]):
        raise SenseError(f"The set '{set_name}' has no case {only}.")
    name = resolve_built(pack_file.path)
    build = read_pointer(name).build
    with open_build(build_folder(name, build)) as engine:
        targets = derive_targets(engine, cases)
        baselines = baselines_for(engine, pack_file.pack.chunking.tokens, progress)
        with progress.task("scoring", len(targets), "questions") as advance:
            scores = score(targets, {SENSE: sense(engine), **baselines.systems(blind=True)}, budget, llm, advance)
    rows = [replace(row, case=only or row.case) for row in scores.rows]
    return Bench(name, build, set_name, budget, rows, [*baselines.notes, *_problems(targets)], scores.llm_error)


def sweep_pack(
    pack_file: PackFile,
    set_name: str,
    budget: int,
    progress: Progress,
    sizes: Sequence[int] = CHUNK_SIZES,
    ks: Sequence[int] = TOP_KS,
) -> Sweep:
    """Scores an unreleased build of the pack's present sources for each setting."""
    Limit.BUDGET_TOKENS.check(budget, f"A budget of {budget:,} tokens")
    Limit.HITS.check(max(ks), f"A top-k of {max(ks):,}")
    cases = load_cases(pack_file.folder, set_name)
    rows, notes = {}, []
    with progress.task("sweeping", len(sizes) * len(ks) * len(cases), "questions") as advance:
        for size in sizes:
            # The baselines read this build, so it stays open for every k.
            with scratch_build(with_sweep_setting(pack_file, size, ks[0]), progress) as first:
                targets, baselines = derive_targets(first, cases), baselines_for(first, size, progress)
                notes += [*baselines.notes, *_problems(targets)]
                for k in ks:
                    build = scratch_build(with_sweep_setting(pack_file, size, k), progress)
                    with nullcontext(first) if k == ks[0] else build as engine:
                        systems = {SENSE: sense(engine), **baselines.systems(k)}
                        rows[size, k] = score(targets, systems, budget, advance=advance).rows
    return Sweep(pack_file.pack.name, set_name, budget, rows, list(dict.fromkeys(notes)))


@contextmanager
def scratch_build(pack_file: PackFile, progress: Progress) -> Iterator[Engine]:
    """A build that exists only to be scored. It runs a release's steps, and never touches the live build."""
    with private_workspace(pack_file, progress) as work:
        with cache_read_lock():
            run_steps(work)
            folder = seal_scratch(work)
        with open_build(folder) as engine:
            yield engine


def with_sweep_setting(pack_file: PackFile, chunk_tokens: int, k: int) -> PackFile:
    pack = pack_file.pack
    chunking = Chunking(tokens=chunk_tokens, overlap=min(pack.chunking.overlap, chunk_tokens // 2))
    tools = pack.tools | {VectorSearch.name: pack.tools.get(VectorSearch.name, {}) | {"k": k}}
    return replace(pack_file, pack=pack.model_copy(update={"chunking": chunking, "tools": tools}))


def baselines_for(engine: Engine, chunk_tokens: int, progress: Progress) -> BaselineSystems:
    with leased_build(engine) as build:
        embedder = build.stores.embedder
    return BaselineSystems(engine, chunk_tokens, lambda texts: embed_once(texts, embedder, progress)[0])


def results_folder(pack: str, kind: str) -> Path:
    return pack_home(pack) / "results" / f"{kind}-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"


def _problems(targets: Sequence[Target]) -> list[str]:
    broken = [f"Case {number}: {target.problem}" for number, target in enumerate(targets, 1) if target.problem]
    lead = f"{counted(len(broken), 'case')} had no answer in this build, and scored 0 for every system."
    return [" ".join([lead, *broken[:3]])] if broken else []
