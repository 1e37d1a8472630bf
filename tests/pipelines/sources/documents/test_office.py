"""saved.zip holds what `soffice --convert-to ENDING` makes of the two flat files beside it, in each format."""

import zipfile
from pathlib import Path

import pytest

from sense_pipelines.sources.decoding import UnreadableFile

SAVED = zipfile.Path(Path(__file__).with_name("samples") / "saved.zip")
LETTERS = [f"letter.{ending}" for ending in ("docx", "doc", "odt", "rtf")]
DECKS = [f"deck.{ending}" for ending in ("pptx", "ppt", "odp")]


@pytest.mark.parametrize("name", LETTERS)
def test_a_text_reads_the_same_in_every_format(read, name):
    assert [block.strip() for block in read(name, (SAVED / name).read_bytes()).text.split("\n\n")] == [
        "# Studio rules",
        "Under 10^6 cells in H₂O are safe.",
        "Pay in ~~14~~ 28 days.",
        "The fee is $90[^1]",
        "1. Firing",
        "1.1 Book first.",
        "1.2 Wear these:",
        "(a) gloves",
        "| Cone | Heat |\n|---|---|\n| 6 | 1220 |",
        "[^1] Less for members.",
    ]


@pytest.mark.parametrize("name", ["deck.pptx", "deck.odp"])
def test_each_slide_is_a_page_with_its_notes(convert, name):
    deck = convert(name, (SAVED / name).read_bytes())
    assert deck.title == "Kiln plans"
    assert deck.text.partition("[page 2]")[2].endswith("# Room\n\nIt holds 4 m^3 of pots.\n\nNotes: Mention the roof.")


def test_old_slides_give_the_same_text_without_pages(read):
    deck = read("a.ppt", (SAVED / "deck.ppt").read_bytes())
    assert deck.title == "Kiln plans"
    assert deck.text.endswith("Room\n\nIt holds 4 m^3 of pots.\n\nNotes: Mention the roof.")


@pytest.mark.parametrize("name", LETTERS[1:] + DECKS)
def test_a_file_is_known_by_its_bytes(read, name):
    data = (SAVED / name).read_bytes()
    assert read("a.docx", data).text == read(name, data).text


@pytest.mark.parametrize("name", LETTERS[:3] + DECKS)
def test_a_file_that_is_cut_short_is_refused(read, name):
    with pytest.raises(UnreadableFile, match="damaged"):
        read(name, (SAVED / name).read_bytes()[:2_000])
