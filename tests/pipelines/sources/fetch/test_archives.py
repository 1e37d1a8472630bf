import gzip
import io
import stat
import tarfile
import zipfile

import pytest

from sense_runtime.errors import SenseError


def zipped(files, link=None):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
        if link:
            entry = zipfile.ZipInfo(link)
            entry.external_attr = stat.S_IFLNK << 16
            archive.writestr(entry, "../outside.md")
    return out.getvalue()


def tarred(files, link=None):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w:gz") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
        if link:
            entry = tarfile.TarInfo(link)
            entry.type, entry.linkname = tarfile.SYMTYPE, "../outside.md"
            archive.addfile(entry)
    return out.getvalue()


@pytest.fixture(params=[(zipped, "a.zip"), (tarred, "a.tar.gz"), (zipped, "a"), (tarred, "a")], ids=lambda p: p[1])
def unpack(request, fetch):
    packer, name = request.param
    return lambda files, link=None, **source: fetch({name: packer(files, link)}, path=name, **source)


def test_the_selected_files_are_unpacked_and_links_are_not(unpack, report):
    files = {"./a.md": b"a", "sub/b.txt": b"b", "old/c.md": b"c", "__MACOSX/._a.md": b"d", "logo.psd": b"e"}
    assert unpack(files, "link.md", exclude=["old/**"]) == {"a.md": b"a", "sub/b.txt": b"b"}
    assert {file.file: file.reason for file in report.skipped} == {
        "logo.psd": "a documents source does not read .psd files",
        "link.md": "it is a link, not a file",
    }


@pytest.mark.parametrize("name", ["../b.md", "/b.md", "sub\\..\\..\\b.md", "C:\\b.md"])
def test_a_name_that_leaves_the_archive_is_refused(unpack, name):
    with pytest.raises(SenseError, match="outside its own folder"):
        unpack({"a.md": b"a", name: b"b"})


@pytest.mark.parametrize("setting", ["SENSE_MAX_UNPACKED_MB", "SENSE_MAX_UNPACKED_FILES"])
def test_limits_count_the_whole_archive(unpack, monkeypatch, setting):
    monkeypatch.setenv(setting, "1")
    assert list(unpack({"a.md": b"a" * 600_000})) == ["a.md"]
    with pytest.raises(SenseError, match=f"raise {setting}"):
        unpack({"a.md": b"a" * 600_000, "b.md": b"b" * 600_000})


@pytest.mark.parametrize(("name", "inner"), [("a.md.gz", "a.md"), ("a.gz", "a"), ("download", "download")])
def test_one_gzipped_file_may_have_any_name(fetch, name, inner):
    assert fetch({name: gzip.compress(b"text")}, path=name) == {inner: b"text"}


def test_one_gzipped_file_is_measured_as_it_unpacks(fetch, monkeypatch):
    monkeypatch.setenv("SENSE_MAX_UNPACKED_MB", "1")
    with pytest.raises(SenseError, match="raise SENSE_MAX_UNPACKED_MB"):
        fetch({"a.md.gz": gzip.compress(b"a" * 1_000_001)}, path="a.md.gz")


def test_utf8_names_are_read_without_their_flag(fetch):
    archive = zipped({"S..ge.md": b"a"}).replace(b"S..ge", "Säge".encode())
    assert fetch({"a.zip": archive}, path="a.zip") == {"Säge.md": b"a"}


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz", "a.md.gz"])
@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: b"<html>Sign in</html>"])
def test_a_damaged_archive_is_named(fetch, name, damage):
    text = str(7**4000).encode()
    whole = {"a.zip": zipped({"a.md": text}), "a.tar.gz": tarred({"a.md": text}), "a.md.gz": gzip.compress(text)}
    with pytest.raises(SenseError, match=f"Cannot unpack {name}: it is damaged"):
        fetch({name: damage(whole[name])}, path=name)


def test_a_small_archive_that_unpacks_to_a_thousand_times_its_size_is_refused(fetch):
    with pytest.raises(SenseError, match=r"a\.txt\.gz's unpacked size .* SENSE_MAX_UNPACKED_RATIO"):
        fetch({"a.txt.gz": gzip.compress(b"a" * 1_000_000) * 120}, path="a.txt.gz")
