"""The systems under test, each turning a question into a context within a budget."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from sense_runtime.artifacts.documents import Passage
from sense_runtime.engine.pack import Engine, leased_build
from sense_runtime.evaluation.baselines import BASELINES, Baselines
from sense_runtime.evaluation.verbalization import Embed, verbalize
from sense_runtime.retrieval.corpus import Corpus, base_corpus
from sense_runtime.text.budget import ELLIPSIS, clip, count_tokens

SENSE = "sense"
BLIND = "blind"

# Enough chunks to fill any budget, since none is likely to be shorter than this.
_MIN_CHUNK_TOKENS = 10
# The counts in a graph's results that are not among their notes, and the details of why no query was written.
_REMARKS = re.compile(
    r"\(\+[\d,]+\)|^[\d,]+ answers?:|\(\d+ more tables? left out\.\)|^The question got no query: .*", re.M
)


@dataclass(frozen=True)
class RetrievedContext:
    text: str
    evidence: str
    """The text without line numbers, SQL and the tools' own remarks, where a fact could appear by chance."""
    documents: tuple[str, ...] = ()
    """The documents that it shows a passage of, each as `source:id`."""
    citations: tuple[Mapping[str, str], ...] = ()
    route: tuple[str, ...] = ()
    ran: tuple[str, ...] = ()
    status: str | None = None
    """Only Sense gives one."""


System = Callable[[str, int], RetrievedContext]


def sense(engine: Engine) -> System:
    def retrieve(question: str, budget: int) -> RetrievedContext:
        result = engine.ask(question, budget=budget)
        citations = tuple(result.data["citations"])
        with leased_build(engine) as build:
            corpus = build.stores.derived(base_corpus)
            shown = [corpus.passage(row) for cited in citations if (row := corpus.find(cited["id"])) is not None]
        evidence = evidence_in(result.text, citations, result.data["notes"]) if result.data["route"] else ""
        route, ran = tuple(result.data["route"]), tuple(result.data["ran"])
        return RetrievedContext(result.text, evidence, _documents(shown), citations, route, ran, result.data["status"])

    return retrieve


def evidence_in(text: str, citations: Sequence[Mapping[str, str]], notes: Sequence[str]) -> str:
    queries = {line for cited in citations for line in cited["location"].splitlines()}
    text = "\n".join(line for line in text.split("\n") if line not in queries and not _is_start_of(line, queries))
    for cited in citations:
        # With its brackets, so that removing "a.md:1" cannot leave the 2 of "a.md:12".
        text = text.replace(f"[{cited['id']}]", "").replace(f"({cited['location']})", "")
    text = _REMARKS.sub("", text)
    for note in sorted(notes, key=len, reverse=True):
        text = text.replace(note, "")
    return "\n".join(line for line in text.split("\n") if not _is_start_of(line, notes))


def _is_start_of(line: str, texts: Iterable[str]) -> bool:
    """Whether the line is one of the texts, cut short by the budget."""
    return line.endswith(ELLIPSIS) and any(text.startswith(line[:-1]) for text in texts)


class BaselineSystems:
    """The baselines and the blind control over one build, which must stay open while they are used."""

    def __init__(self, engine: Engine, chunk_tokens: int, embed: Embed) -> None:
        with leased_build(engine) as build:
            stores = build.stores
            triples = [name for name, source in build.manifest.sources.items() if source.provides == "triples"]
            verbalized, self.notes = verbalize(stores, triples, chunk_tokens, embed)
            corpus = Corpus([*stores.derived(base_corpus).segments, verbalized])
            self.baselines = Baselines(corpus, stores.embedder)

    def systems(self, k: int | None = None, *, blind: bool = False) -> dict[str, System]:
        """With no `k`, each takes chunks until the budget is full."""
        names = (*BASELINES, BLIND) if blind else BASELINES
        return {name: partial(self._retrieve, name, k) for name in names}

    def _retrieve(self, name: str, k: int | None, question: str, budget: int) -> RetrievedContext:
        return _stuffed(self.baselines.top(name, question, k or budget // _MIN_CHUNK_TOKENS + 1), budget)


def _stuffed(passages: Sequence[Passage], budget: int) -> RetrievedContext:
    """Chunks in order under their titles, with the last one cut to fit."""
    text, shown = "", []
    for passage in passages:
        lead = f"{text}\n\n" if text else ""
        heading = f"{passage.context}\n" if passage.context else ""
        part = clip(passage.text, budget - count_tokens(lead + heading))
        if not part.strip("…"):
            break
        text = lead + heading + part
        shown.append(passage)
        if part != passage.text:
            break
    return RetrievedContext(text, text, _documents(shown), tuple({"id": p.id, "location": p.location} for p in shown))


def _documents(passages: Sequence[Passage]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(f"{passage.source}:{passage.document}" for passage in passages if passage.document))
