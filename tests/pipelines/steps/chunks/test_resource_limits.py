import json

import pytest

from benchmarks.costly.files import COSTLY, word_file


def test_a_word_file_that_unpacks_to_hundreds_of_times_its_size_is_skipped_beside_good_ones(chunk):
    built = chunk({"a.docx": word_file("<w:p/>" * 4_000_000), "b.md": "Prime the pump."})
    assert [document["id"] for document in built.documents] == ["b.md"]
    assert built.report.remarks() == ["Skipped s:a.docx: it unpacks to 25 MB, which is over 300 times its size."]


def test_a_file_that_overruns_is_skipped_and_tried_again_by_the_next_build(write_pack, monkeypatch):
    pack = write_pack(
        {
            "docs/a.docx": word_file("<w:p/>" * 700_000 + "<w:p><w:r><w:t>Drain it.</w:t></w:r></w:p>"),
            "docs/b.md": "Hi.",
        },
        sources={"s": {"type": "documents", "path": "docs"}},
    )
    with monkeypatch.context() as patch:
        patch.setenv("SENSE_MAX_READ_MEMORY_MB", "50")  # Half of it goes on the models that chardet loads.
        patch.setattr("sense_pipelines.sources.isolation.process._idle", [])
        first = pack.build().manifest
    assert [(file.file, "more memory" in file.reason) for file in first.report.skipped] == [("a.docx", True)]
    second = pack.build().manifest
    assert (first.counts.documents, second.counts.documents, second.report.skipped) == (1, 2, [])
    assert first.id != second.id


@pytest.mark.parametrize("name", ["spans.html", "ragged.html", "aliases.md"])
def test_what_is_stored_is_no_larger_than_the_content(convert, name):
    document = convert(name, content := COSTLY[name]())
    assert 0 < len(document.text) + len(document.metadata) < 2 * len(content)


def test_spans_on_spans_are_not_repeated_without_end(convert):
    text = convert("a.html", "<table>" + ("<tr>" + "<td colspan=100 rowspan=100>x" * 10) * 100).text
    assert text.count("x") == 1_000


def test_aliases_in_front_matter_are_read_unless_they_multiply_it(chunk):
    def built(uses):
        words = ",".join(f"w{number}" for number in range(1_000))
        return chunk({"a.md": f"---\ntitle: Pump\na: &a [{words}]\nb: [{'*a,' * uses}]\n---\nText."})

    assert len(json.loads(built(2).documents[0]["metadata"])["b"][1]) == 1_000
    many = built(1_000)
    assert (many.documents[0]["title"], many.documents[0]["metadata"]) == ("Pump", "{}")
    assert "s:a.md: aliases make its front matter over 20 times as long" in many.report.notes[0]


@pytest.mark.parametrize("number", ["9" * 5_000, "0x" + "f" * 5_000])
def test_front_matter_with_an_endless_number_is_read_as_text(chunk, number):
    built = chunk({"a.md": f"+++\na = {number}\n+++\nPrime the pump."})
    assert "s:a.md: its front matter is not valid TOML" in built.report.notes[0]
    assert "Prime the pump." in built.passages[-1]["text"]


def test_a_huge_heading_is_not_copied_into_every_passage(chunk):
    passages = chunk({"a.md": f"# {'pump ' * 2_000}\n\n## {'seal ' * 2_000}\n\nPrime it."}).passages
    assert max(len(passage["title"]) + len(passage["section"]) for passage in passages) <= 2_000
