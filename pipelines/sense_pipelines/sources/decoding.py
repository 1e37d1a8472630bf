"""Decodes a file's bytes as text, in the source's `encoding` or else in the one that chardet detects."""

import codecs
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from io import SEEK_CUR, BytesIO, TextIOWrapper
from pathlib import Path
from typing import BinaryIO

from sense_runtime.errors import SenseError

# Each further candidate makes chardet misread more Windows-1252 files that have only a few accents.
_CANDIDATES = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1255", "cp1256", "cp874", "iso8859-2", "koi8-r"),
    *("big5", "cp932", "cp949", "euc_jp", "gb18030"),
)
_BLOCK_BYTES = 4_096
_SAMPLE_BYTES = 1 << 20
ENCODING_ADVICE = "set the source's 'encoding' in pack.json"


class UnreadableFile(SenseError):
    """A file whose content cannot be read. The message is the reason, and the caller adds the file's name."""


def read_lines(
    path: Path | bytes,
    encoding: str | None = None,
    note: Callable[[str], None] = lambda message: None,
    candidates: Collection[str] | None = _CANDIDATES,
) -> Iterator[str]:
    """Streams the lines with their ends, without a byte order mark or NULs. `note` is told of a guessed encoding."""
    encoding = encoding or detect_encoding(path, note, candidates)
    with _valid(encoding), TextIOWrapper(_open(path), encoding, newline="") as text:
        if first := text.readline():
            yield first.removeprefix("\ufeff").replace("\0", "")
        for line in text:
            yield line.replace("\0", "")


def read_utf8(path: Path, encoding: str, size: int) -> Iterator[bytes]:
    """Streams the text as valid UTF-8 without a byte order mark, in chunks of about this size."""
    with _valid(encoding), path.open("rb") as file:
        if (start := utf8_start(path, encoding)) is None:
            with TextIOWrapper(file, encoding, newline="") as text:
                yield from filter(None, [text.read(1).removeprefix("\ufeff").encode()])
                yield from map(str.encode, iter(partial(text.read, size), ""))
            return
        file.seek(start)
        decoder = codecs.getincrementaldecoder("utf-8")()
        while chunk := file.read(size):
            if decoder.getstate()[0] or not chunk.isascii():
                decoder.decode(chunk)
            yield chunk
        decoder.decode(b"", final=True)


def utf8_start(path: Path, encoding: str) -> int | None:
    """Where in the file the bytes of `read_utf8` begin, if it has them as they are."""
    if codecs.lookup(encoding).name not in ("utf-8", "utf-8-sig"):
        return None
    with path.open("rb") as file:
        return len(codecs.BOM_UTF8) * (file.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8)


def detect_encoding(
    path: Path | bytes, note: Callable[[str], None], candidates: Collection[str] | None = _CANDIDATES
) -> str:
    with _open(path) as file:
        sample = _sample(file)
    encoding = _detect(sample, note, candidates)
    # The sample is ASCII only if the whole file is.
    return "utf-8" if sample.isascii() and codecs.lookup(encoding).name in ("ascii", "cp1252") else encoding


def _open(path: Path | bytes) -> BinaryIO:
    return BytesIO(path) if isinstance(path, bytes) else path.open("rb")


@contextmanager
def _valid(encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise UnreadableFile(f"it is not valid {encoding}; save it as UTF-8, or {ENCODING_ADVICE}") from None


def _detect(sample: bytes, note: Callable[[str], None], candidates: Collection[str] | None) -> str:
    import chardet

    found = chardet.detect(
        sample, prefer_superset=True, max_bytes=_SAMPLE_BYTES, include_encodings=candidates, no_match_encoding=None
    )
    if (encoding := found["encoding"]) is None:
        raise UnreadableFile(f"it holds binary data, not text; if it is text, {ENCODING_ADVICE}")
    # chardet gives another MIME type where the file declares its encoding, as a web page does.
    if not (sample.isascii() or encoding.lower().startswith("utf")) and found["mime_type"] == "text/plain":
        note(f"it is not UTF-8, and was read as {encoding}. If its text looks wrong, {ENCODING_ADVICE}")
    return encoding


def _sample(file: BinaryIO) -> bytes:
    """The file's start, and then its bytes from the first block that is not ASCII, which may be far into it."""
    if not (head := file.read(_BLOCK_BYTES)).isascii():
        return head + file.read(_SAMPLE_BYTES)
    for size in (_SAMPLE_BYTES, _BLOCK_BYTES):  # Long strides first.
        while (block := file.read(size)) and block.isascii():
            pass
        file.seek(-len(block), SEEK_CUR)
    return head + file.read(_BLOCK_BYTES + _SAMPLE_BYTES)
