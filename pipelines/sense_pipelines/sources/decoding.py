"""Decodes a file's bytes as text, in the source's `encoding` or else in the one that chardet detects."""

from collections.abc import Callable, Collection, Iterator
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import IO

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
    with BytesIO(path) if isinstance(path, bytes) else path.open("rb") as file:
        encoding = encoding or _detect(_sample(file), note, candidates)
        file.seek(0)
        try:
            with TextIOWrapper(file, encoding, newline="") as text:
                if first := text.readline():
                    yield first.removeprefix("\ufeff").replace("\0", "")
                for line in text:
                    yield line.replace("\0", "")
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


def _sample(file: IO[bytes]) -> bytes:
    """The file's start, and then its bytes from the first block that is not ASCII, which may be far into it."""
    head = block = file.read(_BLOCK_BYTES)
    while block and block.isascii():
        block = file.read(_BLOCK_BYTES)
    return (head if block is head else head + block) + file.read(_SAMPLE_BYTES)
