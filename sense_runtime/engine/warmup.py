"""Warms a build up before it serves: loads the imports, the model, the compiled kernels and a SQL worker."""

from typing import Any

from sense_runtime.concurrency.cancellation import raise_if_cancelled
from sense_runtime.engine.build import Build
from sense_runtime.graph import graph_of
from sense_runtime.limits import DEFAULT_BUDGET
from sense_runtime.plugins import built_in
from sense_runtime.state.model import Anchor, Mark, Session
from sense_runtime.tools.navigation.base import Caller, NavigationCall
from sense_runtime.tools.navigation.search import Intersect, IntersectParams, Look, LookParams, Path, PathParams
from sense_runtime.tools.vector_search import SearchParams, VectorSearch

_QUESTION = "What is there?"
_ELSEWHERE = (Anchor(label="elsewhere", marks=(Mark(text="elsewhere"),)),)


def warm(build: Build) -> None:
    """Put a question to each built-in tool, so that the first real call is quick. Plug-ins are not run."""
    stores = build.stores
    stores.model_loader.loading().result()
    # Built without validation, so that no lowered limit can refuse them.
    search: dict[str, Any] = {"query": _QUESTION, "k": 1}
    build.tool(VectorSearch.name).execute(stores, SearchParams.model_construct(**search))(DEFAULT_BUDGET)
    build.router.score(_QUESTION)
    for tool in build.data_tools:
        raise_if_cancelled()
        if tool.name in built_in("tools"):
            params = tool.params.model_construct(question=_QUESTION, **search)
            tool.curate(tool.run(stores, params).found, DEFAULT_BUDGET)
    if build.header.counts.tables:
        stores.database.query("FROM range(1)")
    if build.header.counts.edges:
        graph = graph_of(stores)
        graph.edge_counts(graph.by_id([0]).values())
        graph.can_follow(0)
    for position, rerank in (((), "blend"), (_ELSEWHERE, "blend"), ((), "mmr")):
        raise_if_cancelled()
        call = NavigationCall(stores, Caller(), None, Session(position=position), Look.name, DEFAULT_BUDGET)
        Look().navigate(call, LookParams.model_construct(rerank=rerank, **search))
    concepts = IntersectParams.model_construct(concepts=[_QUESTION, _ELSEWHERE[0].label], k=1)
    Intersect().navigate(call, concepts)
    Path().navigate(call, PathParams.model_construct(start=_QUESTION, end=_ELSEWHERE[0].label, k=1))
