"""Listing documents, outlining one, and reading a section."""

import json

import pytest

from benchmarks.refresh.pdf import pdf
from sense_runtime import SenseError

GUIDE = """---
owner: ana
# not a heading
---
# Guide

## 1 Setup

Unpack it.

### Linux

Use the tarball.

```sh
# nor is this
```

### Windows

Use the installer.

## 2 Removal

### Linux

{removal}

## 2.1 C

Plain.

## 2.1 C++

With classes.
""".replace("{removal}", "Delete the folder. " * 60 + "Sweep up.")
CODE = "# A comment\nimport os\n\n\nclass Pump:\n    size = 1\n\n    def prime(self):\n        return 1\n\n\nprint(2)\n"
RST = "Valves\n======\n\nAll kinds.\n\nGate\n~~~~\n\nIt slides.\n"
REPORT = pdf(
    [(18, "Sales"), "They rose in the spring and again in the autumn."],
    [(18, "Costs"), "Steel was dearer than in any earlier year."],
    [(18, "Outlook"), "We expect to open a second workshop."],
)


@pytest.fixture(scope="module")
def shelf(make_pack):
    files = {
        "d/guide.md": GUIDE,
        "d/pump.py": CODE,
        "d/valves.rst": RST,
        "d/report.pdf": REPORT,
        "d/plain.txt": "No headings here.",
        "d/glossary.md": "# Glossary\n\n" + "".join(f"## Term {n}\n\nIt means {n}.\n\n" for n in range(80)),
        "r.jsonl": "\n".join(json.dumps({"id": f"t{n}", "title": f"Ticket {n}", "text": "Leak."}) for n in range(50)),
    }
    sources = {"d": {"type": "documents", "path": "d"}, "r": {"type": "records", "path": "r.jsonl"}}
    return make_pack(files, sources=sources)


def outline(engine, name, **arguments):
    sections = engine.call("describe", {"document": name, **arguments}).data["sections"]
    return [(section["heading"], section["location"]) for section in sections]


def read(engine, name, section, **arguments):
    return engine.call("read", {"id": name, "section": section, **arguments}).data


def pages_of(engine, key, **arguments):
    pages = [engine.call("describe", arguments)]
    while offset := pages[-1].data["next_offset"]:
        assert f"offset={offset}" in pages[-1].text
        pages.append(engine.call("describe", arguments | {"offset": offset}))
    assert len(pages) > 2
    return [item for page in pages for item in page.data[key]]


def test_the_pages_of_a_list_hold_each_document_once(shelf):
    listed = pages_of(shelf, "documents", documents="*", budget=100)
    assert len({row["id"] for row in listed}) == len(listed) == 56
    assert {"source": "d", "id": "plain.txt", "title": "plain", "tokens": 5} in listed


@pytest.mark.parametrize(
    ("arguments", "ids"),
    [
        ({"documents": "49 TICKET"}, ["t49"]),
        ({"documents": "*.py"}, ["pump.py"]),
        ({"documents": "gui", "source": "d"}, ["guide.md"]),
        ({"documents": "gui", "source": "r"}, []),
    ],
)
def test_a_list_is_narrowed_by_words_and_source(shelf, arguments, ids):
    assert [row["id"] for row in shelf.call("describe", arguments).data["documents"]] == ids


def test_an_outline_has_each_heading_however_short_its_section(shelf):
    assert outline(shelf, "guide.md") == [
        ("Guide", "lines 5-35"),
        ("1 Setup", "lines 7-21"),
        ("Linux", "lines 11-17"),
        ("Windows", "lines 19-21"),
        ("2 Removal", "lines 23-27"),
        ("Linux", "lines 25-27"),
        ("2.1 C", "lines 29-31"),
        ("2.1 C++", "lines 33-35"),
    ]
    assert outline(shelf, "pump.py") == [("Pump", "lines 5-9"), ("prime", "lines 8-9")]
    assert outline(shelf, "valves.rst") == [("Valves", "lines 1-9"), ("Gate", "lines 6-9")]
    assert outline(shelf, "report.pdf") == [("Sales", "page 1"), ("Costs", "page 2"), ("Outlook", "page 3")]
    assert "has no headings" in shelf.call("describe", {"document": "plain.txt"}).text


