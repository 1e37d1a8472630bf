"""Turns a parse into queries. Each stage takes a draft and yields one for each way to settle what it deals with."""

from collections.abc import Iterator

from sense_runtime.sql.english.building import comparing, grouping, ordering, timing
from sense_runtime.sql.english.building.draft import Draft
from sense_runtime.sql.english.building.framing import frames
from sense_runtime.sql.english.building.queries import Candidate, candidates
from sense_runtime.sql.english.linking.linker import Linking
from sense_runtime.sql.english.parsing.beam import Parse

_STAGES = (
    ordering.orders,
    grouping.counts,
    grouping.averages,
    comparing.alternatives,
    timing.times,
    comparing.shares,
    comparing.trends,
    grouping.subqueries,
)
# A stage keeps this many of its drafts, in the order in which it thought of them.
_MAX_DRAFTS = 24


def build(linking: Linking, parse: Parse) -> Iterator[Candidate]:
    drafts: list[Draft] = list(frames(linking, parse))
    for stage in _STAGES:
        drafts = [settled for draft in drafts for settled in stage(draft)][:_MAX_DRAFTS]
    return (candidate for draft in drafts for candidate in candidates(draft))
