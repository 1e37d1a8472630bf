"""Patterns and files that look like something else."""

import io

import docx
import openpyxl
import pytest

from sense_pipelines.progress import LoggedProgress
from sense_pipelines.sources.fetch.snapshot import take_snapshot
from sense_pipelines.sources.loading import read
from sense_runtime.errors import SenseError

STAFF = {"data/staff.csv": "name,pay/year,json\nAnn,50,x\n"}


@pytest.fixture
def load(pack, report):
    """What a reader gives for a source, once its files are chosen."""

    def load(files, **source):
        pack_file = pack.write(files, sources={"s": {"type": "tables", **source}}).load()
        snapshot = take_snapshot("s", pack_file, report, LoggedProgress(print))
        found = read(snapshot.fetched("s", pack_file.pack.sources["s"]), report)
        return [one.rows.read_all().column_names if hasattr(one, "rows") else one for one in found]

    return load


@pytest.mark.parametrize("path", ["data", "data/staff.csv"])
@pytest.mark.parametrize(
    ("pattern", "kept"),
    [("staff.pay/year", ["name", "json"]), ("*.pay/year", ["name", "json"]), ("staff.json", ["name", "pay/year"])],
)
def test_a_column_whose_name_looks_like_a_path_can_be_excluded(load, path, pattern, kept):
    assert load(STAFF, path=path, exclude=[pattern]) == [kept]


def test_or_included(load):
    assert load(STAFF, path="data/staff.csv", include=["staff.pay/year"]) == [["pay/year"]]


@pytest.mark.parametrize("path", ["data", "data/staff.csv"])
def test_a_misspelt_one_stops_the_build(load, path):
    with pytest.raises(SenseError, match=r"'staff\.pay/yaer' matches nothing.*staff\.pay/year"):
        load(STAFF, path=path, exclude=["staff.pay/yaer"])


def test_a_relation_that_is_a_url_can_be_excluded(load):
    facts = {"facts.csv": "subject,relation,object\nAnn,http://example.org/pay,50\nAnn,KNOWS,Bo\n"}
    triples = load(facts, type="triples", path="facts.csv", exclude=["http://example.org/pay"])
    assert [triple.relation for triple in triples] == ["KNOWS"]


def test_a_pattern_for_files_that_are_not_there_is_only_noted(load, report):
    files = STAFF | {"data/old/staff.csv": "a\n1\n", "data/copy.csv": "a\n1\n"}
    exclude = ["old/", "copy.csv", "gone.csv", "drafts/**", "*.json"]
    assert load(files, path="data", exclude=exclude) == [["name", "pay/year", "json"]]
    assert [note.split("'")[3] for note in report.notes if "matches no file" in note] == ["gone.csv", "drafts/**"]


def test_so_is_a_misspelt_folder_of_documents(fetch, report):
    assert list(fetch({"docs/private/a.md": "A"}, path="docs", exclude=["privat/**"])) == ["private/a.md"]
    assert report.notes == ["Source 's': the exclude pattern 'privat/**' matches no file."]


def test_office_files_with_no_ending_are_not_taken_for_archives(load):
    letter, book = docx.Document(), openpyxl.Workbook()
    letter.add_paragraph("Kilns cool overnight.")
    for row in (["kiln", "heat"], ["North", 900]):
        book.active.append(row)
    letter.save(word := io.BytesIO())
    book.save(sheet := io.BytesIO())
    assert load({"export": sheet.getvalue()}, path="export") == [["kiln", "heat"]]
    [document] = load({"download": word.getvalue()}, type="documents", path="download")
    assert document.text.strip() == "Kilns cool overnight."