def test_a_tight_outline_folds_its_deepest_level_which_a_section_opens(shelf):
    tight = shelf.call("describe", {"document": "guide.md", "budget": 85})
    assert [section.get("subsections") for section in tight.data["sections"]] == [None, 2, 1, None, None]
    assert tight.data["truncated"] and tight.data["notes"][0].startswith("3 subsections left out")
    assert [name for name, _ in outline(shelf, "guide.md", section="#2", budget=85)] == ["1 Setup", "Linux", "Windows"]


def test_a_long_flat_outline_comes_in_pages(shelf):
    sections = pages_of(shelf, "sections", document="glossary.md", budget=200)
    assert [section["heading"] for section in sections] == ["Glossary", *(f"Term {n}" for n in range(80))]


@pytest.mark.parametrize(
    "section", ["Windows", "windows", "#4", "#4 Windows", "Setup > Windows", "Guide > 1 Setup > Windows"]
)
def test_a_section_is_read_by_heading_number_or_path(shelf, section):
    part = read(shelf, "guide.md", section)
    assert (part["text"], part["location"]) == ("### Windows\n\nUse the installer.", "guide.md:19-21")


def test_the_closest_heading_wins(shelf):
    assert read(shelf, "guide.md", "2.1 C")["text"].endswith("Plain.")
    assert read(shelf, "guide.md", "2.1 C++")["text"].endswith("With classes.")
    assert read(shelf, "glossary.md", "term 7")["text"].endswith("It means 7.")
    assert read(shelf, "report.pdf", "Costs")["location"] == "report.pdf, page 2"


def test_a_hit_says_which_of_two_like_headings_is_meant(shelf):
    [hit] = shelf.search("sweep", k=1, mode="keyword").data["hits"]
    assert read(shelf, hit["id"], "Linux")["location"] == "guide.md:25-27"


def test_the_parts_of_a_long_section_join_up_and_stop_at_its_end(shelf):
    parts = [read(shelf, "guide.md", "Removal", budget=100)]
    while offset := parts[-1]["next_offset"]:
        parts.append(read(shelf, "guide.md", "Removal", budget=100, offset=offset))
    assert len(parts) > 2
    assert "".join(part["text"] for part in parts) == GUIDE[GUIDE.index("## 2 Removal") : GUIDE.index("\n\n## 2.1 C")]


def test_an_ingested_item_is_listed_and_outlined(blank):
    blank.navigate().ingest([{"id": "memo", "text": "# Kiln\n\nIt cools.\n\n## Door\n\nKeep it shut."}])
    assert [row["id"] for row in blank.call("describe", {"documents": "*"}).data["documents"]] == ["memo"]
    assert read(blank, "memo", "Door")["text"] == "## Door\n\nKeep it shut."


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("read", {"id": "guide.md", "section": "Linux"}, "#3 1 Setup > Linux .* #6 2 Removal > Linux"),
        ("read", {"id": "guide.md", "section": "Widnows"}, "Did you mean 'Windows'"),
        ("read", {"id": "guide.md", "section": "#9"}, "no section '#9'"),
        ("read", {"id": "plain.txt", "section": "Any"}, "has no headings"),
        ("read", {"id": "guide.md", "section": "#1", "range": [1, 2]}, "only one of"),
        ("describe", {"document": "gide.md"}, "Did you mean 'guide.md'"),
        ("describe", {"section": "Linux"}, "give the document"),
        ("describe", {"documents": "*", "offset": 56}, "less than the 56 documents"),
        ("describe", {"documents": "*", "source": "rr"}, "no source 'rr'"),
    ],
)
def test_a_mistake_says_what_would_work(shelf, tool, arguments, message):
    with pytest.raises(SenseError, match=message):
        shelf.call(tool, arguments)
