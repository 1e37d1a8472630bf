import httpx2
import pytest
from redis import Redis

from scripts.redis_server import MISSING, free_port, redis_program, redis_server
from sense_runtime import Engine
from sense_runtime.engine.pack import leased_build, live_build
from sense_runtime.engine.watcher import ReleaseWatcher
from sense_runtime.state.redis import RedisState


@pytest.mark.skipif(not redis_program(), reason=MISSING)
def test_a_server_is_not_ready_while_its_redis_is_a_replica(host, notes, tmp_path_factory):
    with (
        redis_server(tmp_path_factory.mktemp("old")) as url,
        redis_server(tmp_path_factory.mktemp("new"), port := free_port()),
        Redis.from_url(url) as redis,
        leased_build(notes) as build,
        Engine(lambda: build.folder, RedisState(url, "kiln")) as engine,
    ):
        watcher = ReleaseWatcher(live_build(engine))
        watcher.poll()
        with host([engine], watchers=[watcher]) as (_, address):
            statuses = []
            for primary in (("127.0.0.1", port), ("NO", "ONE")):
                redis.replicaof(*primary)
                statuses.append(httpx2.get(address.replace("/mcp", "/readyz"), trust_env=False).status_code)
    assert statuses == [503, 200]
