"""Recursively splits an outlined document into passages: at headings, then blocks, sentences and words."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, takewhile

import regex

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
_SHORT_HEADING_TOKENS = 16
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
    is_repeated_header: bool = False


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
    """The header of the table that it starts inside, to be repeated above its text."""


class Splitter:
    def __init__(self, text: str, chunking: Chunking, count_tokens: Callable[[Sequence[str]], list[int]]) -> None:
        self._text = text
        self._limit = chunking.tokens
        self._max_chars = max(_COUNT_BATCH_CHARS, _MAX_CHARS_PER_TOKEN * chunking.tokens)
        self._overlap = min(chunking.overlap, chunking.tokens // 2)
        self._count_batch = count_tokens
        self._block_tokens: dict[Block, int] = {}
        self._header_tokens: dict[Block, int] = {}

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
            opens_page = group.pieces[0].block.kind == "page"
            if merged and not opens_page and (whole or self._should_merge(merged[-1], group, depth)):
                group = _merge(merged.pop(), group)
            merged.append(group)
        return merged

    def _should_merge(self, first: _Group, second: _Group, depth: int) -> bool:
        if first.tokens + second.tokens > self._limit or first.pieces[-1].end > second.pieces[0].start:
            return False
        small = min(first.tokens, second.tokens) < _SMALL_SHARE * self._limit
        return first.depth == depth and (not first.has_text or (small and second.depth == depth))

    def _pieces(self, section: Section) -> Iterator[_Piece]:
        for block in section.blocks:
            tokens = self._block_tokens[block]
            first = [SENTENCE_END] if block.kind == "prose" else []
            whole = _Piece(block.start, block.end, 0 if block.kind == "page" else tokens, block, section.path)
            yield from self._subdivide(whole, [*first, _LINE_END, _WORD_END, *_RUNS])

    def _subdivide(self, piece: _Piece, boundaries: "list[regex.Pattern[str]]") -> Iterator[_Piece]:
        if piece.tokens <= self._limit or not boundaries:
            yield piece
            return
        parts = split_after(self._text[piece.start : piece.end], boundaries[0])
        starts = accumulate(map(len, parts), initial=piece.start)
        for start, part, tokens in zip(starts, parts, self._count_tokens(parts), strict=False):
            smaller = replace(piece, start=start, end=start + len(part), tokens=tokens)
            yield from self._subdivide(smaller, boundaries[1:])

    def _pack(self, pieces: Iterator[_Piece]) -> Iterator[list[_Piece]]:
        current: list[_Piece] = []
        tokens = 0
        for piece in pieces:
            if current and (tokens + piece.tokens > self._limit or piece.block.kind == "page"):
                moved = self._orphaned_header(current, piece)
                yield current[: len(current) - len(moved)]
                current = moved or self._repeated_header(piece) or self._overlap_pieces(current, piece)
                tokens = sum(repeated.tokens for repeated in current)
            current.append(piece)
            tokens += piece.tokens
        if current:
            yield current

    def _orphaned_header(self, current: list[_Piece], following: _Piece) -> list[_Piece]:
        """A table's header that would end a passage. It is useless without a row, so it moves to the next one."""
        if following.start > following.block.header_end:
            return []
        header = [piece for piece in current if piece.block is following.block]
        return header if sum(piece.tokens for piece in [*header, following]) <= self._limit else []

    def _repeated_header(self, following: _Piece) -> list[_Piece]:
        """The header of the table that a cut falls in, if it leaves room."""
        block = following.block
        if not 0 < block.header_end < following.start:
            return []
        if block not in self._header_tokens:
            [self._header_tokens[block]] = self._count_tokens([self._text[block.start : block.header_end]])
        tokens = self._header_tokens[block]
        fits = tokens <= min(self._limit // 2, self._limit - following.tokens)
        return [_Piece(block.start, block.header_end, tokens, block, following.path, True)] if fits else []

    def _overlap_pieces(self, current: list[_Piece], following: _Piece) -> list[_Piece]:
        """The end of a passage to start the next with, where the cut falls inside a block."""
        room = min(self._overlap, self._limit - following.tokens)
        tail = list(takewhile(lambda piece: piece.block is following.block, reversed(current[1:])))
        fitting = sum(total <= room for total in accumulate(piece.tokens for piece in tail))
        return tail[:fitting][::-1]

    def _trimmed_span(self, group: _Group) -> PassageSpan | None:
        visible = [piece for piece in group.pieces if piece.block.kind not in ("filler", "page")]
        header = ""
        if len(visible) > 1 and visible[0].is_repeated_header:
            header = self._text[visible[0].start : visible.pop(0).end].lstrip()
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
