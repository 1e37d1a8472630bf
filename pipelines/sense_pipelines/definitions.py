"""The Dagster code location: one asset group for each pack."""

import logging

import dagster as dg

from sense_pipelines.assets.factory import dagster_name
from sense_pipelines.assets.jobs import chosen_executor, pack_definitions
from sense_pipelines.bundle import every_pack
from sense_runtime.errors import SenseError
from sense_runtime.pack.loading import load_pack

_log = logging.getLogger(__name__)


@dg.definitions
def defs() -> dg.Definitions:
    groups: dict[str, dg.Definitions] = {}
    for path in every_pack():
        try:
            pack_file = load_pack(path)
            if (group := dagster_name(pack_file.pack.name)) in groups:
                raise SenseError(f"{path} has the name of another pack, '{pack_file.pack.name}'.")
            groups[group] = pack_definitions(pack_file)
        except SenseError as error:  # One pack's mistake must not stop the others' schedules.
            _log.error("A pack is left out. %s", error)
    # Assets that are materialized by hand run outside the packs' jobs, and should run as those do.
    return dg.Definitions.merge(*groups.values(), dg.Definitions(executor=chosen_executor()))
