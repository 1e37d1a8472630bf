"""Converts an email message to Markdown, with its attachments. A web page saved as one file has the same form."""

import codecs
import email
import email.policy
from collections.abc import Callable, Iterator
from contextlib import suppress
from email.message import Message
from email.utils import parsedate_to_datetime

from sense_pipelines.sources.decoding import UnreadableFile, read_lines
from sense_pipelines.sources.documents.blocks import Block, Heading, Paragraph, write
from sense_pipelines.sources.documents.markdown import Converted, join_blocks, one_line
from sense_pipelines.sources.documents.web.html import convert_html, html_blocks

_SHOWN_HEADERS = ("From", "To", "Cc", "Date")
# Mail programs write these names for the larger Windows encodings.
_SUPERSETS = {"iso8859-1": "cp1252", "gb2312": "gb18030", "euc_kr": "cp949", "shift_jis": "cp932"}


def convert_mail(data: bytes, read_attachment: Callable[[str, bytes], str]) -> Converted:
    """`read_attachment` gives the Markdown of a file from its name and its bytes."""
    try:
        message = email.message_from_bytes(data.removeprefix(codecs.BOM_UTF8).lstrip(), policy=email.policy.default)
    except (RecursionError, ValueError, IndexError):
        raise UnreadableFile("it is damaged or not an email message") from None
    if not message.keys():
        raise UnreadableFile("it has no headers, so it is not an email message")
    page = next((part for part in message.walk() if part.get_content_type() == "text/html"), None)
    is_sent = any(name in message for name in ("To", "Received")) or "@" in _header(message, "From")
    if page is not None and message.get_content_type() == "multipart/related" and not is_sent:
        return convert_html(_decoded(page))
    fields = {name.lower(): value for name in _SHOWN_HEADERS if (value := _header(message, name))}
    with suppress(ValueError, OverflowError):
        fields["date"] = parsedate_to_datetime(fields.pop("date", "")).date().isoformat()
    text = join_blocks(_message(message, 1, read_attachment))
    return Converted(text, _header(message, "Subject"), metadata=fields)


def _message(message: Message, level: int, read_attachment: Callable[[str, bytes], str]) -> Iterator[str]:
    headers = "\n".join(f"{name}: {value}" for name in _SHOWN_HEADERS if (value := _header(message, name)))
    yield write([Heading(level, _header(message, "Subject")), Paragraph(headers)])
    yield from _part(message, read_attachment)


def _part(part: Message, read_attachment: Callable[[str, bytes], str]) -> Iterator[str]:
    kind, payload = part.get_content_type(), part.get_payload()
    children = [child for child in payload if isinstance(child, Message)] if isinstance(payload, list) else []
    if kind == "multipart/alternative":
        # The last is the richest, and alone shows tables and struck-out text.
        versions = (join_blocks(_part(child, read_attachment)) for child in reversed(children))
        yield next(filter(None, versions), "")
    elif children:
        for child in children:
            yield from (
                _message(child, 2, read_attachment) if kind == "message/rfc822" else _part(child, read_attachment)
            )
    elif (name := one_line(part.get_filename() or "")) and not kind.startswith("image/"):
        yield write([Heading(2, f"Attachment: {name}")])
        yield read_attachment(name, _bytes(part))
    elif kind == "text/html":
        yield write(html_blocks(_decoded(part)), heading_offset=1)
    elif kind == "text/plain" or kind.startswith("multipart/"):
        yield write(_plain_blocks(part))


def _plain_blocks(part: Message) -> list[Block]:
    text = _decoded(part).replace("\r\n", "\n")
    if str(part.get_param("format")).lower() == "flowed":  # A space at a line's end means that it goes on.
        text = text.replace("\n-- \n", "\n--\n").replace(" \n", "" if part.get_param("delsp") == "yes" else " ")
    return [Paragraph(paragraph) for paragraph in text.split("\n\n")]


def _header(message: Message, name: str) -> str:
    try:
        return one_line(str(message.get(name, "")))
    except (ValueError, IndexError, AttributeError, TypeError):  # How the parser fails on a malformed address.
        return one_line(next(value for key, value in message.raw_items() if key.lower() == name.lower()))


def _bytes(part: Message) -> bytes:
    return payload if isinstance(payload := part.get_payload(decode=True), bytes) else b""


def _decoded(part: Message) -> str:
    """The text in the encoding that the part names or, if it names none that fits, in the one that is detected."""
    data = _bytes(part)
    with suppress(LookupError, ValueError):
        encoding = codecs.lookup(part.get_content_charset() or "utf-8").name
        return data.decode(_SUPERSETS.get(encoding, encoding))
    return "".join(read_lines(data)) if data else ""
