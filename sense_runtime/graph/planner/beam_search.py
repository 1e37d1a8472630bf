"""Beam search over the paths that leave an entity, and over the intersections of paths from several entities."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product

from sense_runtime.graph.planner.entity_linking import Mention
from sense_runtime.graph.planner.parse import Parse, Patterns, WordMatch, WordRole
from sense_runtime.graph.planner.scorer import Scorer, distance
from sense_runtime.graph.planner.weights import WEIGHTS
from sense_runtime.graph.store import Graph
from sense_runtime.graph.store.model import EdgePattern
from sense_runtime.limits import Limit


class BeamSearch:
    """Searches for the best parses of one question, and caches the edge patterns that it looks up."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._patterns: dict[tuple[Mention, Patterns], list[EdgePattern]] = {}

    def paths(self, scorer: Scorer, mention: Mention) -> list[Parse]:
        """Parse outward from the name, best first. The caller still has to call `Scorer.finish` on each parse."""
        found: list[Parse] = []
        beam, longest = [scorer.start(mention)], min(WEIGHTS.max_path_length, Limit.GRAPH_STEPS.get())
        while beam:
            longer = [
                new
                for parse in beam
                for pattern in self._next_patterns(mention, parse.patterns)
                for new in scorer.extend(parse, pattern)
                if len(new.patterns) <= longest and _is_grounded(new)
            ]
            longer = _recombine(longer, scorer.form.focus)
            found += [parse for parse in longer if parse.actions[-1].matches or not scorer.form.focus]
            unfinished = [parse for parse in longer if len(parse.patterns) < longest and _words_left(scorer, parse)]
            # Unread words may still be explained, so a parse is not penalized for having read fewer.
            beam = sorted(unfinished, key=lambda parse: -parse.score - _words_left(scorer, parse))[: WEIGHTS.beam_width]
        return best_first(found)

    def intersections(self, scorer: Scorer, names: Sequence[Sequence[Mention]]) -> list[Parse]:
        """Finished parses in which a path from one name meets a path from each other name.

        Each name is given as the mentions that share its span.
        """
        paths = [
            best_first(_prefer_near(path) for mention in mentions for path in self.paths(scorer, mention))
            for mentions in names
        ]
        found: list[Parse] = []
        for main in paths:
            pool = best_first(map(scorer.finish, main))
            for others in paths:
                if others is not main:
                    pairs = product(pool[: WEIGHTS.beam_width], others[: WEIGHTS.beam_width])
                    pool = best_first(met for one, other in pairs for met in self._intersect(one, other))
            found += pool
        return best_first(_with_sharing(scorer, parse) for parse in found)

    def _intersect(self, one: Parse, other: Parse) -> Iterator[Parse]:
        """A word that both paths use counts once: `painted by Ann and Bo`."""
        last = other.patterns[-1]
        for level, pattern in enumerate(one.patterns, 1):
            if pattern.target_type == last.target_type and any(
                way.label == last.label.reversed() for way in self._next_patterns(one.mention, one.patterns[:level])
            ):
                both = one.matches.keys() & other.matches.keys()
                twice = sum(min(one.matches[at].credit, other.matches[at].credit) for at in both)
                matches = dict(sorted([*other.matches.items(), *one.matches.items()], key=lambda pair: pair[1].credit))
                conditions = (*one.conditions, (level, other))
                yield replace(one, matches=matches, score=one.score + other.score - twice, conditions=conditions)
                return

    def _next_patterns(self, mention: Mention, patterns: Patterns) -> list[EdgePattern]:
        if (mention, patterns) not in self._patterns:
            adjacency, starts = self._graph.adjacency, mention.ids(self._graph)
            spread = starts[:: 1 + len(starts) // WEIGHTS.frontier] if patterns else starts
            self._patterns[mention, patterns] = adjacency.patterns(adjacency.reach(spread, patterns, WEIGHTS.frontier))
        return self._patterns[mention, patterns]


def best_first(parses: Iterable[Parse]) -> list[Parse]:
    return sorted(parses, key=lambda parse: -parse.score)


def _recombine(parses: Iterable[Parse], focus: frozenset[int]) -> list[Parse]:
    """Hypothesis recombination: keep the best of the parses that would continue and end alike."""
    best: dict[object, Parse] = {}
    for parse in best_first(parses):
        best.setdefault((parse.patterns, parse.covered, parse.level_of(focus)), parse)
    return list(best.values())


def _is_grounded(parse: Parse) -> bool:
    """Whether at most one relation of the path is inferred rather than named."""
    return sum(action.inferred for action in parse.actions) <= 1


def _words_left(scorer: Scorer, parse: Parse) -> int:
    return sum(at not in parse.covered for at in scorer.form.content | scorer.form.focus)


def _with_sharing(scorer: Scorer, parse: Parse) -> Parse:
    """Credit an intersection's parse with words such as `common`, which the intersection itself expresses."""
    unread = scorer.form.content - parse.matches.keys()
    matches = {at: WordMatch(1.0, WordRole.SHARING) for at in unread if scorer.form.has(at, "sharing")}
    return replace(parse, matches={**parse.matches, **matches}, score=parse.score + len(matches))


def _prefer_near(parse: Parse) -> Parse:
    """Favour the relation that is written closest to the name."""
    named = [at for at, match in parse.actions[0].matches.items() if match.role is WordRole.RELATION]
    gap = min([WEIGHTS.max_distance, *(distance(at, parse.mention.span) for at in named)])
    return replace(parse, score=parse.score - WEIGHTS.distance * gap)
