"""The grammar: paths that really leave a named thing, and paths from several named things that meet."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from sense_runtime.graph.planner.entity_linking import Mention
from sense_runtime.graph.planner.parse import Claim, Reading, Role
from sense_runtime.graph.planner.scorer import Scorer, distance
from sense_runtime.graph.planner.weights import WEIGHTS
from sense_runtime.graph.store import Graph
from sense_runtime.graph.store.model import EdgePattern
from sense_runtime.limits import Limit


class Search:
    """For one question."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._exits: dict[tuple[Mention, tuple[EdgePattern, ...]], list[EdgePattern]] = {}

    def paths(self, scorer: Scorer, mention: Mention) -> list[Reading]:
        """A beam search, outward from the name. The readings are not finished, and the best come first."""
        found: list[Reading] = []
        beam, longest = [scorer.start(mention)], min(WEIGHTS.longest_path, Limit.GRAPH_STEPS.get())
        while beam:
            longer = [
                new
                for reading in beam
                for leg in self._ways_on(mention, reading.legs)
                for new in scorer.extend(reading, leg)
                if len(new.legs) <= longest and _is_grounded(new)
            ]
            longer = _distinct(longer, scorer.form.focus)
            found += [reading for reading in longer if reading.moves[-1].claims or not scorer.form.focus]
            unfinished = [reading for reading in longer if len(reading.legs) < longest and _words_left(scorer, reading)]
            # Words not read yet may still be explained, so a reading is not behind for having taken fewer.
            beam = sorted(unfinished, key=lambda reading: -reading.score - _words_left(scorer, reading))[: WEIGHTS.beam]
        return best_first(found)

    def meetings(self, scorer: Scorer, names: Sequence[Sequence[Mention]]) -> list[Reading]:
        """Finished readings in which a path from one name is met by a path from each other name.

        Each name comes as its namesakes.
        """
        paths = [
            best_first(_near(path) for mention in namesakes for path in self.paths(scorer, mention))
            for namesakes in names
        ]
        found: list[Reading] = []
        for main in paths:
            pool = best_first(map(scorer.finish, main))
            for others in paths:
                if others is not main:
                    pairs = ((one, other) for one in pool[: WEIGHTS.beam] for other in others[: WEIGHTS.beam])
                    pool = best_first(met for one, other in pairs for met in self._meet(one, other))
            found += pool
        return best_first(_with_sharing(scorer, reading) for reading in found)

    def _meet(self, one: Reading, other: Reading) -> Iterator[Reading]:
        """A word that both paths use counts once: `painted by Ann and Bo`."""
        last = other.legs[-1]
        for level, leg in enumerate(one.legs, 1):
            if leg.target_type == last.target_type and any(
                way.step == last.step.reversed() for way in self._ways_on(one.mention, one.legs[:level])
            ):
                both = one.claims.keys() & other.claims.keys()
                twice = sum(min(one.claims[at].credit, other.claims[at].credit) for at in both)
                claims = dict(sorted([*other.claims.items(), *one.claims.items()], key=lambda pair: pair[1].credit))
                conditions = (*one.conditions, (level, other))
                yield replace(one, claims=claims, score=one.score + other.score - twice, conditions=conditions)
                return

    def _ways_on(self, mention: Mention, legs: tuple[EdgePattern, ...]) -> list[EdgePattern]:
        if (mention, legs) not in self._exits:
            adjacency, starts = self._graph.adjacency, mention.ids(self._graph)
            spread = starts[:: 1 + len(starts) // WEIGHTS.frontier] if legs else starts
            self._exits[mention, legs] = adjacency.legs(adjacency.reach(spread, legs, WEIGHTS.frontier))
        return self._exits[mention, legs]


def best_first(readings: Iterable[Reading]) -> list[Reading]:
    return sorted(readings, key=lambda reading: -reading.score)


def _distinct(readings: Iterable[Reading], focus: frozenset[int]) -> list[Reading]:
    """The best of each group of readings that would go on, and end, alike."""
    best: dict[object, Reading] = {}
    for reading in best_first(readings):
        best.setdefault((reading.legs, reading.covered, reading.level_of(focus)), reading)
    return list(best.values())


def _is_grounded(reading: Reading) -> bool:
    """Whether the question gives reason enough for the path: at most one relation in it is inferred."""
    return sum(move.inferred for move in reading.moves) <= 1


def _words_left(scorer: Scorer, reading: Reading) -> int:
    return sum(at not in reading.covered for at in scorer.form.content | scorer.form.focus)


def _with_sharing(scorer: Scorer, reading: Reading) -> Reading:
    """That the paths meet accounts for a word such as `common`."""
    unread = scorer.form.content - reading.claims.keys()
    claims = {at: Claim(1.0, Role.SHARING) for at in unread if scorer.form.has(at, "sharing")}
    return replace(reading, claims={**reading.claims, **claims}, score=reading.score + len(claims))


def _near(reading: Reading) -> Reading:
    """Favour the relation that is written closest to the name."""
    named = [at for at, claim in reading.moves[0].claims.items() if claim.role is Role.RELATION]
    gap = min([WEIGHTS.farthest, *(distance(at, reading.mention.span) for at in named)])
    return replace(reading, score=reading.score - WEIGHTS.distance * gap)
