import socket
import threading
import time
from contextlib import closing, contextmanager

import pytest

from sense_runtime import open_pack
from sense_runtime.console.access import BrowserGuard
from sense_runtime.console.app import Console
from sense_runtime.console.page import ConsoleOptions
from sense_runtime.console.run import server_for
from sense_runtime.server.calls import Grant
from sense_runtime.server.http.auth import RequestGuard
from sense_runtime.server.http.tokens import Tokens

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"
KILN = """# Kiln manual

## Firing

Fire the kiln slowly to 1200 degrees, and keep the door shut until the glaze has set.

## Cooling

The kiln cools overnight. Open its vents at dawn, and never lift a pot while it is warm.

| cone | degrees |
| --- | --- |
| six | 1222 |
"""
FILES = {
    "tables/potters.csv": f"id,name,town\n1,Ada Voss,Leek\n2,Bram Holt,Stone\n3,{MARKUP},Leek\n",
    "tables/sales.csv": "id,potter_id,sold_on,amount\n"
    + "1,1,2024-01-05,10\n2,1,2024-02-05,30\n3,2,2024-03-05,25\n4,3,2024-03-09,5\n",
    "notes/kiln.md": KILN,
    "notes/glaze.md": "# Glazes\n\nMix the glaze with ash and water, and sieve it twice before dipping a pot.\n",
    "notes/clay.md": "# Clay\n\nWedge the clay to drive out air, since a bubble bursts a pot in the kiln.\n",
    "notes/odd.txt": f"The trojan teapot holds {MARKUP} and </textarea></svg> inside its spout.\n",
    "facts.tsv": "subject\trelation\tobject\n"
    + f"Quarry Ltd\tSUPPLIES\tRed Clay\nQuarry Ltd\tSUPPLIES\t{MARKUP} Slip\nBig Jug\tUSES\tRed Clay\n"
    + "".join(f"Market\tSELLS\tMug {number}\n" for number in range(100)),
}
PACK = {
    "description": f"A pottery {MARKUP}",
    "sources": {
        "shop": {
            "type": "tables",
            "path": "tables",
            "tables": {"potters": {"primaryKey": ["id"]}, "sales": {"foreignKeys": {"potter_id": "potters.id"}}},
        },
        "notes": {"type": "documents", "path": "notes"},
        "facts": {"type": "triples", "path": "facts.tsv"},
    },
    "chunking": {"tokens": 40},
    "semantics": {"metrics": {"revenue": {"table": "sales", "sql": "sum(amount)"}}},
}


@pytest.fixture(scope="session")
def markup():
    return MARKUP


@pytest.fixture(scope="session")
def new_pottery(write_pack):
    """Builds a pack that has a bit of everything, and markup in each kind of text. Its `engine` is open."""

    @contextmanager
    def built():
        pack = write_pack(FILES, **PACK)
        pack.release()
        with open_pack(pack.folder) as pack.engine:
            yield pack

    return built


@pytest.fixture(scope="session")
def pottery(new_pottery):
    with new_pottery() as pack:
        yield pack


@pytest.fixture(scope="session")
def diary(make_pack):
    """A pack of one passage and nothing else."""
    return make_pack({"d/day.md": "It rained all day."}, sources={"d": {"type": "documents", "path": "d"}})


@pytest.fixture(scope="session")
def host_console():
    """Runs a console in a thread, and gives its address."""

    @contextmanager
    def running(*engines, tokens=None, **options):
        guard = BrowserGuard(RequestGuard([], Tokens(tokens) if tokens else Grant()), has_tokens=bool(tokens))
        server = server_for(console := Console(engines, guard, ConsoleOptions(**options)))
        with socket.create_server(("127.0.0.1", 0)) as listener, closing(console.rebuilds):
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            try:
                while thread.is_alive() and not server.started:
                    time.sleep(0.01)
                yield f"http://127.0.0.1:{listener.getsockname()[1]}"
            finally:
                server.should_exit = True
                thread.join()

    return running
