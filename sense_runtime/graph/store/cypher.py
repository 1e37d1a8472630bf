"""Writes a whole path query as one Cypher statement, with every value bound.

The paths are summed up at each node before the next step, so the cost grows with the edges and not with the paths.
"""

from collections.abc import Sequence

from sense_runtime.graph.store.model import EdgeLabel, Level, PathQuery

# `IN` reads only the edges of the nodes in its list, but compares every node with the whole list. So a longer list is
# joined instead, which reads every edge.
FEW_NODES = 300
# The paths that go on from one node. Without a bound, two hubs in a row would multiply theirs.
_TRAILS_PER_NODE = 16


def path_cypher(query: PathQuery, frontiers: Sequence[Sequence[int]], limit: int) -> tuple[str, dict[str, object]]:
    """`frontiers` has the nodes that each of the leading edges can reach. Kùzu would not narrow the next to them."""
    values: dict[str, object] = {}

    def bind(value: object) -> str:
        values[name := f"v{len(values)}"] = value
        return f"${name}"

    def ids(nodes: Sequence[int]) -> str:
        return f"CAST({bind(list(nodes))} AS INT32[])"

    def broad_tests(n: int, level: Level) -> list[str]:
        """Most nodes pass these. Inside a MATCH, they would make Kùzu start from every node that does."""
        found = [f"n{n}.type IN {bind(list(level.types))}"] if level.types else []
        return found + ([f"NOT n{n}.id IN {ids(level.without)}"] if level.without else [])

    def tests(n: int, level: Level) -> list[str]:
        found = []
        if level.among:
            found.append("n0.id = origin" if not n and is_joined else f"n{n}.id IN {ids(level.among)}")
        for k, (others, label) in enumerate(level.conditions):
            node, edge = f"c{n}_{k}", f"f{n}_{k}"
            where = f"{node}.id IN {ids(others)} AND {edge}.relation = {bind(label.relation)}"
            found.append(f"EXISTS {{ MATCH ({node}:Node){_edge(edge, label)}(n{n}) WHERE {where} }}")
        return found

    is_joined = len(query.levels[0].among) > FEW_NODES
    clauses = [f"UNWIND {ids(query.levels[0].among)} AS origin"] if is_joined else []
    for n, label in enumerate(query.labels, 1):
        where = [f"e{n}.relation = {bind(label.relation)}", *tests(n, query.levels[n])]
        if n == 1:
            origin, share, trail, start = "n0:Node", "CAST(1 AS DOUBLE)", "CAST(n0.id AS STRING)", "n0.id"
            where = [*broad_tests(0, query.levels[0]), *tests(0, query.levels[0]), *where]
        else:
            origin, share, trail, start = f"n{n - 1}", f"share{n}", f"trail{n}", f"s{n - 1}"
            # Kùzu refuses to sum a sum unless it has passed through an UNWIND.
            clauses.append(f"UNWIND [paths{n - 1} / size(trails{n - 1})] AS {share} UNWIND trails{n - 1} AS {trail}")
            if n - 1 <= len(frontiers):
                origin = f"m{n}:Node"
                where += [f"m{n}.id IN {ids(frontiers[n - 2])}", f"m{n}.id = n{n - 1}.id"]
        is_last = n == len(query.labels)
        key = f"{start} AS s{n}, " * (query.counts_starts and not is_last)
        carried = f"s{n}, " if key else ""
        starts = f", count(DISTINCT {start}) AS sources" * (query.counts_starts and is_last)
        clauses += [
            f"MATCH ({origin}){_edge(f'e{n}', label)}(n{n}:Node) WHERE {' AND '.join(where)}",
            f"WITH n{n}, {key}sum({share}) AS paths{n}, "
            f"collect(concat({trail}, ' ', e{n}.source, ' ', CAST(n{n}.id AS STRING))) AS every{n}{starts}",
            f"WITH n{n}, {carried}paths{n}, {'sources, ' * bool(starts)}"
            f"list_slice(list_sort(every{n}), 1, {limit if is_last else _TRAILS_PER_NODE:d}) AS trails{n}",
        ]
        if kept := broad_tests(n, query.levels[n]):
            clauses.append(f"WHERE {' AND '.join(kept)}")
    clauses.append(f"RETURN n{n}.id AS `end`, paths{n} AS paths, trails{n} AS trails{', sources' * bool(starts)}")
    return "\n".join(clauses), values


def _edge(name: str, label: EdgeLabel) -> str:
    return f"<-[{name}:Edge]-" if label.backward else f"-[{name}:Edge]->"
