import json
from types import SimpleNamespace

import pytest

from sense_pipelines.sources.base import Fetched, SourceFile
from sense_pipelines.steps.chunks import build_chunks
from sense_runtime.artifacts.arrow import map_arrow
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.embedding.base import prepare_embedder
from sense_runtime.pack.embedder import EmbedderSpec
from sense_runtime.pack.model import Chunking
from sense_runtime.pack.sources import DocumentsSource

MANUAL = """\
---
product: PUMP-0731
land: NO
version: 1.10
year: 2031
tags: [water, 5]
---
# Pump

## Setting up

Bolt the pump to a level floor, and then prime it with water.

## Care

### Winter

```sh
# not a heading
drain --all --before-first-frost
```
"""


@pytest.fixture
def chunk(tmp_path_factory):
    def chunk(files, tokens=24):
        folder, report, listed = tmp_path_factory.mktemp("chunks"), LoadReport(), []
        for number, (name, content) in enumerate(files.items()):
            (folder / str(number)).write_bytes(content if isinstance(content, bytes) else content.encode())
            listed.append(SourceFile(name, "", folder / str(number)))
        source = Fetched("s", DocumentsSource(type="documents", path="."), tuple(listed))
        embedder = prepare_embedder(EmbedderSpec(provider="hash"), folder)
        build_chunks([source], Chunking(tokens=tokens), embedder, folder, report, lambda amount: None)
        written = {file.stem: map_arrow(file).to_pylist() for file in folder.glob("*.arrow")}
        return SimpleNamespace(report=report, **written)

    return chunk


def test_passages_follow_headings_and_cite_their_lines(chunk):
    passages = chunk({"pump.md": MANUAL}).passages
    assert [(passage["context"], passage["location"]) for passage in passages] == [
        ("Pump > Setting up", "pump.md:8-12"),
        ("Pump > Care > Winter", "pump.md:14-21"),
    ]
    lines = MANUAL.splitlines()
    assert [passage["text"] for passage in passages] == ["\n".join(lines[7:12]), "\n".join(lines[13:21])]


@pytest.mark.parametrize("name", ["a.md", "a.txt"])
def test_each_passage_of_a_long_document_is_on_its_cited_lines(chunk, name):
    lines = [f"Line {number} says\x0c little\u2028 more." if number % 7 else "" for number in range(1, 100)]
    passages = chunk({name: "\r\n".join(lines)}).passages
    assert len(passages) > 20
    for passage in passages:
        span = [int(number) for number in passage["location"].partition(":")[2].split("-")]
        assert passage["text"] == "\n".join(lines[span[0] - 1 : span[-1]])


@pytest.mark.parametrize(("end", "encoding"), [("\r\n", "utf-8-sig"), ("\r", "utf-8"), ("\r\r\n", "utf-16")])
def test_line_ends_and_encodings_change_nothing(chunk, end, encoding):
    assert chunk({"a.md": MANUAL.replace("\n", end).encode(encoding)}) == chunk({"a.md": MANUAL})


def test_front_matter_is_metadata_as_written(chunk):
    metadata = json.loads(chunk({"a.md": MANUAL}).documents[0]["metadata"])
    assert metadata == {"product": "PUMP-0731", "land": "NO", "version": "1.10", "year": 2031, "tags": ["water", 5]}


def test_broken_front_matter_stays_searchable_and_is_reported(chunk):
    built = chunk({"a.md": "---\ntitle: Pumps: [a\n---\nText."})
    assert "Pumps" in built.passages[0]["text"]
    assert built.report.notes == ["s:a.md: its front matter is not valid YAML, so it is read as part of the text."]


def test_the_title_comes_from_front_matter_then_the_heading_then_the_name(chunk):
    files = {"a.md": "---\ntitle: 1.10\n---\n# No\nText", "b.md": "# The *Pump*\nText", "sub/care.txt": "# No\nText"}
    assert [document["title"] for document in chunk(files).documents] == ["1.10", "The Pump", "care"]


def test_an_id_survives_edits_elsewhere(chunk):
    before = chunk({"pump.md": MANUAL}).passages
    after = chunk({"new.md": "Other.", "pump.md": MANUAL.replace("level floor,", "wall\nor floor")}).passages
    assert (after[2]["id"], after[2]["location"]) == (before[1]["id"], "pump.md:15-22")
    assert after[1]["id"] != before[0]["id"]


def test_repeated_text_gets_distinct_ids(chunk):
    text = "Check the valve, then check the seal, then check the valve once more.\n\n" * 2
    assert len({passage["id"] for passage in chunk({"a.md": text, "b.md": text}).passages}) == 4


def test_links_join_documents_and_broken_ones_are_counted(chunk):
    files = {
        "README.md": "[a](sub/my%20page.md#top) [b](sub/) [c](gone.md) [d](https://example.org/x.md) ![e](x.png)",
        "sub/my page.md": "[a](../readme.html) [self](#top) `[code](index.md)`",
        "sub/index.md": "[a][page] [outside](../../README.md)\n\n[page]: </sub/my page>",
    }
    built = chunk(files)
    assert [(link["origin"], link["target"]) for link in built.links] == [(0, 1), (0, 2), (1, 0), (2, 1)]
    assert built.report.dropped_edges[0].examples == ["s:README.md -> gone.md", "s:sub/index.md -> ../README.md"]


def test_all_readable_text_is_kept_and_each_skipped_file_has_a_reason(chunk, monkeypatch):
    monkeypatch.setenv("SENSE_MAX_DOCUMENT_MB", "1")
    readable = {"latin.txt": b"Die S\xe4ge", "nul.txt": b"The valve\0 leaks", "half.md": b"A \xed\xa0\x80 seal"}
    unreadable = {"scan.pdf": b"%PDF-1.7", "image.txt": b"\x89PNG\r\n", "blank.md": "<!-- -->\n", "big.md": "a" * 2**20}
    built = chunk(readable | unreadable)
    assert [passage["text"] for passage in built.passages] == ["Die Säge", "The valve leaks", "A \ufffd seal"]
    assert {file.file: file.reason for file in built.report.skipped} == {
        "scan.pdf": "a documents source does not read .pdf files",
        "image.txt": "it holds binary data, not text",
        "blank.md": "it holds no text",
        "big.md": "it is larger than 1 MB (SENSE_MAX_DOCUMENT_MB)",
    }
