import random
from pathlib import Path

import pytest

from sense_pipelines.sources.decoding import UnreadableFile, decode, read_lines

WESTERN = "Säge;7,25 €\r\nÖl und Größe\rend\n"
RUSSIAN = "Клапан на складе заменили вчера вечером, и теперь насос работает без перебоев.\n"
JAPANESE = "倉庫でバルブを交換しました。\nポンプは正常に動いています。\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((WESTERN, name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")),
        *((RUSSIAN, name) for name in ("cp1251", "koi8_r", "utf-16-le")),
        *((JAPANESE, name) for name in ("cp932", "utf-16-be")),
        ("café", "latin-1"),
        ("", "utf-8"),
        pytest.param("plain\n" * 50_000 + "Säge\n", "cp1252", id="late accent"),
    ],
)
def test_text_is_read_as_it_was_saved(text: str, encoding: str, tmp_path: Path) -> None:
    (tmp_path / "file").write_bytes(text.encode(encoding))
    assert decode(text.encode(encoding)) == text
    assert "".join(read_lines(tmp_path / "file")) == text


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (b"valve\0 seat", "valve seat"),
        (b"valve seat\n" + b"\0" * 500, "valve seat\n"),
        (b"valve \xed\xa0\x80 seat", "valve \ufffd seat"),
        (b"valve\xff seat", "valve\ufffd seat"),
        ("Öl, Säge, ".encode() + b"caf\xe9 au lait", "Öl, Säge, café au lait"),
    ],
)
def test_damaged_text_keeps_what_is_readable(data: bytes, text: str) -> None:
    assert decode(data) == text


@pytest.mark.parametrize("data", [random.Random(0).randbytes(2_000), b"%PDF-1.7\n", bytes(100), bytes(range(256))])
def test_binary_data_is_refused(data: bytes) -> None:
    with pytest.raises(UnreadableFile):
        decode(data)
