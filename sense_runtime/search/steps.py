"""The choices in a chain of passages: where it starts, and where it goes next."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sense_runtime.artifacts.mentions import Role
from sense_runtime.embedding.base import Embedder, Vectors, normalize
from sense_runtime.kernels.scoring import Scores, top_rows
from sense_runtime.search.choice import Bonuses, Choice, Features
from sense_runtime.search.keywords import rarity_of
from sense_runtime.search.links import bearers, names_of
from sense_runtime.search.query import Query
from sense_runtime.search.weights import STEP
from sense_runtime.text.forms import has_form
from sense_runtime.text.words import terms, words

# Rows, in the order in which they were reached.
Chain = tuple[int, ...]

_POOL = 60
_POOL_OF_UNCOVERED = 20
# A term in more than this share of the passages, or than a handful in a small pack, links nothing.
_RARE_SHARE = 1 / 30
_RARE_COUNT = 4
# Stems differ where a query has the noun and the text the verb, as with `director` and `directed`.
_CUE_LETTERS = 5
_CUE_WORDS = 4


@dataclass(frozen=True)
class Step:
    choice: Choice
    links: Bonuses
    link_origins: NDArray[np.int64]
    """For each link, the row of the chain that it leaves."""

    def origins(self) -> dict[int, int]:
        """For each candidate that earned a link, the row that the link leaves."""
        taken = self.links.taken(STEP)[0]
        return dict(zip(self.links.candidate[taken].tolist(), self.link_origins[taken].tolist(), strict=True))


@dataclass(frozen=True)
class _Origin:
    """What one passage offers the steps that leave it."""

    terms: frozenset[str]
    link_rows: NDArray[np.int64]
    link_features: Features
    shared_terms: Scores


class Stepper:
    def __init__(self, query: Query, embedder: Embedder, pool: int = 0) -> None:
        self.query = query
        self._space = query.space
        self._embedder = embedder
        named = np.array(list(query.named), np.int64)
        self._pool = np.union1d(top_rows(query.hybrid, max(pool, _POOL)), named[query.allowed[named]])
        self._titles: dict[int, frozenset[str]] = {}
        self._origins: dict[int, _Origin] = {}
        self._remainders: dict[str, Vectors] = {query.text: query.vector}

    def start(self, rows: NDArray[np.int64] | None = None) -> Choice:
        rows = self._pool if rows is None else rows
        return Choice(rows, self._own_features(rows, self._space.vectors(rows), ()), [self._namings(rows, ())])

    def steps(self, chains: Sequence[Chain]) -> list[Step]:
        """Several at once, so that what each leaves of the query is embedded in one batch."""
        texts = [self._remainder(chain) for chain in chains]
        new = [text for text in dict.fromkeys(texts) if text not in self._remainders]
        self._remainders.update(zip(new, self._embedder.embed_queries(new), strict=True))
        return [self._step(chain, self._remainders[text]) for chain, text in zip(chains, texts, strict=True)]

    def _step(self, chain: Chain, remainder: Vectors) -> Step:
        query, space, origins = self.query, self._space, [self._origin(row) for row in chain]
        covered = self._covered(chain)
        left = np.array([term not in covered for term in query.keywords.terms], np.bool_)
        uncovered = space.bm25(query.keywords.terms, query.keywords.rarity * left) * query.allowed
        link_rows = np.concatenate([origin.link_rows for origin in origins])
        rows = np.setdiff1d(np.concatenate([self._pool, link_rows, top_rows(uncovered, _POOL_OF_UNCOVERED)]), chain)
        rows = rows[query.allowed[rows]]
        vectors = space.vectors(rows)
        likeness = ((vectors @ space.vectors(chain).T).max(axis=1) - query.mean_cosine) / max(
            1 - query.mean_cosine, 1e-3
        )
        features = {
            **self._own_features(rows, vectors, chain),
            "keywords": query.bm25[rows],
            "uncovered": uncovered[rows] / query.top_bm25,
            "uncovered_rank": uncovered[rows] / (uncovered.max() or 1),
            "remainder": self._below_best(vectors @ remainder),
            "likeness": likeness,
            "shared_terms": np.log1p(origins[-1].shared_terms[rows]),
            "same_document": np.isin(space.document_rows[rows], space.document_rows[list(chain)]),
        }
        kept = np.isin(link_rows, rows)
        candidate = rows.searchsorted(link_rows[kept])
        link_origins = np.repeat(chain, [len(origin.link_rows) for origin in origins])[kept]
        link_features = {
            **{
                name: np.concatenate([o.link_features[name] for o in origins])[kept]
                for name in origins[0].link_features
            },
            "link_from_earlier": link_origins != chain[-1],
            "link_likeness": likeness[candidate],
        }
        links = Bonuses(candidate, link_features)
        choice = Choice(
            rows, features, [self._namings(rows, chain), links], self._stop_features(chain, int(left.sum()))
        )
        return Step(choice, links, link_origins)

    def _own_features(self, rows: NDArray[np.int64], vectors: Vectors, chain: Chain) -> Features:
        query, space = self.query, self._space
        before, after = space.neighbours(rows)
        in_context = normalize(space.vectors(before) + vectors + space.vectors(after)) @ query.vector
        return {
            "hybrid": query.bm25[rows] + self._below_best(query.cosines[rows]),
            "coverage": query.coverage[rows],
            "surroundings": (in_context - query.cosines[rows]) / query.cosine_spread,
            "opening": before == rows,
            "query_names": self._query_names(chain)[rows],
            **self._title_features(rows, chain),
        }

    def _query_names(self, chain: Chain) -> Scores:
        """For each row, the largest share of the query in one name that it mentions and the chain does not."""
        found, shares = self.query.mentioned
        unused = ~np.isin(found.name, found.name[np.isin(found.row, chain)])
        best = np.zeros(len(self._space), np.float32)
        np.maximum.at(best, found.row[unused], shares[unused])
        return best

    def _title_features(self, rows: NDArray[np.int64], chain: Chain) -> Features:
        """A title is often put together from the query's words and the chain's, and is then no name in either."""
        if new := [row for row in rows.tolist() if row not in self._titles]:
            self._titles.update(zip(new, map(frozenset, map(terms, self._space.titles(new))), strict=True))
        asked, covered = frozenset(self.query.keywords.terms), self._covered(chain)
        parts = asked - covered, covered - asked, asked & covered
        counts = np.array(
            [
                [len(title & part) for part in parts] + [len(title)]
                for title in map(self._titles.__getitem__, rows.tolist())
            ]
        ).reshape(-1, 4)
        open_, bridging, both = (counts[:, :3] / np.maximum(counts[:, 3:], 1)).T
        features = {"title_asked": open_}
        return features | (
            {"title_bridging": bridging, "title_joining": np.sqrt(open_ * bridging), "title_used": both}
            if chain
            else {}
        )

    def _below_best(self, cosines: Scores) -> Scores:
        """0 for the best and about -1 for an average passage, whatever range the embedder's cosines have."""
        scaled: Scores = (cosines - cosines.max(initial=-1)) / self.query.cosine_spread
        return scaled

    def _namings(self, rows: NDArray[np.int64], chain: Chain) -> Bonuses:
        """A name that a passage of the chain is about has been used, and earns nothing more."""
        named = self.query.named
        used = [named[row].span for row in chain if row in named and named[row].whole]
        found = {
            candidate: naming
            for candidate in np.flatnonzero(np.isin(rows, list(named))).tolist()
            if (naming := named[rows[candidate]])
            and not any(a < naming.span[1] and naming.span[0] < b for a, b in used)
        }
        features = {
            "named": np.ones(len(found)),
            "named_in_part": np.array([not naming.whole for naming in found.values()]),
            "name_share": np.array([naming.share for naming in found.values()]),
            "name_count": np.log([naming.count for naming in found.values()]),
            "name_subjects": np.log([naming.subjects for naming in found.values()]),
        }
        return Bonuses(np.array(list(found), np.int64), features)

    def _stop_features(self, chain: Chain, terms_left: int) -> dict[str, float]:
        query = self.query
        return {
            "stop": 1,
            "stop_uncovered": math.log1p(terms_left),
            "stop_length": math.log1p(len(query.words)),
            "stop_question": "?" in query.text or has_form(query.text, "question"),
            "stop_named": chain[0] in query.named and query.named[chain[0]].whole,
            "stop_deep": len(chain) > 1,
        }

    def _covered(self, chain: Chain) -> frozenset[str]:
        return frozenset().union(*(self._origin(row).terms for row in chain))

    def _remainder(self, chain: Chain) -> str:
        covered, text = self._covered(chain), self.query.text
        kept = [word for word in self.query.words if word.is_stop or word.stem not in covered]
        return " ".join(text[word.start : word.end] for word in kept) or text

    @cached_property
    def _cues(self) -> set[str]:
        """The query's words that are not part of a name in it."""
        in_names = {place for naming in self.query.named.values() if naming.whole for place in range(*naming.span)}
        return {
            w.stem[:_CUE_LETTERS] for place, w in enumerate(self.query.words) if not w.is_stop and place not in in_names
        }

    def _origin(self, row: int) -> _Origin:
        if row not in self._origins:
            space, passage = self._space, self._space.passage(row)
            held = frozenset(terms(passage.searched_text))
            own = sorted(held.difference(self.query.keywords.terms))
            counts = space.passages_with(own)
            rarity = rarity_of(counts, len(space)) * (counts <= max(_RARE_COUNT, _RARE_SHARE * len(space)))
            shared = space.bm25(own, rarity) / np.float32(math.log1p(len(space)))
            self._origins[row] = _Origin(held, *self._links(row, passage.text), shared)
        return self._origins[row]

    def _links(self, row: int, text: str) -> tuple[NDArray[np.int64], Features]:
        keys, roles, places = names_of(self._space, row)
        found = bearers(self._space, keys)
        role, place = roles[found.name], places[found.name]
        mentioned, to_subject = role > Role.ALIAS, found.is_subject
        cues_before = np.cumsum([0, *(word.stem[:_CUE_LETTERS] in self._cues for word in words(text))])
        cues = cues_before.take(place, mode="clip") - cues_before.take(place - _CUE_WORDS, mode="clip")
        return found.row, {
            "forward": mentioned & to_subject,
            "backward": ~mentioned & ~to_subject,
            "shared_name": mentioned & ~to_subject,
            "same_subject": ~mentioned & to_subject,
            "link_count": np.log(found.count),
            "link_subjects": np.log(np.maximum(found.subjects, 1)) * to_subject,
            "link_has_subject": mentioned & ~to_subject & (found.subjects > 0),
            "link_in_part": (role == Role.PART) * 1 + (found.role == Role.PART),
            "link_in_lower_case": (role == Role.PLAIN_WORDS) * 1 + (found.role == Role.PLAIN_WORDS),
            "link_in_query": mentioned & np.isin(keys, self.query.phrase_keys)[found.name],
            "link_after_cue": np.minimum(cues, 2),
            "link_late": np.log1p(place),
        }
