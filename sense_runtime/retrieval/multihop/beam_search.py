"""Beam search over chains of passages. A passage is ranked by its probability of being in the right chain."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sense_runtime.concurrency.cancellation import raise_if_cancelled
from sense_runtime.retrieval.multihop.hops import Chain, HopScorer
from sense_runtime.retrieval.multihop.weights import FIRST_HOP
from sense_runtime.retrieval.query import Query

MAX_CHAIN_LENGTH = 4
_BEAM_WIDTH = 5
_MIN_EXTENSIONS = 8
_LIKELY_IN_CHAIN = 0.25
# Up to this many times k passages are read to find k that differ.
_COPY_DEPTH = 3
# What is left of a passage's probability after none, one, and more of the better ones are from its section.
_SAME_SECTION = (1, 0.37, 0.14)
# By its length, how likely a chain must be to be extended. A single-hop query then costs little.
_MIN_PROBABILITY = {1: 0.01, 2: 0.01, 3: 0.1}
# One ordering of a chain is dropped below this, though summed with the others it might have been extended.
_MIN_ORDERING_PROBABILITY = 0.0005


@dataclass
class ScoredPassage:
    score: float = 0.0
    """Its first-stage score or, after multi-hop search, its probability of being in the right chain."""
    via: Chain = ()
    """The passages whose links led here, in the likeliest chain that holds it. Empty if it was found directly."""
    _best: float = field(default=0.0, repr=False)

    def add(self, probability: float, via: Chain) -> None:
        self.score += probability
        if probability > self._best:
            self._best, self.via = probability, via


# By row, the best first.
ScoredPassages = dict[int, ScoredPassage]


class _Branch(NamedTuple):
    probability: float
    rows: Chain
    vias: tuple[Chain, ...]
    """For each of its rows, the rows that led to it."""


def search_chains(query: Query, first_stage: list[int], k: int, *, whole_chains: bool) -> ScoredPassages:
    """Return the k likeliest passages and, with `whole_chains`, the rest of a likely chain."""
    scorer = HopScorer(query, np.array(first_stage, np.int64))
    start = scorer.first_hop()
    firsts = list(zip(start.rows.tolist(), start.probabilities(FIRST_HOP).tolist(), strict=True))
    passages = {row: ScoredPassage(probability, (), probability) for row, probability in firsts}
    branches = [_Branch(share, (row,), ((),)) for row, share in firsts if share >= _MIN_PROBABILITY[1]]
    for length in range(1, MAX_CHAIN_LENGTH):
        raise_if_cancelled()
        if not (beam := _prune(branches, _MIN_PROBABILITY[length])):
            break
        branches = _extend(scorer, beam, passages, max(k, _MIN_EXTENSIONS))
    ranked = sorted(passages.items(), key=lambda item: -item[1].score)
    wanted = max(k, MAX_CHAIN_LENGTH)
    ranked = _diversified(query, ranked[: _COPY_DEPTH * wanted], wanted)
    rest = ranked[k:MAX_CHAIN_LENGTH] if whole_chains else []
    return dict(ranked[:k] + [(row, passage) for row, passage in rest if passage.score >= _LIKELY_IN_CHAIN])


def _diversified(query: Query, ranked: list[tuple[int, ScoredPassage]], k: int) -> list[tuple[int, ScoredPassage]]:
    """More of a section adds less than its best passage, and a copy, as in a second copy of a file, adds nothing."""
    seen, distinct, copies = set(), ranked[:0], ranked[:0]
    sections: Counter[tuple[int, str]] = Counter()
    for row, found in ranked:
        if len(distinct) >= k and sum(better.score >= found.score for _, better in distinct) >= k:
            break
        segment, local_row = query.corpus.locate(row)
        content = segment.documents.passage_title(local_row), segment.documents.passage_text(local_row)
        section = int(query.corpus.document_rows[row]), segment.documents.passage_section(local_row)
        found.score *= _SAME_SECTION[min(sections[section], len(_SAME_SECTION) - 1)]
        (copies if content in seen else distinct).append((row, found))
        seen.add(content)
        # A long document with no headings is not one section.
        sections[section] += bool(section[1]) or not query.corpus.parents.in_long_document[row]
    distinct.sort(key=lambda item: -item[1].score)
    return distinct + [
        (row, ScoredPassage(min(found.score, distinct[-1][1].score), found.via)) for row, found in copies
    ]


def _extend(scorer: HopScorer, beam: list[_Branch], passages: ScoredPassages, width: int) -> list[_Branch]:
    longer = []
    vias = [[*((*earlier, row) for earlier, row in zip(branch.vias, branch.rows, strict=True)), ()] for branch in beam]
    for number, row, conditional, origin in scorer.next_hop([branch.rows for branch in beam]).top_k(width):
        branch, via = beam[number], vias[number][origin]
        probability = branch.probability * conditional
        (passages.get(row) or passages.setdefault(row, ScoredPassage())).add(probability, via)
        if probability >= _MIN_ORDERING_PROBABILITY:
            longer.append(_Branch(probability, (*branch.rows, row), (*branch.vias, via)))
    return longer


def _prune(branches: list[_Branch], min_probability: float) -> list[_Branch]:
    """Merge chains of the same passages, keeping the likeliest order, and return the best as the next beam."""
    merged: dict[frozenset[int], _Branch] = {}
    for branch in sorted(branches, key=lambda branch: -branch.probability):
        first = merged.get(rows := frozenset(branch.rows))
        merged[rows] = _Branch(first.probability + branch.probability, first.rows, first.vias) if first else branch
    best = sorted(merged.values(), key=lambda branch: -branch.probability)[:_BEAM_WIDTH]
    return [branch for branch in best if branch.probability >= min_probability]
