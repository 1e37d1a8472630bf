import hashlib
import json
import shutil
from types import SimpleNamespace

import pytest

from sense_runtime import SenseError
from sense_runtime.engine.pack import check_opens
from sense_runtime.hashing import files_under
from sense_runtime.releases.pointers import builds_folder, read_pointer, write_pointer
from sense_runtime.releases.remote.pull import pull_release

CHANGED = "chunks/documents.arrow"


class Remote:
    """Alters what a push left."""

    def __init__(self, storage, name):
        self.storage, self.name, self.key = storage, name, f"{name}/release.json"
        self.release = json.loads(storage.read(self.key, 10**6))
        self.piece = f"{name}/pieces/{self.release['files'][CHANGED]['pieces'][0]}"

    def edit(self, **changes):
        self.storage.write(self.key, json.dumps(self.release | changes).encode())

    def add(self, data):
        digest = hashlib.sha256(data).hexdigest()
        self.storage.write(f"{self.name}/pieces/{digest}", data)
        return {"sha256": digest, "bytes": len(data), "pieces": [digest]}

    def edit_files(self, files):
        self.edit(files=self.release["files"] | files)

    def edit_manifest(self, change, files=None):
        (piece,) = self.release["files"]["manifest.json"]["pieces"]
        manifest = json.loads(self.storage.read(f"{self.name}/pieces/{piece}", 10**6))
        manifest["files"] |= files or {}
        self.edit_files({"manifest.json": self.add(json.dumps(change(manifest)).encode())} | (files or {}))

    def edit_piece(self, change):
        self.storage.write(self.piece, change(self.storage.read(self.piece, 10**6)))

    def edit_entry(self, **changes):
        self.edit_files({CHANGED: self.release["files"][CHANGED] | changes})


def named(file):
    return lambda remote: remote.edit_manifest(lambda manifest: manifest, {file: remote.add(b"stray")})


def with_pack(**settings):
    return lambda remote: remote.edit_manifest(lambda manifest: manifest | {"pack": manifest["pack"] | settings})


def other_pieces(remote):
    remote.edit_entry(pieces=remote.add(b"x" * remote.release["files"][CHANGED]["bytes"])["pieces"])


HARMS = [
    (lambda remote: remote.edit_piece(bytes.swapcase), "does not have its size and SHA-256. Delete it"),
    (lambda remote: remote.edit_piece(lambda data: data[:-1]), "does not have its size and SHA-256"),
    (lambda remote: remote.edit_piece(lambda data: data + b"x"), "does not have its size and SHA-256"),
    (lambda remote: remote.storage.remove(remote.piece), "is missing. Push the pack again"),
    (other_pieces, "pieces that do not make up their file"),
    (lambda remote: remote.edit_entry(sha256="0" * 64), "other files than the build's manifest"),
    (lambda remote: remote.edit_entry(pieces=["../release.json"]), "should match pattern"),
    (lambda remote: remote.edit_entry(bytes=10**15), "do not add up"),
    (lambda remote: remote.edit(format=2, files=None), "has format 2, and this Sense reads up to 1. Upgrade Sense"),
    (lambda remote: remote.edit(build="../../other"), "build: String should match"),
    (lambda remote: remote.edit(build="0" * 12), "leads to another build"),
    (lambda remote: remote.edit(files={}), "lists no manifest.json"),
    (lambda remote: remote.edit(model={"model.onnx": remote.add(b"x")}), "another model"),
    (lambda remote: remote.edit(model={"../model.onnx": remote.add(b"x")}), "not the name of a file inside"),
    (lambda remote: remote.storage.write(remote.key, b""), "not the JSON that Sense wrote"),
    (lambda remote: remote.storage.write(remote.key, b"[" * 100_000), "not the JSON that Sense wrote"),
    (lambda remote: remote.edit_manifest(lambda manifest: manifest | {"format": 99}), "has format 99.*Upgrade Sense"),
    (lambda remote: remote.edit_manifest(lambda manifest: []), "a manifest that cannot be read"),
    (lambda remote: remote.edit_manifest(lambda manifest: manifest | {"tools": ["absent"]}), "absent"),
    (with_pack(name="other"), "leads to another build"),
    *[
        (named(file), "not the name of a file inside its folder")
        for file in ["../stray", "index/../../stray", "/stray", "..\\stray", "C:stray", ".. /x", "a\0", "", "index"]
    ],
]


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    return tmp_path_factory.mktemp("template") / "copied"


@pytest.fixture
def remote(origin, folder, template, tmp_path):
    """It offers edition 1, and edition 0 is live here."""
    if template.exists():
        shutil.copytree(template, tmp_path, dirs_exist_ok=True)
        # The copied pointer names the first test's remote, which would make this one a stranger.
        write_pointer(origin.name, read_pointer(origin.name).model_copy(update={"remote": folder.address}))
    else:
        origin.push(0, folder)
        pull_release(origin.name, folder, check_opens)
        origin.push(1, folder)
        shutil.copytree(tmp_path, template)
    return Remote(folder, origin.name)


@pytest.mark.parametrize(("harm", "message"), HARMS)
def test_a_damaged_remote_is_refused_and_the_live_build_stays(origin, remote, tmp_path, harm, message):
    harm(remote)
    before = set(files_under(tmp_path))
    with pytest.raises(SenseError, match=message):
        pull_release(origin.name, remote.storage, check_opens)
    assert origin.served() == 0
    assert [folder.name for folder in builds_folder(origin.name).iterdir()] == origin.ids[:1]
    assert [file for file in set(files_under(tmp_path)) - before if "/incoming" not in file] == []


def test_pushing_again_repairs_a_remote_but_never_overwrites_a_later_format(origin, remote):
    remote.edit(format=2)
    with pytest.raises(SenseError, match="has format 2"):
        origin.push(1, remote.storage)
    remote.edit_piece(lambda data: data[:10])
    remote.storage.write(remote.key, b"{")
    origin.push(1, remote.storage)
    pull_release(origin.name, remote.storage, check_opens)
    assert origin.served() == 1


def test_a_build_that_does_not_fit_is_refused_before_it_is_fetched(origin, remote, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=100))
    with pytest.raises(SenseError, match=r"needs \d+ MB more"):
        pull_release(origin.name, remote.storage, check_opens)
    assert origin.served() == 0


@pytest.mark.parametrize(
    "address", ["s3://me:hunter2@builds/a", "s3://builds?key=hunter2", "ftp://hunter2", "s3://", ""]
)
def test_an_address_that_is_no_remote_is_refused_and_not_repeated(sense, address):
    assert "hunter2" not in sense("pull", "shop", address, fails="A remote is a folder's path or s3://BUCKET/PREFIX")


def test_a_mistaken_name_leaves_nothing_behind(sense, storage, replica):
    sense("pull", "shop", storage.address, fails="has no pack called 'shop'")
    sense("pull", "../shop", storage.address, fails="is not the name of a pack")
    sense("push", "shop", storage.address, fails="No pack called 'shop' is built")
    assert not replica.exists()


def test_a_wrong_bucket_or_key_is_named_as_the_likely_cause(origin, bucket, sense, monkeypatch):
    with origin.at(0):
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
        assert "hunter2" not in sense("push", origin.name, bucket.address, fails="AWS_REGION and the keys")
        monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
        sense("push", origin.name, bucket.address, fails="Set both")
