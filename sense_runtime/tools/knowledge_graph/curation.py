"""Writes answers, paths and neighbourhoods as compact text within a budget."""

from collections.abc import Iterable, Sequence
from functools import partial

from sense_runtime.artifacts.graph.model import Hop, Node, Path, Step
from sense_runtime.limits import Limit
from sense_runtime.routing.protocol import Citation, Evidence
from sense_runtime.text.budget import clip, counted, most_that_fit
from sense_runtime.tools.knowledge_graph.traversal import Answers, Neighbourhood

# Names hold commas and semicolons far more often than bars.
_BETWEEN = " | "


def curate_answers(found: Answers, budget: int) -> Evidence:
    """Answers come before paths: a path is written out only once every answer is in."""
    names = list(found.paths)
    route = _route(found.start, found.steps)
    cut = f"\nStopped at {Limit.GRAPH_PATHS.get():,} paths ({Limit.GRAPH_PATHS.setting}); more answers may exist."
    ending = cut if found.cut else ""
    if not names:
        return _evidence(clip(f"No answers: {route} leads to nothing else.{ending}", budget), truncated=found.cut)

    paths = _in_turns(list(found.paths.values()))
    # After one step, the list of answers is itself the paths, merged.
    written = paths if len(found.steps) > 1 else []

    def render(shown: int, kept: int = 0) -> str:
        more = f" (+{len(names) - shown:,} more left out)" if shown < len(names) else ""
        lines = [f"{counted(len(names), 'answer')}: {route} {_names(names[:shown])}{more}", *_tree(written[:kept])]
        if kept < len(written):
            lines.append(f"({counted(len(written) - kept, 'path')} left out)")
        return "\n".join(lines) + ending

    shown = most_that_fit(len(names), render, budget)
    if not shown:
        return _evidence(clip(f"Left out {counted(len(names), 'answer')}; raise the budget.", budget), truncated=True)
    kept = most_that_fit(len(written), partial(render, shown), budget) if shown == len(names) else 0
    truncated = found.cut or shown < len(names) or kept < len(written)
    cited = paths[:shown]
    return _evidence(render(shown, kept), names[:shown], written[:kept] if written else cited, cited, truncated)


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


def _tree(paths: Sequence[Path], depth: int = 0) -> list[str]:
    """Paths of one length, each shared prefix written once."""
    if not paths:
        return []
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
    return _BETWEEN.join(" ".join(name.split()) for name in names)
