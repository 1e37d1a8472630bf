import io

import pypdfium2
import pytest
from PIL import Image

from benchmarks.refresh.pdf import pdf
from sense_runtime import SenseError, open_pack

STOCK = [["Part", "Bin", "Price"], ["Seal ring", "A4", "1.50"], ["Hose", "", "7.25"], ["", "C2", "0.10"]]
MANUAL = pdf(
    [(20, "Pump manual"), "Prime the pump with water.", "", (14, "Care"), "Grease the axle."],
    ["Drain the casing in winter."],
    [],
    [(14, "Parts"), *STOCK, "", "Order by Friday."],
)


def scan():
    file = io.BytesIO()
    Image.new("L", (60, 80), 200).save(file, "PDF")
    return file.getvalue()


def saved(document):
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def body(document):
    return document.text.removeprefix("\f[page 1]\n\n")


def test_a_passage_stays_on_one_page_and_cites_it(chunk):
    passages = chunk({"a.pdf": MANUAL}, tokens=200).passages
    assert [(passage["location"], passage["context"]) for passage in passages] == [
        ("a.pdf, page 1", "Pump manual"),
        ("a.pdf, page 2", "Pump manual > Care"),
        ("a.pdf, page 4", "Pump manual > Parts"),
    ]
    assert passages[1]["text"] == "Drain the casing in winter."


def test_a_table_keeps_its_columns_where_cells_are_empty(convert):
    assert body(
        convert("a.pdf", pdf(["These parts are all in stock at the north shed, in the bins named:", *STOCK]))
    ) == (
        "These parts are all in stock at the north shed, in the bins named:\n\n"
        "| Part | Bin | Price |\n|---|---|---|\n| Seal ring | A4 | 1.50 |\n| Hose |  | 7.25 |\n|  | C2 | 0.10 |"
    )


def test_cells_that_nearly_touch_part_where_the_other_rows_do(convert):
    rows = [["Part", "Bin", "Price"], ["Seal ring for the first axle", "A4", "1.50"], ["Hose", "B1", "7.25"]]
    assert "| Seal ring for the first axle | A4 | 1.50 |" in convert("a.pdf", pdf(rows)).text


def test_wrapped_lines_and_split_words_are_joined(convert):
    lines = ["Die Säge needs its main-", "tenance, as does PUMP-", "0731 in the north of the", "yard.", "# of saws: 2"]
    assert body(convert("a.pdf", pdf(lines))) == (
        "Die Säge needs its maintenance, as does PUMP-0731 in the north of the yard.\n\\# of saws: 2"
    )


def test_a_turned_page_reads_the_same(convert):
    document = pypdfium2.PdfDocument(pdf(STOCK))
    page = document[0]
    for part in page.get_objects():
        part.transform(pypdfium2.PdfMatrix().rotate(90).translate(0, 600))
    page.gen_content()
    page.set_mediabox(0, 0, 842, 595)
    page.set_rotation(270)
    assert convert("a.pdf", saved(document)).text == convert("a.pdf", pdf(STOCK)).text


@pytest.mark.parametrize(("stated", "title"), [("Pumps", "Pumps"), ("untitled", "a"), ("Microsoft Word - x.doc", "a")])
def test_without_a_top_heading_the_title_is_the_stated_one_or_the_name(convert, stated, title):
    assert convert("a.pdf", pdf(["Text."], title=stated)).title == title


def test_a_download_with_no_ending_is_known_by_its_bytes(chunk):
    assert chunk({"2031.01234": MANUAL}).passages[-1]["location"] == "2031.01234, page 4"


def test_scanned_pages_among_others_are_reported(chunk):
    document = pypdfium2.PdfDocument(MANUAL)
    document.import_pages(pypdfium2.PdfDocument(scan()), index=1)
    built = chunk({"a.pdf": saved(document)}, tokens=200)
    assert built.report.remarks() == ["s:a.pdf: no text could be read on page 2."]
    assert built.passages[1]["location"] == "a.pdf, page 3"


