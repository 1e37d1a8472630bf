"""Writes answers, paths and neighbourhoods as compact text within a budget."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from sense_runtime.artifacts.graph.model import Hop, Node, Path, Step
from sense_runtime.limits import Limit
from sense_runtime.routing.protocol import Citation, Evidence
from sense_runtime.text.budget import clip, counted, most_that_fit
from sense_runtime.tools.knowledge_graph.routes import Routes
from sense_runtime.tools.knowledge_graph.traversal import Answers, Neighbourhood

# Names hold commas and semicolons far more often than bars.
_BETWEEN = " | "


def curate_answers(found: Answers, budget: int) -> Evidence:
    """Answers come before paths: a path is written out only once every answer is in."""
    names = list(found.paths)
    cut = f"\nStopped at {Limit.GRAPH_PATHS.get():,} paths ({Limit.GRAPH_PATHS.setting}); more answers may exist."
    ending = (cut if found.cut else "") + _doubts(found)
    if not names:
        nothing = f"No answers: {_query(found)} leads to nothing else.{ending}"
        return _with_count(_evidence(clip(nothing, budget), truncated=found.cut), found)

    paths = _in_turns(list(found.paths.values()))
    # After one step, the list of answers is itself the paths, merged.
    written = paths if len(found.steps) > 1 else []

    def render(shown: int, kept: int = 0) -> str:
        more = f" (+{len(names) - shown:,} more left out)" if shown < len(names) else ""
        lines = [f"{_heading(found)} {_names(names[:shown])}{more}", *_forest(written[:kept])]
        if kept < len(written):
            lines.append(f"({counted(len(written) - kept, 'path')} left out)")
        return "\n".join(lines) + ending

    shown = most_that_fit(len(names), render, budget)
    if not shown:
        return _evidence(clip(f"Left out {counted(len(names), 'answer')}; raise the budget.", budget), truncated=True)
    kept = most_that_fit(len(written), partial(render, shown), budget) if shown == len(names) else 0
    truncated = found.cut or shown < len(names) or kept < len(written)
    cited = paths[:shown]
    evidence = _evidence(render(shown, kept), names[:shown], written[:kept] if written else cited, cited, truncated)
    return _with_count(evidence, found)


def curate_routes(found: Routes, budget: int) -> Evidence:
    """The answers are the things between the two ends."""
    paths = found.paths
    start, end = paths[0][0].origin.name, paths[0][-1].target.name

    def render(shown: int) -> str:
        lines = [f"{counted(len(paths), 'shortest route')} from {_names([start])} to {_names([end])}:"]
        for path in paths[:shown]:
            lines.append(" ".join([_names([start]), *(f"{_arrow(h.step)} {_names([h.target.name])}" for h in path)]))
        if shown < len(paths):
            lines.append(f"({counted(len(paths) - shown, 'route')} left out)")
        return "\n".join(lines + ["More routes of this length exist."] * found.cut)

    shown = most_that_fit(len(paths), render, budget)
    if not shown:
        return _evidence(clip(f"Left out {counted(len(paths), 'route')}; raise the budget.", budget), truncated=True)
    between = list(dict.fromkeys(hop.target.name for path in paths[:shown] for hop in path[:-1]))
    return _evidence(render(shown), between, paths[:shown], paths[:shown], found.cut or shown < len(paths))


def curate_neighbourhood(found: Neighbourhood, budget: int) -> Evidence:
    if not found.starts:
        return _evidence(clip("The question names no entity of the graph. Name one, or use vector_search.", budget))
    subject = _names(dict.fromkeys(node.name for node in found.starts))
    if not found.spokes:
        return _evidence(clip(f"{subject} is in the graph, but has no edges.", budget))
    hops = _in_turns([[(hop,) for hop in spoke.hops] for spoke in found.spokes])
    totals = {(spoke.hops[0].origin, spoke.hops[0].step): spoke.total for spoke in found.spokes}
    total = sum(totals.values())

    def render(shown: int) -> str:
        targets: dict[tuple[Node, Step], list[str]] = {}
        for (hop,) in hops[:shown]:
            targets.setdefault((hop.origin, hop.step), []).append(hop.target.name)
        lines = [f"Neighbourhood of {subject}, not an answer:"]
        for (origin, step), names in targets.items():
            more = f" (+{rest:,})" if (rest := totals[origin, step] - len(names)) else ""
            lines.append(f"{_route(origin.name, [step])} {_names(names)}{more}")
        return "\n".join(lines + [f"({counted(total - shown, 'edge')} left out)"] * (shown < total))

    shown = most_that_fit(len(hops), render, budget)
    if not shown:
        return _evidence(clip(f"Left out {counted(total, 'edge')}; raise the budget.", budget), truncated=True)
    return _evidence(render(shown), (), hops[:shown], hops[:shown], shown < total)


def _heading(found: Answers) -> str:
    """What comes before the answers. After a plain path they follow its last arrow."""
    answers = counted(len(found.paths), "answer") if found.count is None else f"The count is {found.count:,}"
    if found.most is not None:
        return f"{answers} with the most, {found.most:,}, along {_query(found)} *:"
    return f"{answers} along {_query(found)} *:" if found.conditions else f"{answers}: {_query(found)}"


def _query(found: Answers) -> str:
    return " * and ".join(_route(*route) for route in ((found.start, found.steps), *found.conditions))


def _doubts(found: Answers) -> str:
    doubts = [
        f"{what}: {', '.join(words)}."
        for what, words in (("Not accounted for", found.ignored), ("Meaning guessed", found.guessed))
        if words
    ]
    return f"\nThis may not be what was asked. {' '.join(doubts)}" if doubts else ""


def _with_count(evidence: Evidence, found: Answers) -> Evidence:
    count = found.most if found.count is None else found.count
    return evidence if count is None else replace(evidence, data={**evidence.data, "count": count})


def _evidence(
    text: str,
    answers: Sequence[str] = (),
    paths: Sequence[Path] = (),
    cited: Sequence[Path] = (),
    truncated: bool = False,
) -> Evidence:
    data = {"answers": list(answers), "paths": [list(map(Hop.triple, path)) for path in paths], "truncated": truncated}
    return Evidence(text, _citations(cited), data)


def _citations(paths: Iterable[Path]) -> tuple[Citation, ...]:
    """One for each start and sequence of relations."""
    sources: dict[tuple[str, tuple[Step, ...]], set[str]] = {}
    for path in paths:
        route = path[0].origin.name, tuple(hop.step for hop in path)
        sources.setdefault(route, set()).update(hop.source for hop in path)
    return tuple(
        Citation("/".join([start, *map(str, steps)]), f"{', '.join(sorted(names))}: {_route(start, steps)}")
        for (start, steps), names in sources.items()
    )


def _forest(paths: Sequence[Path]) -> list[str]:
    by_start: dict[str, list[Path]] = {}
    for path in paths:
        by_start.setdefault(path[0].origin.name, []).append(path)
    return [line for group in by_start.values() for line in _tree(group)]


def _tree(paths: Sequence[Path], depth: int = 0) -> list[str]:
    """Paths of one length, each shared prefix written once."""
    first = paths[0][depth]
    lead = _route(first.origin.name, [first.step]) if depth == 0 else "  " * depth + _arrow(first.step)
    branches: dict[str, list[Path]] = {}
    for path in paths:
        branches.setdefault(path[depth].target.name, []).append(path)
    if depth == len(paths[0]) - 1:
        return [f"{lead} {_names(branches)}"]
    lines = []
    for name, branch in branches.items():
        below = _tree(branch, depth + 1)
        head = f"{lead} {_names([name])}"
        lines += [f"{head} {below[0].lstrip()}"] if len(below) == 1 else [head, *below]
    return lines


def _in_turns(groups: Sequence[Sequence[Path]]) -> list[Path]:
    """The first of every group, then the second of every group, and so on."""
    ranked = [(rank, path) for group in groups for rank, path in enumerate(group)]
    return [path for _, path in sorted(ranked, key=lambda pair: pair[0])]


def _route(start: str, steps: Sequence[Step]) -> str:
    return f"{_names([start])} {' * '.join(map(_arrow, steps))}"


def _arrow(step: Step) -> str:
    return f"<-{step.relation}-" if step.backward else f"-{step.relation}->"


def _names(names: Iterable[str]) -> str:
    """A name is quoted only where it could be taken for two."""
    lines = (" ".join(name.split()) for name in names)
    return _BETWEEN.join(json.dumps(line, ensure_ascii=False) if _BETWEEN in line else line for line in lines)
