"""Live sources in a real S3 server, and in a stand-in for Google Cloud Storage's JSON API."""

import gzip
import io
import json
import re
import uuid
import zipfile
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest

from sense_pipelines.sources.fetch import cache
from sense_pipelines.sources.fetch.change_detection import source_stamp
from sense_runtime import SenseError
from sense_runtime.releases.remote.storage import open_storage
from tests.loopback import serving
from tests.s3_server import aws_settings


class Gcs:
    """The bucket `lake`. Each write takes a millisecond."""

    address = "gs://lake/a team"

    def __init__(self):
        self.objects, self.writes = {}, 0

    def write(self, key, data):
        self.writes += 1
        self.objects[f"a team/{key}"] = data, self.writes

    def remove(self, key):
        del self.objects[f"a team/{key}"]

    def describe(self, name):
        data, generation = self.objects[name]
        fixed = {"bucket": "lake", "timeCreated": f"2024-01-01T00:00:00.{generation:03}Z"}
        return fixed | {"name": name, "size": str(len(data)), "generation": str(generation)}

    def answer(self, request):
        url = urlsplit(request.path)
        query, name = dict(parse_qsl(url.query)), unquote(url.path.partition("/b/lake/o/")[2])
        if url.path.endswith("/b/lake/o"):
            names = [one for one in sorted(self.objects) if one.startswith(query.get("prefix", ""))]
            return request.reply(json.dumps({"items": list(map(self.describe, names))}).encode())
        if name not in self.objects:
            return request.reply(b'{"error": {"code": 404, "message": "Not found"}}', 404)
        if query.get("alt") != "media":
            return request.reply(json.dumps(self.describe(name)).encode())
        start = re.search(r"=(\d+)", request.headers.get("Range", "=0"))[1]
        return request.reply(self.objects[name][0][int(start) :])


@pytest.fixture(params=["s3", "gs"])
def bucket(request, monkeypatch):
    if request.param == "s3":
        with aws_settings(request.getfixturevalue("s3_endpoint")):
            yield open_storage(f"s3://builds/a team/{uuid.uuid4().hex}")
    else:
        with serving((gcs := Gcs()).answer) as server:
            monkeypatch.setenv("STORAGE_EMULATOR_HOST", server.url)
            yield gcs


def test_only_what_changed_is_fetched_again(bucket, fetch, pack, report, monkeypatch):
    downloads, store = [], cache.store
    monkeypatch.setattr(cache, "store", lambda blocks: store(downloads.append(one) or one for one in blocks))
    for name in ("a.md", "é/b c.md", "gone.md", "hr/pay.md", ".env", "tool.exe"):
        bucket.write(name, name.encode())
    source = {"path": f"{bucket.address}/", "exclude": ["hr/"]}
    assert list(fetch(**source)) == ["a.md", "gone.md", "é/b c.md"] and len(downloads) == 3
    assert [one.file for one in report.skipped] == [".env", "tool.exe"]
    stamp = source_stamp("s", pack.load())

    downloads.clear()
    bucket.write("hr/more.md", b"unwanted")
    assert source_stamp("s", pack.load()) == stamp
    bucket.write("a.md", b"A.MD")
    bucket.remove("gone.md")
    assert source_stamp("s", pack.load()) != stamp
    assert fetch(**source) == {"a.md": b"A.MD", "é/b c.md": "é/b c.md".encode()} and downloads == [b"A.MD"]


def test_a_path_can_be_a_glob_an_object_or_an_archive(bucket, fetch, monkeypatch):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("in/c.md", "c")
    files = {"a.md": b"a", "deep/b.md": b"b", "c.zip": packed.getvalue(), "d.md.gz": gzip.compress(b"d")}
    for name, data in files.items():
        bucket.write(name, data)
    monkeypatch.setenv("LAKE", bucket.address)
    found = [fetch(path=f"${{LAKE}}/{path}") for path in ("*.md", "**/b.md", "deep/b.md", "c.zip", "d.md.gz")]
    assert found == [{"a.md": b"a"}, {"deep/b.md": b"b"}, {"b.md": b"b"}, {"in/c.md": b"c"}, {"d.md": b"d"}]
    with pytest.raises(SenseError, match=r"There is nothing at .*/dee\. Check"):
        fetch(path="${LAKE}/dee")
    with pytest.raises(SenseError, match="with no key in it") as raised:
        fetch(path=bucket.address.replace("://", "://key:hunter2@"))
    assert "hunter2" not in str(raised.value)


def test_init_finds_the_sources_under_a_prefix(bucket, cli, tmp_path):
    bucket.write("rows/parts.csv", b"id,name\n1,Hinge\n")
    bucket.write("guide.md", b"Oil the hinge.")
    sources = cli("init", bucket.address, "--out", tmp_path / "pack", "--json")["sources"]
    assert [(one["type"], one["path"]) for one in sources.values()] == [
        ("documents", bucket.address),
        ("tables", bucket.address),
    ]


def test_wrong_keys_are_named_as_the_cause(s3_endpoint, fetch):
    with aws_settings(s3_endpoint), pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
        with pytest.raises(SenseError, match=r"Cannot use s3://builds/docs: .* the keys"):
            fetch(path="s3://builds/docs")
