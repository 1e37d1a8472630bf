import os

import pytest

from sense_runtime.errors import SenseError

TREE = dict.fromkeys(["docs/a.md", "docs/B.TXT", "docs/old/c.md", "docs/x/notes/d.md"], "text")


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ({"path": "docs"}, ["B.TXT", "a.md", "old/c.md", "x/notes/d.md"]),
        ({"path": "docs/a.md"}, ["a.md"]),
        ({"path": "docs\\old"}, ["c.md"]),
        ({"path": "docs/*.md"}, ["a.md"]),
        ({"path": "docs/*.txt"}, ["B.TXT"]),
        ({"path": "docs/**/*.md"}, ["a.md", "old/c.md", "x/notes/d.md"]),
        ({"path": "docs/*/notes"}, ["x/notes/d.md"]),
        ({"path": "docs", "include": ["*.md"], "exclude": ["old/**"]}, ["a.md", "x/notes/d.md"]),
        ({"path": "docs", "include": ["./x"]}, ["x/notes/d.md"]),
        ({"path": "docs", "exclude": ["*", "!old/c.md"]}, ["old/c.md"]),
    ],
)
def test_paths_and_patterns_select_files(fetch, source, names):
    assert list(fetch(TREE, **source)) == names


def test_hidden_files_tool_folders_and_the_pack_itself_are_left_out(fetch, report):
    names = ["a.md", ".env", ".git/notes.md", "node_modules/x/README.md", "~$a.md", "gold.json"]
    assert list(fetch(dict.fromkeys(names, "text"), path=".")) == ["a.md"]
    assert report.remarks() == [
        "Skipped s:.env: it is hidden.",
        "Skipped s:node_modules/: it holds installed packages.",
    ]


def test_every_file_is_read_reported_or_excluded(fetch, pack, report):
    names = ["a.md", "b.PSD", "LICENSE", "secret.md", "out/c.md", ".drafts/d.md", "old/e.md", "old/.f.md", "Thumbs.db"]
    pack.write({f"docs/{name}": "text" for name in names} | {"docs/.gitignore": "secret.md\nout/"})
    os.mkfifo(pack.folder / "docs/pipe.md")
    assert list(fetch(path="docs", exclude=["old/**"])) == ["a.md"]
    assert {file.file: file.reason for file in report.skipped} == {
        ".drafts/": "it is hidden",
        "LICENSE": "a documents source does not read files with no ending",
        "b.PSD": "a documents source does not read .psd files",
        "out/": "git ignores it",
        "pipe.md": "it is a pipe, a socket or a device",
        "secret.md": "git ignores it",
    }


def test_the_nearest_gitignore_decides(fetch):
    files = {"docs/.gitignore": "*.md\r\nx/\r\n", "docs/old/.gitignore": "!c.md"}
    assert list(fetch(TREE | files, path="docs")) == ["B.TXT", "old/c.md"]


def test_the_gitignore_of_the_repository_around_the_folder_counts(fetch):
    assert list(fetch(TREE | {".git/HEAD": "", ".gitignore": "/docs/old\nnotes/"}, path="docs")) == ["B.TXT", "a.md"]


@pytest.mark.parametrize("rule", ["docs", "/docs/", "docs/*"])
def test_a_folder_that_the_pack_names_is_read_though_git_ignores_it(fetch, rule):
    assert len(fetch(TREE | {".git/HEAD": "", ".gitignore": rule}, path="docs")) == 4


DATA = dict.fromkeys(["data/big.csv", "data/small.csv", "data/credentials.json", "data/private/pay.csv"], "a")


@pytest.mark.parametrize("kind", ["tables", "records", "triples"])
def test_data_that_git_singles_out_is_left_out_and_listed(fetch, report, kind):
    found = fetch(DATA | {"data/.gitignore": "credentials.json\nprivate/"}, type=kind, path="data")
    assert list(found) == ["big.csv", "small.csv"]
    assert [file.file for file in report.skipped] == ["credentials.json", "private/"]
    assert all("git ignores it" in file.reason and "'keep'" in file.reason for file in report.skipped)


@pytest.mark.parametrize("rule", ["*.csv", "data/", "/data/*", "data/**/*.csv", "*"])
def test_data_that_git_ignores_wholesale_is_read(fetch, rule):
    found = fetch(DATA | {".git/HEAD": "", ".gitignore": f"{rule}\ncredentials.json"}, type="tables", path="data")
    assert list(found) == ["big.csv", "private/pay.csv", "small.csv"]


@pytest.mark.parametrize(
    ("source", "read"),
    [
        ({"keep": ["big.csv"]}, ["big.csv", "small.csv"]),
        ({"keep": ["private/"]}, ["private/pay.csv", "small.csv"]),
        ({"include": ["big.csv", "small.csv"]}, ["big.csv", "small.csv"]),
        ({"include": ["big", "small"]}, ["big.csv", "small.csv"]),
        ({"include": ["private/*.csv", "s*.csv"]}, ["private/pay.csv", "small.csv"]),
        ({"tables": {"big": {"comment": "Sales"}}}, ["big.csv", "small.csv"]),
        ({"include": ["*.csv"]}, ["small.csv"]),
    ],
)
def test_git_ignored_tables_are_read_where_the_pack_names_them(fetch, source, read):
    files = DATA | {"data/.gitignore": "big.csv\ncredentials.json\nprivate/"}
    assert list(fetch(files, type="tables", path="data", **source)) == read


def test_a_source_whose_only_data_is_git_ignored_is_read(fetch):
    assert list(fetch({".gitignore": "exports/", "exports/a.csv": "a"}, type="tables", path=".")) == ["exports/a.csv"]


def test_links_are_followed_only_to_files_inside_the_folder(fetch, pack, report):
    docs = pack.write({"docs/a.md": "inside", "private.md": "outside"}).folder / "docs"
    links = {"in.md": "a.md", "out.md": "../private.md", "excluded.md": "../private.md", "loop": "."}
    for name, target in links.items():
        (docs / name).symlink_to(target)
    assert fetch(path="docs", exclude=["excluded.md"]) == {"a.md": b"inside", "in.md": b"inside"}
    assert {file.file: file.reason for file in report.skipped} == {
        "loop": "it is a link to a folder or to nothing",
        "out.md": "it is a link that leaves the folder",
    }


def test_an_excluded_folder_is_not_even_opened(fetch, pack):
    locked = pack.write(TREE).folder / "docs/old"
    locked.chmod(0)
    try:
        assert list(fetch(path="docs", exclude=["old", "x/**"])) == ["B.TXT", "a.md"]
    finally:
        locked.chmod(0o700)


def test_a_path_reads_the_environment(fetch, pack, monkeypatch):
    monkeypatch.setenv("NOTES", str(pack.folder / "docs"))
    assert list(fetch(TREE, path="${NOTES}/old")) == ["c.md"]


@pytest.mark.parametrize(
    ("path", "message"),
    [("gone", "gone does not exist"), ("gone/*.md", "gone does not exist"), ("docs/*.mdx", "has no file to read")],
)
def test_a_source_with_nothing_to_read_fails(fetch, path, message):
    with pytest.raises(SenseError, match=f"Source 's'.*{message}"):
        fetch(TREE, path=path)
