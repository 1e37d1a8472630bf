"""Reads text in the encodings that people save it in."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path

from charset_normalizer import from_bytes

from sense_runtime.errors import SenseError

_SAMPLE_BYTES = 1 << 18
# Random bytes are about a tenth control codes; text has next to none.
_MAX_CONTROL_SHARE = 0.02
_STRAY_CONTROLS = 2
_MAX_CHAOS = 0.1
_MIN_COHERENCE = 0.1
_RECOVER = "sense-recover"

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_BINARY_STARTS = (b"%PDF-", b"PK\x03\x04", b"\x89PNG", b"\xff\xd8\xff", b"\x1f\x8b", b"\x7fELF", b"SQLite format 3\0")
_LEGACY = ["cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874", "iso8859_2"]
_LEGACY += ["koi8_r", "cp866", "mac_roman", "cp850", "cp932", "euc_jp", "gb18030", "big5", "cp949"]
_CONTROL = re.compile(r"[\x00-\x07\x0e-\x19\x1c-\x1f]")
_ENCODED_SURROGATE = re.compile(rb"\xed[\xa0-\xbf][\x80-\xbf]")
# What other encodings look like when read as Windows-1252: runs of accents, or a symbol inside a word.
_NOT_WESTERN = re.compile(r"[^\x00-\x7f\xa0]{4}|[A-Za-z][\xa1-\xac\xaf\xb1\xb3\xb6\xb8\xb9\xbc-\xbf\u0178][a-z]")


class UnreadableFile(SenseError):
    """Bytes that are not text in any encoding."""


def decode(data: bytes) -> str:
    """The text of a file, without its byte-order mark or stray NULs. Line ends stay as they are."""
    blocks = (data[start : start + _SAMPLE_BYTES] for start in range(0, len(data), _SAMPLE_BYTES))
    return data.decode(_encoding(blocks), _RECOVER).replace("\0", "")


def read_lines(path: Path) -> Iterator[str]:
    """The lines of `decode`'s text with their ends, one in memory at a time."""
    with path.open("rb") as file:
        encoding = _encoding(iter(lambda: file.read(_SAMPLE_BYTES), b""))
    with path.open(encoding=encoding, errors=_RECOVER, newline="") as text:
        for line in text:
            yield line.replace("\0", "")


def _encoding(blocks: Iterator[bytes]) -> str:
    head = next(blocks, b"")
    marked = next((encoding for mark, encoding in _MARKS if head.startswith(mark)), None)
    encoding = marked or _unmarked_utf16(head)
    if head.startswith(_BINARY_STARTS) or _is_binary(head.decode(encoding or "latin-1", "replace")):
        raise UnreadableFile("it holds binary data, not text")
    if encoding:
        return encoding
    sample = head if not head.isascii() else next((block for block in blocks if not block.isascii()), b"")
    return "utf-8" if _is_mostly_utf8(sample) else _legacy(sample)


def _is_binary(text: str) -> bool:
    # A writer that was cut off can leave a tail of NULs after good text.
    text = text.rstrip("\0") or text
    return len(_CONTROL.findall(text)) > max(_STRAY_CONTROLS, len(text) * _MAX_CONTROL_SHARE)


def _unmarked_utf16(head: bytes) -> str | None:
    """In UTF-16, every space, digit and line end has a NUL on the same side."""
    if b"\0" not in head:
        return None
    encoding = "utf-16-le" if head[1::2].count(0) >= head[::2].count(0) else "utf-16-be"
    text = head.decode(encoding, "replace")
    if _CONTROL.search(text.rstrip("\0")) or "\ufffd" in text[:-1]:
        return None
    narrow = sum(0 < ord(character) < 0x100 for character in text)
    if narrow > len(text) / 2:
        return encoding
    reads_as_bytes = _is_mostly_utf8(head) and not _is_binary(head.decode("latin-1"))
    breaks = len(re.findall(r"[ \n]", text))
    return encoding if breaks and narrow > 1 and not reads_as_bytes else None


def _is_mostly_utf8(sample: bytes) -> bool:
    """Legacy text seldom forms valid UTF-8 sequences, so it has more faults than those."""
    sample = _ENCODED_SURROGATE.sub(b"", sample)
    valid = sample.decode("utf-8", "ignore")
    faults = len(sample.decode("utf-8", "replace")) - len(valid)
    return faults <= len(valid) - len(valid.encode("ascii", "ignore"))


def _legacy(sample: bytes) -> str:
    """Windows-1252, unless that reads as nonsense and another encoding clearly reads as a language."""
    if not _NOT_WESTERN.search(sample.decode("cp1252", "replace")):
        return "cp1252" if b"\xff" not in sample or re.search(rb"[a-z]\xff[a-z]", sample) else "utf-8"
    whole_lines = sample[: sample.rfind(b"\n") + 1] if len(sample) == _SAMPLE_BYTES else sample
    best = from_bytes(whole_lines, cp_isolation=_LEGACY).best()
    if best and best.chaos <= _MAX_CHAOS and (best.coherence >= _MIN_COHERENCE or best.multi_byte_usage > 0.2):
        return best.encoding
    return "cp1252"


def _recover(error: UnicodeError) -> tuple[str, int]:
    """A lone bad byte in UTF-8 is most often pasted Windows-1252. Anything else becomes U+FFFD."""
    if not isinstance(error, UnicodeDecodeError):
        raise error
    if error.encoding == "utf-8":
        if surrogate := _ENCODED_SURROGATE.match(error.object, error.start):
            return "\ufffd", surrogate.end()
        bad = error.object[error.start : error.end]
        if len(bad) == 1 and bad < b"\xfe":
            return bad.decode("cp1252", "replace"), error.end
    return "\ufffd", error.end


codecs.register_error(_RECOVER, _recover)
