import json

import pytest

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


def test_a_link_from_the_root_of_a_site_is_followed_where_the_site_is_a_subfolder(chunk):
    built = chunk({"site/guide/a.md": "See [the options](/reference/options).", "site/reference/options.md": "Some."})
    assert [(link["origin"], link["target"]) for link in built.links] == [(0, 1)]


def test_all_readable_text_is_kept_and_each_skipped_file_has_a_reason(chunk, monkeypatch):
    monkeypatch.setenv("SENSE_MAX_DOCUMENT_MB", "1")
    readable = {"latin.txt": b"Die S\xe4ge", "nul.txt": b"The valve\0 leaks at night"}
    unreadable = {
        "cut.pdf": b"%PDF-1.7",
        "image.txt": b"\x89PNG\r\n\x1a\n",
        "blank.md": "<!-- -->\n",
        "big.md": "a" * 2**20,
    }
    built = chunk(readable | unreadable)
    assert [passage["text"] for passage in built.passages] == ["Die Säge", "The valve leaks at night"]
    assert {file.file: file.reason for file in built.report.skipped} == {
        "cut.pdf": "it is damaged, cut short or not a PDF",
        "image.txt": "it holds binary data, not text; if it is text, set the source's 'encoding' in pack.json",
        "blank.md": "it holds no text",
        "big.md": "it is larger than 1 MB (SENSE_MAX_DOCUMENT_MB)",
    }


def test_toml_front_matter_and_nested_fields_are_metadata(convert):
    toml = '+++\nTitle = "Pump"\ndate = 2031-04-03\nversion = 1.10\nlimit = nan\n[owner]\nteam = ["north"]\n+++\nText.'
    yaml = "\n---\nTitle: Pump\ndate: 2031-04-03\nversion: 1.10\nlimit: nan\nowner:\n  team: [north]\n---\nText."
    fields = {"date": "2031-04-03", "version": "1.10", "limit": "nan", "owner": {"team": ["north"]}}
    for text in (toml, yaml):
        document = convert("a.md", text)
        assert (document.title, json.loads(document.metadata)) == ("Pump", fields)


def test_aliases_of_aliases_in_front_matter_stay_small(convert):
    levels = [f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 9)}]" for n in range(1, 12)]
    assert len(convert("a.md", "\n".join(["---", "k0: &k0 [x]", *levels, "---", "Text."])).metadata) < 2_000


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("a.md", "| part | bin |\n|---|---|\n", "| seal {0} | {0} |\n"),
        ("a.rst", "======= ===\npart    bin\n======= ===\n", "seal {0} {0}\n"),
    ],
)
def test_every_passage_of_a_long_table_has_its_header(chunk, name, header, row):
    rows = [row.format(number) for number in range(10, 40)]
    text = f"The parts that we keep in stock are these, by the bin that each is in.\n\n{header}{''.join(rows)}"
    intro, *passages = chunk({name: text}, tokens=26).passages
    assert intro["text"].endswith("is in.") and len(passages) > 3
    assert all(passage["text"].startswith(header) for passage in passages)
    assert "".join(passage["text"].removeprefix(header) + "\n" for passage in passages) == "".join(rows)
    assert passages[-1]["location"].endswith(str(text.count("\n")))


RST = """\
.. _pump:

======
 Pump
======

Prime it, as :doc:`the guide <sub/valve>` says.

Care of the ``seal``
--------------------
Grease the seal on every Monday, and look at it for cracks.

Winter
~~~~~~

.. code-block:: sh

   drain --all --before-first-frost --and-twice

Parts
-----

.. toctree::
   :maxdepth: 1

   Spares <spares>
"""


def test_restructured_text_has_its_headings_lines_and_links(chunk):
    built = chunk({"pump.rst": RST, "spares.rst": "Seals.", "sub/valve.rst": "Valves."}, tokens=30)
    assert [(passage["context"], passage["location"]) for passage in built.passages[:4]] == [
        ("Pump", "pump.rst:3-7"),
        ("Pump > Care of the seal", "pump.rst:9-11"),
        ("Pump > Care of the seal > Winter", "pump.rst:13-18"),
        ("Pump > Parts", "pump.rst:20-26"),
    ]
    assert [(link["origin"], link["target"]) for link in built.links] == [(0, 2), (0, 1)]


def test_text_under_many_link_targets_is_kept(chunk):
    assert chunk({"a.rst": ".. _a: " * 60 + "\nGrease it."}).passages[-1]["text"].endswith("Grease it.")


def test_code_is_cut_between_definitions_and_named_by_them(chunk):
    code = (
        'class Pump:\n    """Moves water from the well up to the tank."""\n\n'
        "    # Before the frost.\n    @safely\n    def drain(self):\n        self.valve.open()\n\n\n"
        "LIMITS = {'pressure': 12, 'flow': 300, 'speed': 1450}\n"
    )
    assert [(passage["context"], passage["location"]) for passage in chunk({"src/pump.py": code}).passages] == [
        ("pump.py > Pump", "src/pump.py:1-2"),
        ("pump.py > Pump > drain", "src/pump.py:4-7"),
        ("pump.py", "src/pump.py:10"),
    ]


@pytest.mark.parametrize(
    ("name", "line", "section"),
    [
        ("a.rs", "pub(crate) async fn drain<T>(pump: T) {", "drain"),
        ("a.go", "func (p *Pump) Drain(all bool) error {", "Drain"),
        ("a.ts", "export default class Pump extends Machine {", "Pump"),
        ("a.java", "public static List<Pump> drainAll(int depth) {", "drainAll"),
        ("a.c", "static char *drain(struct pump *p)", "drain"),
        ("a.sql", "CREATE TABLE IF NOT EXISTS pumps (", "pumps"),
        ("a.py", "return drain(pump)", ""),
    ],
)
def test_definitions_are_found_in_common_languages(chunk, name, line, section):
    assert chunk({name: f"{line}\n  body"}).passages[0]["section"] == section


@pytest.mark.parametrize(
    ("name", "content", "why"),
    [
        ("a.js", "a=1;" * 1_000, "minified"),
        ("a.docx", b"\xd0\xcf\x11\xe0\xa1\xb1", "damaged, cut short or not a Word document"),
        ("a.pdf", "<html>Not found</html>", "not a PDF"),
        ("a.pdf", "", "holds no text"),
    ],
    ids=["minified", "old", "html", "empty"],
)
def test_a_file_that_is_not_what_its_name_says_is_skipped_with_the_cause(reason, name, content, why):
    assert why in reason(name, content)
