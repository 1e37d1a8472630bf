import random

import pyarrow as pa
import pytest

from benchmarks.refresh.pdf import pdf
from sense_pipelines.steps import memo
from sense_pipelines.steps.index.build import update_mentions
from sense_runtime.artifacts import layout
from sense_runtime.indexing.entities import Gazetteer
from sense_runtime.indexing.mentions import mention_tables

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


@pytest.fixture
def link(chunk, tmp_path):
    """Links the passages of some files with one memo, checks the result, and gives the texts that were read."""

    def link(files):
        built = chunk(files)
        passages = pa.Table.from_pylist(built.passages, layout.PASSAGES)
        links = pa.Table.from_pylist(built.links, layout.LINKS)
        read, find = [], Gazetteer.mentioned_in
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Gazetteer, "mentioned_in", lambda self, text: read.append(text) or find(self, text))
            found = update_mentions(passages, memo.Memo(tmp_path), lambda done: None)
        assert mention_tables(passages, links, found) == mention_tables(passages, links)
        return read

    return link


def test_remembered_mentions_equal_those_found_afresh_as_names_come_and_go(link):
    chance = random.Random(0)
    words = ["north", "shed", "of", "the", "pump", "valves", "well", "7", "pump_id", "밸브", "½", ".", "[x](1.md)"]

    def text(length):
        return " ".join(word.title() if chance.random() < 0.15 else word for word in chance.choices(words, k=length))

    files = {}
    for _ in range(40):
        link(files)
        files[f"{chance.randrange(6)}.md"] = f"# {text(2)}\n\n{text(12)}\n\n## {text(2)}\n\n{text(12)}"
        files.pop(f"{chance.randrange(12)}.md", None)


def test_only_new_passages_and_those_that_spell_a_new_name_are_read_again(link):
    files = {"a.md": "the old mills grind", "b.md": "an old horse by the mill", "c.md": "we met Ada there"}
    link(files)
    assert link(files | {"d.md": "go to the Old Mill"}) == ["the old mills grind", "go to the Old Mill"]


def test_an_edit_that_changes_no_name_is_linked(link):
    files = {"a.md": "we met Ada there", "b.md": "the old mills grind"}
    link(files)
    link(files | {"b.md": "the old mills rest"})
