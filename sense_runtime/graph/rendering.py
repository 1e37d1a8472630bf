"""Renders answers, paths and neighbourhoods as compact text within a token budget."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from sense_runtime.graph.answer import GraphResult, Reading
from sense_runtime.graph.execution.shortest_paths import ShortestPaths
from sense_runtime.graph.execution.traversal import Answers, Neighbourhood
from sense_runtime.graph.store.model import Edge, EdgeLabel, Node, Path
from sense_runtime.limits import Limit
from sense_runtime.routing.evidence import Citation, Evidence
from sense_runtime.text.budget import clip, count_tokens, counted, max_that_fit

# Names hold commas and semicolons far more often than bars.
_SEPARATOR = " | "
_NO_ENTITY = "The question names no entity of the graph. Name one, or use vector_search."
_ONE_PATH = "`paths` has one example."
_READINGS = "Paths that the question may mean, which are not given as answers:"
_SUBJECT_TOKENS = 12


def render_result(found: GraphResult, budget: int) -> Evidence:
    """The other readings come last, in up to half of the budget."""

    def lines(count: int) -> str:
        return "\n".join(["", _READINGS, *map(_reading_line, found.readings[:count])]) if count else ""

    shown = max_that_fit(len(found.readings), lines, budget // 2)
    evidence = _render_main(found, budget - count_tokens(lines(shown)) - bool(shown))
    readings = [{"path": _query(one), "ends": list(one.ends)} for one in found.readings[:shown]]
    data = {"status": found.status} | ({"alternatives": readings} if readings else {})
    if found.status != "found":
        guessed = (replace(one, location=f"not a sure answer, {one.location}") for one in evidence.citations)
        evidence = replace(evidence, citations=tuple(guessed))
    compact = evidence.compact and replace(evidence.compact, data={**evidence.compact.data, **data})
    return replace(evidence, text=evidence.text + lines(shown), data={**evidence.data, **data}, compact=compact)


def _render_main(found: GraphResult, budget: int) -> Evidence:
    if isinstance(found.result, Answers):
        return _render_answers(found.result, found.notes, budget)
    if isinstance(found.result, ShortestPaths):
        return _render_shortest_paths(found.result, found.notes, budget)
    if found.rows:
        return _render_rows(found, budget)
    return _render_neighbourhood(found.result, found.notes, budget)


def _reading_line(reading: Reading) -> str:
    return f"{_query(reading)}{' *:' * bool(reading.conditions)} {_names(reading.ends)}{' …' * reading.has_more}"


def _render_rows(found: GraphResult, budget: int) -> Evidence:
    from sense_runtime.routing.rendering.table_text import show_found_rows  # It brings Numba, which paths do not need.

    heading = f"Not an answer, only rows of {', '.join(rows.table.id for rows in found.rows)}, which the graph lacks"
    shown = show_found_rows(found.rows, budget - count_tokens(heading + ":\n"))
    notes = [heading, *shown.notes] if shown.text else [heading, "The rows are left out; raise the budget."]
    evidence = _evidence(clip(f"{heading}:\n{shown.text}", budget), notes, truncated=not shown.text)
    return replace(evidence, citations=shown.citations, data={**evidence.data, "context": shown.text})


def _render_answers(found: Answers, caveats: Sequence[str], budget: int) -> Evidence:
    """Render as many answers as fit. Their paths are shown only once every answer fits."""
    results, caveats = found.results, [*caveats, *_caveats(found)]
    if not results.answers:
        note = f"No answers: {_query(found)} leads to nothing else."
        return _with_counts(_only_notes([note, *caveats], budget), found)
    # No name or path takes less than a token.
    names = list(islice(results.answers, budget))
    paths = _round_robin([results.answers[name] for name in names], budget)
    # For paths of one edge, the list of answers already shows the paths.
    written = paths if len(found.labels) > 1 else []

    def cuts(shown: int, kept: int) -> list[str]:
        if shown < results.name_count:
            return [_truncation_note(shown, results.name_count, "answer")]
        return [_truncation_note(kept, results.path_count, "path")] if written and kept < results.path_count else []

    def render(shown: int, kept: int = 0) -> str:
        lines = [f"{_heading(found)} {_names(names[:shown])}", *_forest(written[:kept])]
        return "\n".join([*lines, *cuts(shown, kept), " ".join(caveats)]).rstrip("\n")

    if not (shown := max_that_fit(len(names), render, budget)):
        return _with_counts(_over_budget(results.name_count, "answer", caveats, budget), found)
    kept = max_that_fit(len(written), partial(render, shown), budget) if shown == results.name_count else 0
    cited = [path for name in names[:shown] for path in results.answers[name][:1]]
    notes, truncated = [*cuts(shown, kept), *caveats], results.is_cut or bool(cuts(shown, kept))
    listed = written[:kept] if written else cited
    evidence = _with_counts(_evidence(render(shown, kept), notes, names[:shown], listed, cited, truncated), found)
    return evidence if written else replace(evidence, compact=_with_one_path(evidence))


def _with_one_path(evidence: Evidence) -> Evidence | None:
    """A compact form for paths of one edge, which only repeat the answers at five times their length."""
    if len(paths := evidence.data["paths"]) < 2:
        return None
    return replace(evidence, data={**evidence.data, "paths": paths[:1]}, notes=(*evidence.notes, _ONE_PATH))


def _render_shortest_paths(found: ShortestPaths, caveats: Sequence[str], budget: int) -> Evidence:
    """Render as many routes as fit. The answers are the nodes between the two ends."""
    paths = found.paths[:budget]
    start, end = paths[0][0].origin.name, paths[0][-1].target.name

    def notes(shown: int) -> list[str]:
        cut = [_truncation_note(shown, found.count, "route")] if shown < found.count else []
        return [*cut, *caveats]

    def render(shown: int) -> str:
        lines = [f"{counted(found.count, 'shortest route')} from {_names([start])} to {_names([end])}:"]
        for path in paths[:shown]:
            lines.append(" ".join([_names([start]), *(f"{_arrow(h.label)} {_names([h.target.name])}" for h in path)]))
        return "\n".join(lines + notes(shown))

    if not (shown := max_that_fit(len(paths), render, budget)):
        return _over_budget(found.count, "route", caveats, budget)
    between = list(dict.fromkeys(edge.target.name for path in paths[:shown] for edge in path[:-1]))
    return _evidence(render(shown), notes(shown), between, paths[:shown], paths[:shown], shown < found.count)


def _render_neighbourhood(found: Neighbourhood, caveats: Sequence[str], budget: int) -> Evidence:
    if not found.starts:
        return _only_notes([_NO_ENTITY, *caveats], budget)
    subject = clip(_names(dict.fromkeys(node.name for node in found.starts)), _SUBJECT_TOKENS)
    if not found.groups:
        return _only_notes([f"{subject} is in the graph, but has no edges.", *caveats], budget)
    heading = f"Neighbourhood of {subject}, not an answer"
    edges = _round_robin([[(edge,) for edge in group.edges[:budget]] for group in found.groups], budget)
    totals = {(group.edges[0].origin, group.edges[0].label): group.total for group in found.groups}

    def notes(shown: int) -> list[str]:
        cut = [_truncation_note(shown, found.edge_count, "edge")] if shown < found.edge_count else []
        return [*cut, *caveats]

    def render(shown: int) -> str:
        targets: dict[tuple[Node, EdgeLabel], list[str]] = {}
        for (edge,) in edges[:shown]:
            targets.setdefault((edge.origin, edge.label), []).append(edge.target.name)
        lines = [f"{heading}:"]
        for (origin, label), names in targets.items():
            more = f" (+{rest:,})" if (rest := totals[origin, label] - len(names)) else ""
            lines.append(f"{_path_text(origin.name, [label])} {_names(names)}{more}")
        return "\n".join(lines + notes(shown))

    if not (shown := max_that_fit(len(edges), render, budget)):
        return _over_budget(found.edge_count, "edge", [heading, *caveats], budget)
    listed = edges[:shown]
    return _evidence(render(shown), [heading, *notes(shown)], (), listed, listed, shown < found.edge_count)


def _heading(found: Answers) -> str:
    answers = counted(found.results.name_count, "answer") if found.count is None else f"The count is {found.count:,}"
    if found.results.max_starts is not None:
        return f"{answers} with the most, {found.results.max_starts:,}, along {_query(found)} *:"
    return f"{answers} along {_query(found)} *:" if found.conditions else f"{answers}: {_query(found)}"


def _query(found: Answers | Reading) -> str:
    return " * and ".join(_path_text(*route) for route in ((found.start, found.labels), *found.conditions))


def _caveats(found: Answers) -> list[str]:
    """The notes that apply at any budget."""
    results = found.results
    notes = []
    if found.results.max_starts is not None and results.node_count > 1:
        notes.append(f"{results.node_count:,} tie for the most.")
    if results.node_count > results.name_count:
        notes.append(f"{results.node_count:,} things share {counted(results.name_count, 'name')}.")
    if results.path_count > Limit.GRAPH_PATHS.get():
        notes.append(f"Stopped at {Limit.GRAPH_PATHS.get():,} paths ({Limit.GRAPH_PATHS.setting}); counts are exact.")
    return notes


def _truncation_note(shown: int, total: int, noun: str) -> str:
    return f"{shown:,} of {counted(total, noun)} shown, the rest left out."


def _over_budget(total: int, noun: str, notes: Sequence[str], budget: int) -> Evidence:
    return _only_notes([f"Left out {counted(total, noun)}; raise the budget.", *notes], budget, truncated=True)


def _only_notes(notes: Sequence[str], budget: int, truncated: bool = False) -> Evidence:
    return _evidence(clip("\n".join(notes), budget), notes, truncated=truncated)


def _with_counts(evidence: Evidence, found: Answers) -> Evidence:
    count = found.results.max_starts if found.count is None else found.count
    counts = {"total": found.results.name_count} | ({} if count is None else {"count": count})
    return replace(evidence, data={**evidence.data, **counts})


def _evidence(
    text: str,
    notes: Sequence[str],
    answers: Sequence[str] = (),
    paths: Sequence[Path] = (),
    cited: Sequence[Path] = (),
    truncated: bool = False,
) -> Evidence:
    data = {"answers": list(answers), "paths": [list(map(Edge.triple, path)) for path in paths], "truncated": truncated}
    return Evidence(text, _citations(cited), data, tuple(notes))


def _citations(paths: Iterable[Path]) -> tuple[Citation, ...]:
    """One citation for each start node and sequence of relations."""
    sources: dict[tuple[str, tuple[EdgeLabel, ...]], set[str]] = {}
    for path in paths:
        route = path[0].origin.name, tuple(edge.label for edge in path)
        sources.setdefault(route, set()).update(edge.source for edge in path)
    return tuple(
        Citation("/".join([start, *map(str, labels)]), f"{', '.join(sorted(names))}: {_path_text(start, labels)}")
        for (start, labels), names in sources.items()
    )


def _forest(paths: Sequence[Path]) -> list[str]:
    by_start: dict[str, list[Path]] = {}
    for path in paths:
        by_start.setdefault(path[0].origin.name, []).append(path)
    return [line for group in by_start.values() for line in _tree(group)]


def _tree(paths: Sequence[Path], depth: int = 0) -> list[str]:
    """Render paths of equal length as a prefix tree."""
    first = paths[0][depth]
    lead = _path_text(first.origin.name, [first.label]) if depth == 0 else "  " * depth + _arrow(first.label)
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


def _round_robin(groups: Sequence[Sequence[Path]], limit: int) -> list[Path]:
    ranked = [(rank, path) for group in groups for rank, path in enumerate(group[:limit])]
    return [path for _, path in sorted(ranked, key=lambda pair: pair[0])[:limit]]


def _path_text(start: str, labels: Sequence[EdgeLabel]) -> str:
    return f"{_names([start])} {' * '.join(map(_arrow, labels))}"


def _arrow(label: EdgeLabel) -> str:
    return f"<-{label.relation}-" if label.backward else f"-{label.relation}->"


def _names(names: Iterable[str]) -> str:
    """Join names into a list, quoting any that holds the separator."""
    lines = (" ".join(name.split()) for name in names)
    return _SEPARATOR.join(json.dumps(line, ensure_ascii=False) if _SEPARATOR in line else line for line in lines)
