from contextlib import ExitStack, closing

import pytest
from redis import Redis

from scripts.redis_server import MISSING, free_port, redis_program, redis_server
from sense_runtime import SenseError
from sense_runtime.state.model import Item
from sense_runtime.state.redis import RedisState

pytestmark = pytest.mark.skipif(not redis_program(), reason=MISSING)


@pytest.fixture
def start(tmp_path):
    """Starts a server on a port, and gives a client of it."""
    with ExitStack() as stack:

        def start(name, port):
            (tmp_path / name).mkdir()
            return stack.enter_context(Redis.from_url(stack.enter_context(redis_server(tmp_path / name, port))))

        yield start


def ingest(store, id_):
    store.ingest([Item(id=id_, text="A note.")], {id_: b""})


def test_a_write_follows_the_address_to_the_new_primary(start):
    old = start("old", port := free_port())
    with closing(RedisState(f"redis://127.0.0.1:{port}", "kiln")) as store:
        ingest(store, "before")
        # As when a name is pointed elsewhere: the old primary keeps its connections, and loses the address.
        old.config_set("port", free_port())
        new = start("new", port)
        old.replicaof("127.0.0.1", port)
        ingest(store, "after")
    assert new.hkeys("sense:{kiln}:items") == [b"after"]


@pytest.mark.parametrize(
    ("breaking", "mending"),
    [
        ("REPLICAOF 127.0.0.1 {other}", "REPLICAOF NO ONE"),
        ("CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0"),
        ("CONFIG SET min-replicas-to-write 1", "CONFIG SET min-replicas-to-write 0"),
    ],
)
def test_the_check_fails_for_as_long_as_writes_would_and_stores_nothing(start, breaking, mending):
    server = start("server", port := free_port())
    start("other", other := free_port())
    with closing(RedisState(f"redis://127.0.0.1:{port}", "kiln")) as store:
        store.check()
        server.execute_command(*breaking.format(other=other).split())
        for call in (store.check, lambda: ingest(store, "note")):
            with pytest.raises(SenseError, match="cannot be used"):
                call()
        server.execute_command(*mending.split())
        store.check()
    assert server.keys() == []
