import json

import pytest

from sense_pipelines import stages
from sense_pipelines.candidate import seal
from sense_pipelines.progress import LoggedProgress
from sense_pipelines.workspace import Workspace

FILES = {
    "data/sheds.csv": "id,name,opened\n1,North,2031-01-05\n2,East,2031-02-06\n3,East,\n",
    "docs/pump.md": "# Pump\n\nPrime the pump with water. See [valves](valve.md).\n",
    "docs/valve.md": "# Valve\n\nGrease the valve on Monday.\n",
    "docs/zebra.md": "# Zebra\n\nZebras ignore the [pump](pump.md).\n",
    "facts.tsv": "subject\trelation\tobject\nNorth\tHOLDS\tPump\n",
}
SOURCES = {
    "stock": {"type": "tables", "path": "data"},
    "docs": {"type": "documents", "path": "docs"},
    "facts": {"type": "triples", "path": "facts.tsv"},
}


@pytest.fixture(scope="session")
def write_farm(write_pack):
    """A small pack with a source of each kind."""
    return lambda **pack_json: write_pack(FILES, sources=json.loads(json.dumps(SOURCES)), **pack_json)


@pytest.fixture
def farm(write_farm):
    return write_farm()


@pytest.fixture(scope="session")
def run_steps():
    """Runs a pack's steps without Dagster, which is quicker: those named, or all up to the candidate."""
    runs = iter(range(10**6))

    def run(pack, *names):
        work = Workspace(pack.load(), f"run-{next(runs)}", LoggedProgress(print))
        for name in names or [*work.pack.sources, *stages.ARTIFACTS, "candidate"]:
            if name in work.pack.sources:
                stages.source(work, name)
            else:
                (seal if name == "candidate" else getattr(stages, name))(work)
        return work

    return run
