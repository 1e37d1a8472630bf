import io
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sense_runtime.chunking.document import Document
from sense_runtime.errors import SenseError


def test_fields_play_their_parts_and_the_rest_is_metadata(read_files):
    content = '\n{"key": 7, "subject": "Valve", "body": "It \\ud800 leaks.", "importance": 1, "tags": ["a"], "n": NaN}'
    found = read_files("records", {"n.jsonl": content}, fields={"id": "key", "title": "subject", "text": "body"})
    assert found == [
        Document("7", "It \ufffd leaks.", "n.jsonl", "Valve", "line 2", importance=1, metadata={"tags": ["a"]})
    ]


def test_csv_metadata_is_typed_but_ids_and_text_are_not(read_files):
    content = 'ID,Text,year,day,zip\n1.50,"two\nlines",2031,25/04/2031,01234\n2,42,,,\n'
    first, second = read_files("records", {"n.csv": content})
    assert (first.id, first.metadata) == ("1.50", {"year": 2031, "day": "2031-04-25", "zip": "01234"})
    assert (second.text, second.place, second.metadata) == ("42", "line 4", {})


def test_a_time_that_falls_after_the_year_9999_in_utc_is_no_crash(read_files):
    files = {"n.csv": "text,until\na,9999-12-31T23:59:59-12:00\nb,2031-03-04T10:00:00+00:00\n"}
    far, near = (record.metadata["until"] for record in read_files("records", files))
    assert "10000-01-01" in far and near.startswith("2031-03-04")
    declared = {"n": {"dateFormat": "%Y-%m-%dT%H:%M:%S%z", "types": {"until": "TIMESTAMPTZ"}}}
    assert [row["text"] for row in read_files("tables", files, tables=declared)["n"]] == ["a", "b"]


def test_a_record_without_an_id_is_known_by_its_position(read_files):
    pq.write_table(pa.table({"text": ["a", "b"], "day": [None, date(2031, 4, 3)]}), file := io.BytesIO())
    last = read_files("records", {"n.parquet": file.getvalue()})[-1]
    assert (last.id, last.place, last.metadata) == ("n.parquet#2", "record 2", {"day": "2031-04-03"})


def test_empty_records_are_reported(read_files, report):
    found = read_files("records", {"n.json": '[{"text": "a"}, {"text": " "}, {"title": "b"}]'})
    assert [document.text for document in found] == ["a", "b"]
    assert report.notes == ["shop:n.json: left out 1 record with no text (record 2)."]


@pytest.mark.parametrize("patterns", [{"exclude": ["E*"]}, {"include": ["city"]}])
@pytest.mark.parametrize(
    "files", [{"n.csv": "text,email,city\na,b,c\n"}, {"n.json": '{"text": "a", "email": "b", "city": "c"}'}]
)
def test_patterns_select_fields(read_files, files, patterns):
    assert [(one.text, one.metadata) for one in read_files("records", files, **patterns)] == [("a", {"city": "c"})]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("id,text\nx,a\nx,b\n", {}, "n.csv, line 2 and n.csv, line 3 both have the id 'x'"),
        ("id,texts\nx,a\n", {}, "no record has the text field 'text'.*Did you mean 'texts'"),
        ("key,text\nx,a\n", {"fields": {"id": "keys"}}, "no record has the id field 'keys'"),
        ("text,importance\na,3\n", {}, "line 2: the importance '3' is not a number from 0 to 1"),
        ("text,email\na,b\n", {"exclude": ["emial"]}, "'emial' matches nothing"),
    ],
)
def test_mistakes_are_named(read_files, content, options, message):
    with pytest.raises(SenseError, match=message):
        read_files("records", {"n.csv": content}, **options)


def test_a_path_makes_a_record_of_each_nested_object(read_files):
    content = '[{"id": 4, "title": "Kiln", "parts": [{"body": "Load it.", "page": 1}, {"body": "Fire it."}]}]'
    first, second = read_files("records", {"n.json": content}, fields={"text": "parts.body"})
    assert (first.id, first.title, first.text) == ("n.json#1", "Kiln", "Load it.")
    assert (first.metadata, second.place) == ({"parent_id": 4, "page": 1}, "record 1, item 2")
