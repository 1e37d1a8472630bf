"""Passage retrieval in languages other than English, with the pack that `sense init` writes."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.datasets.languages import XQUAD_QUESTIONS, LanguageSet, korean, xquad
from benchmarks.harness import MINILM, Run, Score, Suite
from sense_pipelines.scaffold.generate import write_pack
from sense_runtime import Engine
from sense_runtime.evaluation.baselines import Baselines
from sense_runtime.evaluation.systems import SENSE

_DEPTH = 10
_SLICE_QUESTIONS = 12
_FILE = "texts.jsonl"
_XQUAD = {"German": "de", "Spanish": "es", "Chinese": "zh"}
_METHOD = (
    "in the pack that `sense init` writes for them. `sense, MiniLM` is the same pack with an English embedder, and "
    "`bm25` has the pack's stemmers. Search was not fitted on it."
)


def _initialized(run: Run, records: str) -> dict[str, Any]:
    """The sources and the embedder that `sense init` proposes for these records."""
    with TemporaryDirectory() as name:
        (file := Path(name).resolve() / _FILE).write_text(records, encoding="utf-8")
        pack = write_pack([str(file)], "proposed", file.parent, run.progress).pack
    return {key: pack[key] for key in ("sources", "embedder") if key in pack}


def _searched(engine: Engine, question: str) -> list[str]:
    return [hit["document"] for hit in engine.call("vector_search", {"query": question, "k": _DEPTH}).data["hits"]]


def _ranked(baselines: Baselines, system: str, question: str) -> list[str]:
    return [passage.document for passage in baselines.top(system, question, _DEPTH)]


def _scores(run: Run, name: str, metric: str, data: LanguageSet) -> Iterator[Score]:
    questions = run.sliced(data.questions, _SLICE_QUESTIONS)
    kept = dict.fromkeys(question.relevant for question in questions) if run.is_slice else data.texts
    records = "".join(json.dumps({"id": key, "text": data.texts[key]}) + "\n" for key in kept)
    pack = _initialized(run, records)
    with ExitStack() as stack:
        engine = stack.enter_context(run.pack(name, {_FILE: records}, **pack))
        rankers: dict[str, Callable[[str], list[str]]] = {SENSE: partial(_searched, engine)}
        baselines = run.rivals(engine).baselines
        rankers |= {system: partial(_ranked, baselines, system) for system in ("naive", "bm25", "hybrid")}
        if not run.is_slice:
            english = run.pack(f"{name}-minilm", {_FILE: records}, **pack | {"embedder": MINILM})
            rankers["sense, MiniLM"] = partial(_searched, stack.enter_context(english))
        for question, _ in run.each("asking", questions, lambda question: question.id):
            for system, rank in rankers.items():
                found = rank(question.text)[:_DEPTH]
                value = 1 / (found.index(question.relevant) + 1) if question.relevant in found else 0
                yield Score(question.id, True, system, metric, value)


def _korean(run: Run) -> Iterator[Score]:
    return _scores(run, "korean", "MRR@10", korean())


def _xquad(run: Run) -> Iterator[Score]:
    for language, code in _XQUAD.items():
        yield from _scores(run, f"xquad-{code}", f"MRR@10 in {language}", xquad(code))


SUITES = (
    Suite(
        "korean",
        f"720 pages of Korean reports as records, with 114 questions, {_METHOD}",
        "The Korean embedding benchmark of AutoRAG, Marker Inc.",
        _korean,
        {(SENSE, "MRR@10"): 0.85},
    ),
    Suite(
        "xquad",
        f"For each language, 240 paragraphs as records, with {XQUAD_QUESTIONS} of the 1,190 questions spread evenly, "
        f"{_METHOD}",
        "XQuAD, Artetxe et al. 2020 (CC BY-SA 4.0).",
        _xquad,
        {(SENSE, f"MRR@10 in {language}"): 0.85 for language in _XQUAD},
    ),
)
