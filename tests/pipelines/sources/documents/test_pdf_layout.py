import io

import pypdfium2
import pytest

from benchmarks.refresh.pdf import pdf
from sense_pipelines.sources.decoding import UnreadableFile
from sense_pipelines.sources.documents.pdf import reader

FONTS = {"R": "Helvetica", "B": "Helvetica-Bold", "S": "Symbol"}
PROSE = "The kiln is fired on the first Monday of each month, and it cools for two whole days after that."


def at(x, y, text, size=10, font="R"):
    return f"BT /{font} {size} Tf {x} {y} Td ({text}) Tj ET "


def row(y, *cells, font="R"):
    return "".join(at(50 + 130 * column, y, cell, font=font) for column, cell in enumerate(cells))


def drawn(*pages, field=""):
    """A PDF from each page's drawing commands, and one form field. PDFium rebuilds the missing index."""
    fonts = " ".join(f"/{key} << /Type /Font /Subtype /Type1 /BaseFont /{name} >>" for key, name in FONTS.items())
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    form, shown = ("/AcroForm << /Fields [3 0 R] >>", "/Annots [3 0 R]") if field else ("", "")
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R {form} >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        f"<< /Type /Annot /Subtype /Widget /T (answer) {field} >>",
    ]
    for content in pages:
        objects += [
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents {len(objects) + 2} 0 R {shown} "
            f"/Resources << /Font << {fonts} >> >> >>",
            f"<< /Length {len(content)} >>\nstream\n{content}\nendstream",
        ]
    body = "".join(f"{number} 0 obj\n{written}\nendobj\n" for number, written in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R >>\n%%EOF\n".encode("latin-1")


@pytest.fixture
def pages(read):
    return lambda data: [page.partition("\n\n")[2].strip() for page in read("a.pdf", data).text.split("\f")[1:]]


def test_raised_and_lowered_text_stays_apart_from_its_neighbours(pages):
    line = "BT /R 10 Tf 50 700 Td (Under 10) Tj /R 7 Tf 4 Ts (6) Tj /R 10 Tf 0 Ts ( cells in H) Tj "
    line += "/R 7 Tf -2 Ts (2) Tj /R 10 Tf 0 Ts (O are safe.) Tj ET"
    assert pages(drawn(line)) == ["Under 10^6 cells in H₂O are safe."]


def test_struck_text_is_left_out_and_underlined_text_is_not(pages):
    words = at(50, 700, "Pay in") + at(83, 700, "14") + at(98, 700, "28") + at(113, 700, "days.")
    assert pages(drawn(words + "83 703 m 94 703 l S 98 698.5 m 109 698.5 l S")) == ["Pay in 28 days."]


def test_text_that_cannot_be_seen_is_left_out(pages):
    content = at(50, 700, PROSE) + at(50, 900, "Off the page.") + "1 g " + at(50, 600, "White on white.")
    assert pages(drawn(content)) == [PROSE]


def test_the_symbol_font_gives_its_symbols(pages):
    line = "BT /R 10 Tf 50 700 Td (Dose ) Tj /S 10 Tf (\xa3) Tj /R 10 Tf ( 5 ) Tj /S 10 Tf (m) Tj /R 10 Tf (g) Tj ET"
    assert pages(drawn(line))[0].replace("µ", "μ") == "Dose ≤ 5 μg"


@pytest.mark.parametrize(
    ("field", "text"), [("/FT /Tx /V (Tove Lind)", "Potter: Tove Lind"), ("/FT /Tx /Ff 8192 /V (hunter2)", "Potter:")]
)
def test_a_forms_answer_follows_its_label_unless_it_is_a_password(pages, field, text):
    assert pages(drawn(at(50, 700, "Potter:"), field=f"{field} /Rect [90 695 250 712]")) == [text]


def test_columns_are_read_one_after_the_other_whatever_the_order_of_drawing(pages):
    left = ["The east shed holds all of the wet clay and", "it is kept cool through the summer so that"]
    left += ["nothing dries before the potters can get to", "work on it in the first weeks of the autumn."]
    right = ["Glazes are mixed in the west shed where the", "air is drawn out by a fan that runs day and"]
    right += ["night because some of the powders do harm", "to the lungs of those who breathe them in."]
    lines = enumerate(zip(left, right, strict=True))
    content = "".join(at(50, 700 - 12 * n, one) + at(310, 700 - 12 * n, other) for n, (one, other) in lines)
    assert pages(drawn(content)) == [f"{' '.join(left)}\n\n{' '.join(right)}"]


def test_running_headers_and_page_numbers_are_dropped(pages):
    bodies = [f"{word} {PROSE}" for word in ("First.", "Second.", "Third.", "Fourth.", "Fifth.")]
    contents = (
        at(50, 810, "Guild handbook") + at(50, 700, body) + at(280, 30, f"Page {number} of 5")
        for number, body in enumerate(bodies, 1)
    )
    assert pages(drawn(*contents))[1:] == bodies[1:]


def test_a_table_keeps_its_caption_units_and_header_on_the_next_page(chunk):
    top = at(50, 760, "Table 2. Clay sold", font="B") + at(50, 746, "in tonnes") + row(720, "Pit", "2030", "2031")
    first = top + "".join(row(706 - 14 * n, f"Pit {n}", f"{n + 10}.5", f"{n + 20}.5") for n in range(46))
    second = "".join(row(780 - 14 * n, f"Quarry {n}", f"{n + 70}.5", f"{n + 80}.5") for n in range(4))
    last = chunk({"a.pdf": drawn(first, second)}, tokens=200).passages[-1]
    assert last["location"] == "a.pdf, page 2"
    assert "| Pit | 2030 | 2031 |\n|---|---|---|\n| Quarry 0 | 70.5 | 80.5 |" in last["text"]
    assert all(words in last["context"] + last["text"] for words in ("Clay sold", "in tonnes"))


def test_two_header_rows_become_one(pages):
    header = (
        at(235, 720, "Tonnes sold", font="B") + "180 716 m 340 716 l S " + row(704, "Pit", "2030", "2031", font="B")
    )
    body = "".join(row(690 - 14 * n, name, f"{n}1.5", f"{n}2.5") for n, name in enumerate(["Ash", "Elm", "Oak"]))
    assert pages(drawn(header + body))[0].startswith("| Pit | Tonnes sold 2030 | Tonnes sold 2031 |\n")


def test_a_filing_number_is_not_a_title(convert):
    data = pdf([(18, "Kiln Works Annual Report"), "", PROSE], title="0000012345-31-000007")
    assert convert("a.pdf", data).title == "Kiln Works Annual Report"


def scanned(kind):
    page = pypdfium2.PdfDocument(pdf([(14, "The glaze costs 48 crowns.")]))[0]
    page.render(scale=2, crop=(0, 700, 250, 0)).to_pil().save(file := io.BytesIO(), kind)
    return file.getvalue()


@pytest.mark.parametrize("kind", ["pdf", "png"])
def test_a_scan_is_read_by_ocr_with_a_note(read, kind):
    document = read(f"a.{kind}", scanned(kind))
    assert "The glaze costs 48 crowns." in document.text
    assert "OCR read" in document.notes[0]


@pytest.mark.parametrize("kind", ["pdf", "png"])
def test_without_ocr_a_scan_is_refused_with_the_extra_to_install(read, monkeypatch, kind):
    monkeypatch.setattr(reader, "has_ocr", lambda: False)
    with pytest.raises(UnreadableFile, match=r"sense-packs\[ocr\]"):
        read(f"a.{kind}", scanned(kind))
