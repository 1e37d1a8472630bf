"""Recursively splits an outlined document into passages: at headings, then blocks, sentences and words."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, takewhile

import regex

from sense_runtime.chunking.captions import captions_of, units_start
from sense_runtime.chunking.sections import Block, Section
from sense_runtime.pack.model import Chunking
from sense_runtime.text.sentences import SENTENCE_END, split_after

_LINE_END = regex.compile(r"\n+")
_WORD_END = regex.compile(r"\s+")
# The last resort, for text with no spaces. Ever shorter runs, until one fits.
_RUNS = [regex.compile(rf"\X{{1,{length}}}") for length in (32, 4)] + [regex.compile(r".", regex.DOTALL)]
# A passage under this share of the limit says too little alone, and joins its neighbour if both fit.
_SMALL_SHARE = 1 / 3
# A passage's context is clipped, so only headings this short can be left to it.
_SHORT_HEADING_TOKENS = 24
# The most of a passage that a table's repeated header may take, and its caption and header together.
_HEADER_SHARE = 2 / 3
_CAPTION_SHARE = 0.55
_COUNT_BATCH_CHARS = 200_000
_CHARS_PER_TEXT = 20
_MAX_CHARS_PER_TOKEN = 100


@dataclass(frozen=True)
class _Piece:
    start: int
    end: int
    tokens: int
    block: Block
    path: tuple[str, ...]
    is_repeated: bool = False
    """Whether it is a table's caption or header, set again above later rows."""


@dataclass(frozen=True)
class _Group:
    pieces: list[_Piece]
    path: tuple[str, ...]
    depth: int
    """The depth of its section. Only a section's own text and its whole subsections are joined."""

    @property
    def tokens(self) -> int:
        return sum(piece.tokens for piece in self.pieces)

    @property
    def has_text(self) -> bool:
        return any(piece.block.kind in ("prose", "lines") for piece in self.pieces)


@dataclass(frozen=True)
class PassageSpan:
    start: int
    end: int
    path: tuple[str, ...]
    header: str = ""
    """The caption and header of the table that it starts in, to be repeated above its text."""


