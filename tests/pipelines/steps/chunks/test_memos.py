import json

import pytest

from benchmarks.refresh.pdf import pdf
from sense_pipelines.steps.chunks import parse_cache
from sense_runtime.artifacts.documents import Documents
from sense_runtime.chunking.document import Document
from sense_runtime.models.embedding.hashing import HashEmbedder
from sense_runtime.pack.model import Chunking
from tests.passage_tables import PassageTables

FILES = {
    "a.md": "---\nshed: 4\n---\n# Pump\n\nSee [the valve](b.pdf) and [more](d.md).",
    "b.pdf": pdf(["Grease on Monday."], ["Drain it."]),
    "c.md": "---\nbad: [\n---\nText.",
    "d.md": "Zebra",
    "e.pdf": b"%PDF-",
}


def without_count(built):
    return vars(built) | {"parsed": None}


def test_only_changed_files_are_parsed_and_the_result_is_that_of_a_first_build(chunk, tmp_path):
    assert [chunk(FILES, memos=tmp_path).parsed for _ in range(2)] == [5, 0]
    changed = {"new.md": FILES["d.md"], **FILES, "b.pdf": FILES["b.pdf"].replace(b"Monday", b"Friday")}
    del changed["d.md"]
    again = chunk(changed, memos=tmp_path)
    assert again.parsed == 2
    assert without_count(again) == without_count(chunk(changed))
    assert len(again.report.remarks()) == 3
    assert chunk(FILES, memos=tmp_path).parsed == 2, "what left the source has left the memo"
    assert len(list(tmp_path.iterdir())) == 1


def test_other_settings_or_limits_parse_everything_again(chunk, tmp_path, monkeypatch):
    assert [chunk(FILES, tokens, tmp_path).parsed for tokens in (24, 30, 24)] == [5, 5, 0]
    monkeypatch.setenv("SENSE_MAX_DOCUMENT_MB", "1")
    assert chunk(FILES, memos=tmp_path).parsed == 5


def test_a_damaged_memo_is_not_believed(chunk, tmp_path):
    first = chunk(FILES, memos=tmp_path)
    [file] = tmp_path.iterdir()
    file.write_bytes(file.read_bytes().replace(b"Zebra", b"Cobra"))
    assert chunk(FILES, memos=tmp_path) == first


def test_an_interrupted_run_keeps_what_it_had_parsed(chunk, tmp_path):
    def interrupt(amount):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        chunk(FILES, memos=tmp_path, advance=interrupt)
    assert chunk(FILES, memos=tmp_path).parsed == 4


def test_files_that_several_workers_parse_give_the_same_result(chunk, monkeypatch):
    alone = chunk(FILES)
    monkeypatch.setattr(parse_cache, "_FILES_PER_WORKER", 2)
    monkeypatch.setattr(parse_cache, "usable_cores", lambda: 2)
    assert chunk(FILES) == alone


def test_a_repeated_paragraph_has_an_id_of_its_own(chunk):
    paragraph = "Grease the valve on Monday, and then drain the pump and the long pipe behind it.\n\n"
    first, *others = (passage["id"] for passage in chunk({"a.md": 3 * paragraph}).passages)
    assert others == [f"{first}-2", f"{first}-3"]


def test_records_that_only_moved_are_not_split_again_but_get_their_new_ids_and_places(
    write_pack, run_steps, monkeypatch
):
    texts = [f"Pump {number} " + "needs grease and water. " * 50 for number in range(4)]
    split, count_tokens = [], HashEmbedder.count_tokens
    monkeypatch.setattr(HashEmbedder, "count_tokens", lambda *given: split.extend(given[1]) or count_tokens(*given))

    def chunks(pack, *numbers):
        pack.write({"a.jsonl": "".join(json.dumps({"text": texts[n], "shed": n}) + "\n" for n in numbers)})
        stored = Documents(run_steps(pack, "notes", "chunks").output("chunks").folder)
        return stored.documents.to_pylist(), stored.passages.to_pylist()

    pack = write_pack(sources={"notes": {"type": "records", "path": "a.jsonl"}})
    chunks(pack, 0, 1, 2)
    split.clear()
    documents, passages = chunks(pack, 1, 3, 2, 1)
    assert {text[:6] for text in split if text.startswith("Pump ") and text[5:]} == {"Pump 3"}
    builder = PassageTables(Chunking(), lambda parts: count_tokens(None, parts))
    for line, n in enumerate((1, 3, 2, 1), 1):
        builder.add(
            "notes", Document(f"a.jsonl#{line}", texts[n], "a.jsonl", place=f"line {line}", metadata={"shed": n})
        )
    assert (documents, passages) == (builder.documents().to_pylist(), builder.passages().to_pylist())
