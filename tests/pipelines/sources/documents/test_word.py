import io
import re
import zipfile

import docx
import pytest
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

MC = 'xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'


@pytest.fixture
def word():
    return docx.Document()


def saved(document):
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def add_xml(document, xml):
    document.element.body[-1:-1] = list(parse_xml(f"<w:body {nsdecls('w')} {MC}>{xml}</w:body>"))


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def test_headings_lists_and_tables_come_in_their_order(word, convert):
    word.add_heading("Pump <X4>", 0)
    word.add_heading("Care", 1)
    word.add_paragraph("# of seals:\ttwo")
    for text, style in [("Stop", "List Number"), ("Drain", "List Number"), ("Gloves", "List Bullet")]:
        word.add_paragraph(text, style)
    table = word.add_table(3, 2)
    for place, text in {(0, 0): "Shed", (0, 1): "Part", (1, 0): "North", (1, 1): "a|b", (2, 1): "Hose\nlong"}.items():
        table.cell(*place).text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    word.styles.add_style("Kapitel", 1).base_style = word.styles["Heading 2"]
    word.add_paragraph("Winter", "Kapitel")
    document = convert("a.docx", saved(word))
    assert document.title == "Pump <X4>"
    assert document.text.split("\n\n") == [
        "# Pump \\<X4>",
        "## Care",
        "\\# of seals: two",
        "1. Stop\n2. Drain\n- Gloves",
        "| Shed | Part |\n|---|---|\n| North | a\\|b |\n| North | Hose long |",
        "### Winter",
    ]


def test_tracked_changes_controls_text_boxes_and_footnotes_read_as_word_shows_them(word, convert):
    box = f"<w:txbxContent><w:p>{run('Boxed.')}</w:p></w:txbxContent>"
    add_xml(
        word,
        f"<w:p>{run('Grease on ')}<w:del><w:r><w:delText>Monday</w:delText></w:r></w:del><w:ins>{run('Friday')}</w:ins>"
        '<w:r><w:footnoteReference w:id="2"/></w:r></w:p>'
        f"<w:sdt><w:sdtContent><w:p>{run('Controlled.')}</w:p></w:sdtContent></w:sdt>"
        f"<w:p><w:r><mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>"
        "</mc:AlternateContent></w:r></w:p>",
    )
    notes = f'<w:footnotes {nsdecls("w")}><w:footnote w:id="2"><w:p>{run("Or later.")}</w:p></w:footnote></w:footnotes>'
    part = Part(PackURI("/word/footnotes.xml"), CONTENT_TYPE.WML_FOOTNOTES, notes.encode(), word.part.package)
    word.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)
    assert convert("a.docx", saved(word)).text == "Grease on Friday[^1]\n\nControlled.\n\nBoxed.\n\n[^1] Or later."


@pytest.mark.parametrize(("stated", "title"), [("Pumps", "Pumps"), ("", "a")])
def test_the_first_of_several_chapters_is_not_the_title(word, convert, stated, title):
    word.core_properties.title = stated
    for name in ("Introduction", "Care"):
        word.add_heading(name, 1)
        word.add_paragraph("Text.")
    assert convert("a.docx", saved(word)).title == title


def repacked(data, name, content):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as new:
        for part in old.namelist():
            new.writestr(part, content if part == name else old.read(part))
    return file.getvalue()


def test_a_damaged_or_inflated_file_is_skipped_with_the_cause(word, reason, monkeypatch):
    data = saved(word)
    for damaged in (data[:5_000], repacked(data, "word/document.xml", "<w:"), repacked(data, "_rels/.rels", "<a/>")):
        assert reason("a.docx", damaged) == "it is damaged, cut short or not a Word document"
    monkeypatch.setenv("SENSE_MAX_DOCUMENT_MB", "1")
    assert "SENSE_MAX_DOCUMENT_MB" in reason("a.docx", repacked(data, "word/document.xml", " " * 11_000_000))


def test_an_equation_keeps_its_structure(word, read):
    one, two, power = (f"<m:r><m:t>{text}</m:t></m:r>" for text in ("a+1", "2", "n"))
    add_xml(
        word,
        f"<w:p><m:oMath {nsdecls('m')}><m:f><m:num>{one}</m:num><m:den>{two}</m:den></m:f><m:r><m:t>-</m:t></m:r>"
        f"<m:sSup><m:e>{two}</m:e><m:sup>{power}</m:sup></m:sSup></m:oMath></w:p>",
    )
    assert read("a.docx", saved(word)).text == "(a+1)/2-2^n"


def test_symbols_and_check_boxes_show(word, read):
    box = '<w:fldChar w:fldCharType="begin"><w:ffData><w:checkBox><w:checked/></w:checkBox></w:ffData></w:fldChar>'
    add_xml(
        word,
        f'<w:p>{run("Heat ")}<w:r><w:sym w:font="Symbol" w:char="F0B3"/></w:r>{run(" 900 ")}<w:r>{box}</w:r>'
        '<w:r><w:instrText>FORMCHECKBOX</w:instrText></w:r><w:r><w:fldChar w:fldCharType="end"/></w:r></w:p>',
    )
    assert read("a.docx", saved(word)).text == "Heat ≥ 900 ☒"


def test_strict_ooxml_reads_as_the_usual_kind(word, read):
    word.add_heading("Care", 1)
    word.add_paragraph("Grease the axle.")
    with zipfile.ZipFile(io.BytesIO(saved(word))) as usual, zipfile.ZipFile(file := io.BytesIO(), "w") as strict:
        for name in usual.namelist():
            data = re.sub(
                rb"http://schemas.openxmlformats.org/(wordprocessingml|officeDocument)/2006/",
                rb"http://purl.oclc.org/ooxml/\1/",
                usual.read(name),
            )
            strict.writestr(name, data)
    assert read("a.docx", file.getvalue()).text == read("a.docx", saved(word)).text