def test_a_password_is_named_as_the_cause(reason):
    lock = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'ab' * 32}> /U <{'cd' * 32}> >> /Root".encode()
    assert "needs a password" in reason("a.pdf", MANUAL.replace(b"/Root", lock))


@pytest.fixture(scope="module")
def folder(write_pack):
    files = {
        "manual.pdf": MANUAL,
        "good.md": "---\nshed: north\n---\nThe boiler hums.",
        "latin.txt": b"Die S\xe4ge",
        "nul.txt": b"The valve\0 leaks at night",
        "wide.md": "A gasket".encode("utf-16"),
        "scan.pdf": scan(),
        "cut.pdf": MANUAL[: len(MANUAL) // 2],
        "photo.png": b"\x89PNG",
        ".env": "SECRET=hunter2",
        ".git/notes.md": "hunter2",
        ".gitignore": "ignored.md",
        "ignored.md": "hunter2",
        "node_modules/a/README.md": "hunter2",
    }
    pack = write_pack({f"docs/{name}": content for name, content in files.items()} | {"outside.md": "hunter2"})
    (pack.folder / "docs/link.md").symlink_to("../outside.md")
    report = pack.write(sources={"docs": {"type": "documents", "path": "docs"}}).build().manifest.report
    with open_pack(pack.folder) as engine:
        yield engine, report


def found(engine, query, **arguments):
    return engine.call("vector_search", {"query": query, "mode": "keyword", **arguments}).data["hits"]


def test_of_a_mixed_folder_all_readable_text_is_searchable_and_the_rest_is_listed(folder):
    engine, report = folder
    words = {"boiler": "good.md:4", "Säge": "latin.txt:1", "leaks": "nul.txt:1", "gasket": "wide.md:1"}
    for word, location in (words | {"casing": "manual.pdf, page 2"}).items():
        assert [hit["location"] for hit in found(engine, word)] == [location]
    assert found(engine, "hunter2") == []
    assert [hit["document"] for hit in found(engine, "boiler casing", filter={"shed": "north"})] == ["good.md"]
    assert {file.file: file.reason for file in report.skipped} == {
        ".env": "it is hidden",
        "cut.pdf": "it is damaged, cut short or not a PDF",
        "ignored.md": "git ignores it",
        "link.md": "it is a link that leaves the folder",
        "node_modules/": "it holds installed packages",
        "photo.png": "it is damaged, too large or not a picture",
        "scan.pdf": "it holds no text",
    }


@pytest.mark.parametrize(
    "arguments", [{"id": "manual.pdf", "range": [2, 2]}, {"id": "manual.pdf, page 2"}, {"id": "docs:manual.pdf:2"}]
)
def test_read_takes_pages(folder, arguments):
    result = folder[0].call("read", arguments)
    assert result.text == "Pump manual (manual.pdf, page 2, of 4 pages)\n[page 2]\n\nDrain the casing in winter."
    assert result.data["location"] == "manual.pdf, page 2"


def test_read_marks_the_pages_around_a_hit_and_goes_on_exactly(folder):
    engine = folder[0]
    whole = engine.call("read", {"id": found(engine, "casing")[0]["id"]}).data
    assert whole["location"] == "manual.pdf, pages 1-4"
    assert "axle.\n\n[page 2]\n\nDrain" in whole["text"]
    parts = [engine.call("read", {"id": "manual.pdf", "budget": 35}).data]
    while offset := parts[-1]["next_offset"]:
        parts.append(engine.call("read", {"id": "manual.pdf", "budget": 35, "offset": offset}).data)
    assert len(parts) > 2 and "".join(part["text"] for part in parts) == whole["text"]
    with pytest.raises(SenseError, match="last page, in order, from 1 to 4"):
        engine.call("read", {"id": "manual.pdf", "range": [5, 5]})
