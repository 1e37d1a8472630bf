import io
import json
import zipfile
from email.message import EmailMessage

import pytest

from sense_pipelines.sources.decoding import UnreadableFile


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>Pay in <del>14</del><ins>28</ins> days.</p>", "Pay in ~~14~~ 28 days."),
        ("<style>.old {text-decoration: line-through}</style><p>In <b class=old>14</b> days.</p>", "In ~~14~~ days."),
        ("<style>.draft {display: none}</style><p>Open.<span class=draft> Shut.</span></p>", "Open."),
        ("<p>Under 10<sup>6</sup> in H<sub>2</sub>O.</p>", "Under 10^6 in H₂O."),
        ("<p><math><mfrac><mn>3</mn><mrow><mi>x</mi><mo>+</mo><mn>1</mn></mrow></mfrac></math></p>", "3/(x+1)"),
        ("<ol type=a start=2><li>Dry<li>Fire</ol>", "b. Dry\n\nc. Fire"),
        ("<p>Potter: <input value=Tove> <input type=checkbox checked> paid</p>", "Potter: Tove ☒ paid"),
        (
            "<table><tr><th rowspan=2>Pit<th colspan=2>Sold<tr><th>May<th>June<tr><td>Ash<td>1<td>2</table>",
            "| Pit | Sold May | Sold June |\n|---|---|---|\n| Ash | 1 | 2 |",
        ),
    ],
)
def test_a_page_reads_as_a_browser_shows_it(read, html, text):
    assert read("a.html", html).text == text


def test_confluences_macros_give_their_code_and_links(read):
    page = read(
        "a.xhtml",
        '<p>See <ac:link><ri:page ri:content-title="Kiln safety"/></ac:link>.</p>'
        '<ac:structured-macro ac:name="code"><ac:parameter ac:name="language">sh</ac:parameter>'
        "<ac:plain-text-body><![CDATA[fire --cone 6 <kiln]]></ac:plain-text-body></ac:structured-macro>",
    )
    assert page.text == "See Kiln safety.\n\n```\nfire --cone 6 <kiln\n```"
    assert page.links == ("wiki:Kiln%20safety",)


def test_wiki_links_name_a_note_wherever_it_is(chunk):
    notes = {
        "a/Glazing.md": "See [[Kiln safety#Gloves|the rules]] and ![[tools]], but not `[[Clay]]`.",
        **dict.fromkeys(("b/Kiln safety.md", "Tools.md", "Clay.md"), "Text."),
    }
    assert len(chunk(notes).links) == 2


def test_a_message_gives_its_headers_its_richest_text_and_its_attachments(read):
    message = EmailMessage()
    message["Subject"], message["From"], message["To"] = "Säge order", "tove@example.org", "shop@example.org"
    message["Date"] = "Tue, 04 Mar 2031 09:30:00 +0100"
    message.set_content("Send 14 28 blades.")
    message.add_alternative("<p>Send <s>14</s> 28 blades.</p>", subtype="html")
    message.add_attachment("Deliver to the east shed.", filename="terms.txt")
    message.add_attachment(b"\0\1", "application", "octet-stream", filename="saw.bin")
    mail = read("a.eml", bytes(message))
    assert (mail.title, mail.metadata["date"], mail.metadata["from"]) == (
        "Säge order",
        "2031-03-04",
        "tove@example.org",
    )
    assert "Send ~~14~~ 28 blades.\n\n## Attachment: terms.txt\n\nDeliver to the east shed." in mail.text
    assert mail.notes == ["its attachment 'saw.bin' was not read: it is not a document"]


def test_a_notebook_gives_its_prose_code_and_outputs_but_no_pictures(read):
    outputs = [{"text": ["\x1b[31m1240\x1b[0m\n"]}, {"data": {"image/png": "iVBOR", "text/plain": "<Figure 640x480>"}}]
    cells = [
        {"cell_type": "markdown", "source": ["# Firing\n", "The peak."]},
        {"cell_type": "code", "source": "# not a heading\nmax(heat)", "outputs": outputs},
    ]
    text = read("a.ipynb", json.dumps({"cells": cells})).text
    assert text == "# Firing\nThe peak.\n\n```\n# not a heading\nmax(heat)\n```\n\n```\n1240\n```"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.vtt",
            "WEBVTT\n\nNOTE draft\n\n00:01.000 --> 00:03.000\n<v Tove>The kiln\n\n00:03.000 --> 00:04.000\n"
            "<v Tove>is <i>hot</i>.\n\n01:05.000 --> 01:06.000\n<v Arne>Good.\n",
        ),
        (
            "a.srt",
            "1\r\n00:00:01,000 --> 00:00:03,000\r\nTove: The kiln\r\n\r\n2\r\n00:00:03,000 --> 00:00:04,000\r\n"
            "Tove: is hot.\r\n\r\n3\r\n00:01:05,000 --> 00:01:06,000\r\nArne: Good.\r\n",
        ),
    ],
    ids=["vtt", "srt"],
)
def test_captions_become_each_speakers_turns(read, name, content):
    assert read(name, content).text == "[00:00:01] Tove: The kiln is hot.\n\n[00:01:05] Arne: Good."


def test_asciidoc_follows_its_attributes_and_conditions_and_keeps_its_lines(read):
    source = (
        "= Kilns\n:heat: 1240\n:sectnums:\n\n== Firing\n\n// A draft.\nFire to {heat} degrees.\nifdef::pro[]\n"
        "Skip the check.\nendif::[]\n\n|===\n|Cone |Heat\n\n|6 |1220\n|===\n\nThe end."
    )
    lines = read("a.adoc", source).text.split("\n")
    assert (lines[4], lines[7], lines[18]) == ("## 1. Firing", "Fire to 1240 degrees.", "The end.")
    assert "| 6 | 1220 |" in lines
    assert not any("draft" in line or "Skip" in line for line in lines)


def test_a_book_is_read_in_the_order_of_its_spine(read):
    package = (
        '<package xmlns="http://www.idpf.org/2007/opf"><metadata><title xmlns="http://purl.org/dc/elements/1.1/">'
        'Clay</title></metadata><manifest><item id="a" href="a.xhtml" media-type="application/xhtml+xml"/>'
        '<item id="b" href="b%201.xhtml" media-type="application/xhtml+xml"/></manifest>'
        '<spine><itemref idref="b"/><itemref idref="a"/></spine></package>'
    )
    with zipfile.ZipFile(file := io.BytesIO(), "w") as book:
        book.writestr("mimetype", "application/epub+zip")
        book.writestr(
            "META-INF/container.xml",
            '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container"><rootfiles>'
            '<rootfile full-path="text/book.opf"/></rootfiles></container>',
        )
        book.writestr("text/book.opf", package)
        book.writestr("text/a.xhtml", "<html><body><p>Then fire it.</p></body></html>")
        book.writestr("text/b 1.xhtml", "<html><body><p>First dry it.</p></body></html>")
    document = read("a.epub", file.getvalue())
    assert document.title == "Clay"
    assert document.text.endswith("First dry it.\n\nThen fire it.")


@pytest.mark.parametrize("ending", ["eml", "ipynb", "vtt", "epub", "pptx", "ppt", "odt", "odp"])
def test_a_file_that_is_not_of_its_format_is_refused(read, ending):
    with pytest.raises(UnreadableFile):
        read(f"a.{ending}", "Nothing of the kind")
