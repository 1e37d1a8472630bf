import hashlib

from sense_pipelines import file_hashes
from sense_pipelines.sources.fetch import cache


def test_a_large_file_is_hashed_as_it_is_copied_and_copied_only_if_it_is_new(tmp_path, monkeypatch):
    monkeypatch.setenv("SENSE_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(cache, "_LARGE_BYTES", 1)
    file, done, store, hash_file = tmp_path / "rows.csv", [], cache.store, file_hashes.hash_file
    monkeypatch.setattr(cache, "store", lambda *given: done.append("copied") or store(*given))
    monkeypatch.setattr(
        file_hashes, "hash_file", lambda path: (path == file and done.append("hashed")) or hash_file(path)
    )
    for content, expected in [(b"one", ["copied"]), (b"one", ["hashed"]), (b"two", ["hashed", "copied"])]:
        file.write_bytes(content)
        done.clear()
        with file_hashes.remembering("pack", "source"):
            assert (sha256 := cache.store_file(file)) == hashlib.sha256(content).hexdigest()
        assert (done, cache.cached_path(sha256).read_bytes()) == (expected, content)
