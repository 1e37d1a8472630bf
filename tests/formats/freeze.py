"""`python -m tests.formats.freeze VERSION`: keeps all that Sense now stores, for later releases to open."""

import json
import os
import shutil
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from redis import Redis

from scripts.redis_server import redis_server
from sense_pipelines.defs.run import build_pack
from sense_runtime import open_pack
from sense_runtime.pack.loading import load_pack
from sense_runtime.releases.pointers import read_pointer, write_pointer
from sense_runtime.releases.remote.push import push_release
from sense_runtime.releases.remote.storage import open_storage
from sense_runtime.server.http.tokens import add_token

HERE = Path(__file__).parent
ITEM = {"id": "memo", "title": "Kiln", "text": "The kiln cools overnight.", "metadata": {"shift": "late"}}


def freeze(folder):
    os.environ.update(SENSE_HOME=str(folder / "home"), SENSE_STATE_URL="", SENSE_MAX_SCANNED_PASSAGES="1")
    pack = shutil.copytree(HERE.parents[1] / "packs/demo", folder / "pack") / "pack.json"
    pack.write_text(json.dumps(json.loads(pack.read_bytes()) | {"embedder": {"provider": "hash"}}))
    build_pack(load_pack(pack))
    write_pointer("demo", read_pointer("demo").model_copy(update={"pack_file": "pack/pack.json"}))
    push_release("demo", open_storage(str(folder / "remote")))
    (folder / "token").write_text(add_token(folder / "tokens.json", "ana", ("demo",), ingest=True))
    write_state()
    with TemporaryDirectory() as data, redis_server(Path(data)) as url, Redis.from_url(url) as redis:
        os.environ["SENSE_STATE_URL"] = url
        write_state()
        (folder / "redis.json").write_text(json.dumps({key.decode(): dumped(redis, key) for key in redis.scan_iter()}))
    for cache in ("cache", "packs/demo/work"):
        shutil.rmtree(folder / "home" / cache)


def write_state():
    with open_pack("demo") as engine:
        walk = engine.navigate("walk")
        walk.ingest([ITEM, {"id": "gone", "text": "A zeppelin."}])
        walk.forget(["gone"])
        walk.move("to_point:workshop/battery-care.md")
        walk.remember("cells", notes="Start here.")


def dumped(redis, key):
    """A command that makes the key again. Redis's own dumps are not read by older servers."""
    match redis.type(key):
        case b"hash":
            command = [b"HSET", key, *(part for pair in redis.hgetall(key).items() for part in pair)]
        case b"zset":
            pairs = redis.zrange(key, 0, -1, withscores=True, score_cast_func=bytes)
            command = [b"ZADD", key, *(part for member, score in pairs for part in (score, member))]
        case _:
            command = [b"SET", key, redis.get(key)]
    return [part.decode("latin-1") for part in command]


def anonymous(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        freeze(Path(temporary))
        with tarfile.open(HERE / f"{sys.argv[1]}.tar.xz", "x:xz") as archive:
            archive.add(temporary, ".", filter=anonymous)
