"""The Dagster code location: one asset group for each pack."""

import dagster as dg
from pydantic import TypeAdapter

from sense_pipelines.dagster_internals import StateBackedDefinitionsLoader
from sense_pipelines.defs.execution.executors import default_executor
from sense_pipelines.defs.factory import pack_definitions
from sense_pipelines.defs.packs.listing import ListedPack, list_packs, load_listed

_LISTING = TypeAdapter(list[ListedPack])


class _PackListing(StateBackedDefinitionsLoader[str]):
    """Hands the list of packs on to each run's process, which could otherwise find another pack by the same name."""

    @property
    def defs_key(self) -> str:
        return "sense/packs"

    def fetch_state(self) -> str:
        return _LISTING.dump_json(list_packs()).decode()

    def defs_from_state(self, state: str) -> dg.Definitions:
        groups = [pack_definitions(load_listed(pack)) for pack in _LISTING.validate_json(state)]
        # Assets that are materialized by hand run outside the packs' jobs, and should run as those do.
        return dg.Definitions.merge(*groups, dg.Definitions(executor=default_executor()))


@dg.definitions
def defs() -> dg.Definitions:
    packs = _PackListing()
    return packs.defs_from_state(packs.get_or_fetch_state())