class Splitter:
    def __init__(self, text: str, chunking: Chunking, count_tokens: Callable[[Sequence[str]], list[int]]) -> None:
        self._text = text
        self._limit = chunking.tokens
        self._max_chars = max(_COUNT_BATCH_CHARS, _MAX_CHARS_PER_TOKEN * chunking.tokens)
        self._overlap = min(chunking.overlap, chunking.tokens // 2)
        self._count_batch = count_tokens
        self._block_tokens: dict[Block, int] = {}
        self._table_heads: dict[Block, list[_Piece]] = {}

    def split(self, root: Section) -> list[PassageSpan]:
        blocks = root.all_blocks()
        counts = self._count_tokens([self._text[block.start : block.end] for block in blocks])
        self._block_tokens = dict(zip(blocks, counts, strict=True))
        spans: list[PassageSpan] = []
        for group in reversed(self._groups(root)):
            if (found := self._trimmed_span(group)) and not (spans and _is_redundant_heading(group, spans[-1])):
                spans.append(found)
        return spans[::-1]

    def _count_tokens(self, texts: Sequence[str]) -> list[int]:
        """Count each text's tokens, in bounded batches, since a tokenizer takes hundreds of bytes for each token."""
        counts: list[int] = []
        batch: list[str] = []
        batch_chars = 0
        for text in texts:
            if batch and (batch_chars > _COUNT_BATCH_CHARS or len(text) > self._max_chars):
                counts += self._count_batch(batch)
                batch, batch_chars = [], 0
            if len(text) > self._max_chars:
                counts.append(len(text))  # Too long, whatever its true count.
            else:
                batch.append(text)
                batch_chars += len(text) + _CHARS_PER_TEXT
        return counts + (self._count_batch(batch) if batch else [])

    def _groups(self, section: Section) -> list[_Group]:
        depth = len(section.path)
        groups = [_Group(pieces, section.path, depth) for pieces in self._pack(self._pieces(section))]
        for child in section.children:
            parts = self._groups(child)
            groups += [_Group(parts[0].pieces, parts[0].path, depth)] if len(parts) == 1 else parts
        whole = sum(group.tokens for group in groups) <= self._limit
        merged: list[_Group] = []
        for group in groups:
            stands_alone = group.pieces[0].block.kind == "page" or group.pieces[0].is_repeated
            if merged and not stands_alone and (whole or self._should_merge(merged[-1], group, depth)):
                group = _merge(merged.pop(), group)
            merged.append(group)
        return merged

    def _should_merge(self, first: _Group, second: _Group, depth: int) -> bool:
        if first.tokens + second.tokens > self._limit or first.pieces[-1].end > second.pieces[0].start:
            return False
        small = min(first.tokens, second.tokens) < _SMALL_SHARE * self._limit
        return first.depth == depth and (not first.has_text or (small and second.depth == depth))

    def _pieces(self, section: Section) -> Iterator[_Piece]:
        captions, heading_tokens = captions_of(self._text, section.blocks), 0
        caption_starts = {start for spans in captions.values() for start, _ in spans}
        for block in section.blocks:
            tokens, room = self._block_tokens[block], self._limit
            if block.header_end:
                *caption, _ = self._table_heads[block] = self._table_head(block, captions[block], section.path)
                room -= sum(piece.tokens for piece in caption) + heading_tokens
            # A heading stays with the table under it.
            heading_tokens = tokens if block.kind == "heading" else heading_tokens * (block.start in caption_starts)
            first = [SENTENCE_END] if block.kind == "prose" else []
            whole = _Piece(block.start, block.end, 0 if block.kind == "page" else tokens, block, section.path)
            yield from self._subdivide(whole, [*first, _LINE_END, _WORD_END, *_RUNS], room)

    def _table_head(self, table: Block, caption: Sequence[tuple[int, int]], path: tuple[str, ...]) -> list[_Piece]:
        """As much of a table's caption as is worth repeating, and then its header. The units are given up last."""
        units = [(start, end) for at, end in caption[-1:] if (start := units_start(self._text, at, end)) is not None]
        spans = [*caption, (table.start, table.header_end), *units]
        counts = self._count_tokens([self._text[start:end] for start, end in spans])
        pieces = [_Piece(*span, tokens, table, path, True) for span, tokens in zip(spans, counts, strict=True)]
        header = pieces[len(caption)]
        choices = [*(pieces[first : len(caption)] for first in range(len(caption))), pieces[len(caption) + 1 :]]
        room = max(_CAPTION_SHARE * self._limit - header.tokens, self._limit / 16)
        return [*next((one for one in choices if sum(piece.tokens for piece in one) <= room), []), header]

    def _subdivide(self, piece: _Piece, boundaries: "list[regex.Pattern[str]]", room: int) -> Iterator[_Piece]:
        if piece.tokens <= room or not boundaries:
            yield piece
            return
        parts = split_after(self._text[piece.start : piece.end], boundaries[0])
        starts = accumulate(map(len, parts), initial=piece.start)
        for start, part, tokens in zip(starts, parts, self._count_tokens(parts), strict=False):
            smaller = replace(piece, start=start, end=start + len(part), tokens=tokens)
            yield from self._subdivide(smaller, boundaries[1:], self._limit)

    def _pack(self, pieces: Iterator[_Piece]) -> Iterator[list[_Piece]]:
        current: list[_Piece] = []
        tokens = 0
        for piece in pieces:
            if current and (tokens + piece.tokens > self._limit or piece.block.kind == "page"):
                moved = self._orphaned_head(current, piece)
                yield current[: len(current) - len(moved)]
                repeated = self._repeated_head(moved, piece)
                current = [*repeated, *moved] or self._overlap_pieces(current, piece)
                tokens = sum(kept.tokens for kept in current)
            current.append(piece)
            tokens += piece.tokens
        if current:
            yield current

    def _orphaned_head(self, current: list[_Piece], following: _Piece) -> list[_Piece]:
        """A table's caption and header that would end a passage. They say little without a row, so they move on."""
        if not following.block.header_end or following.start > following.block.header_end:
            return []
        for start in (self._table_heads[following.block][0].start, following.block.start):
            head = [piece for piece in current[1:] if piece.start >= start and not piece.is_repeated]
            if sum(piece.tokens for piece in [*head, following]) <= self._limit and (
                not head or head[0].start == start
            ):
                return head
        return []

    def _repeated_head(self, moved: list[_Piece], following: _Piece) -> list[_Piece]:
        """What a passage that starts in a table lacks of its caption and header, as far as there is room."""
        start = (moved or [following])[0].start
        head = [piece for piece in self._table_heads.get(following.block, ()) if piece.end <= start]
        if following.block.start < start < following.block.header_end:
            return []
        if head and head[-1].start == following.block.start and head[-1].tokens > _HEADER_SHARE * self._limit:
            head.pop()
        while head and sum(piece.tokens for piece in [*head, *moved, following]) > self._limit:
            head.pop(0)
        return head

    def _overlap_pieces(self, current: list[_Piece], following: _Piece) -> list[_Piece]:
        """The end of a passage to start the next with, where the cut falls inside a block."""
        room = min(self._overlap, self._limit - following.tokens)
        tail = list(takewhile(lambda piece: piece.block is following.block, reversed(current[1:])))
        fitting = sum(total <= room for total in accumulate(piece.tokens for piece in tail))
        return tail[:fitting][::-1]

    def _trimmed_span(self, group: _Group) -> PassageSpan | None:
        visible = [piece for piece in group.pieces if piece.block.kind not in ("filler", "page")]
        header = "".join(self._text[piece.start : piece.end] for piece in visible if piece.is_repeated).lstrip()
        visible = [piece for piece in visible if not piece.is_repeated]
        text = self._text[visible[0].start : visible[-1].end] if visible else ""
        if not text.strip():
            return None
        start = visible[0].start
        return PassageSpan(start + len(text) - len(text.lstrip()), start + len(text.rstrip()), group.path, header)


def _is_redundant_heading(group: _Group, following: PassageSpan) -> bool:
    """Whether the group is only headings above the next passage, whose context already holds them."""
    headings = [piece for piece in group.pieces if piece.block.kind == "heading"]
    whole = all((piece.start, piece.end) == (piece.block.start, piece.block.end) for piece in headings)
    short = whole and sum(piece.tokens for piece in headings) <= _SHORT_HEADING_TOKENS
    return not group.has_text and short and all(following.path[: len(piece.path)] == piece.path for piece in headings)


def _merge(first: _Group, second: _Group) -> _Group:
    shared = tuple(a for a, _ in takewhile(lambda pair: pair[0] == pair[1], zip(first.path, second.path, strict=False)))
    only_turns_page = all(piece.block.kind == "page" for piece in first.pieces)
    path = second.path if only_turns_page or (not first.has_text and shared == first.path) else shared
    return _Group(first.pieces + second.pieces, path, max(first.depth, second.depth))
