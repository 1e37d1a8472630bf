"""Gazetteer matching: finds every known name in each passage, by extending a hash a word at a time as in a trie.

Names are UTF-8 stems between spaces, and passages are stems between line breaks. The hash is FNV-1a.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sense_runtime.kernels.arrays import Keys, MentionRole, Rows
from sense_runtime.kernels.compile import inlined, kernel

Bytes = NDArray[np.uint8]
Numbers = NDArray[np.int32]

# A word's traits. Below these, bit n is set where the n + 1 words from it are written as a name.
MAX_WORDS = 12
FILLER, UPPER, LOWER = (1 << bit for bit in range(MAX_WORDS, MAX_WORDS + 3))

_SEED, _PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
_SPACE, _LINE_BREAK = b" \n"
_MENTION, _PART, _PLAIN_WORDS = map(int, (MentionRole.MENTION, MentionRole.PART, MentionRole.PLAIN_WORDS))


class Gazetteer(NamedTuple):
    """A hash table with linear probing. Its size is a power of two, and an empty slot has the hash 0."""

    hashes: Keys
    names: Numbers
    """The number of the name, or -1 for words that only begin one."""


class Passages(NamedTuple):
    stems: Bytes
    stem_starts: Rows
    traits: NDArray[np.uint16]
    trait_starts: Rows


class Mentions(NamedTuple):
    """Those of passage n are from `starts[n]` to `starts[n + 1]`."""

    starts: Rows
    names: Numbers
    roles: NDArray[np.int8]
    words: Numbers


@inlined
def _extended(hashed: np.uint64, byte: int) -> np.uint64:
    return (hashed ^ np.uint64(byte)) * _PRIME


@inlined
def _slot(hashes: Keys, hashed: np.uint64) -> int:
    slot = np.int64(hashed ^ hashed >> np.uint64(32)) & len(hashes) - 1
    while hashes[slot] != 0 and hashes[slot] != hashed:
        slot = slot + 1 & len(hashes) - 1
    return slot  # type: ignore[return-value]


@kernel
def add_names(text: Bytes, starts: Rows, known: Gazetteer) -> None:
    for name in range(len(starts) - 1):
        hashed = _SEED
        for at in range(starts[name], starts[name + 1]):
            if text[at] == _SPACE:
                known.hashes[_slot(known.hashes, hashed)] = hashed
            hashed = _extended(hashed, text[at])
        slot = _slot(known.hashes, hashed)
        known.hashes[slot], known.names[slot] = hashed, name


@inlined
def _names_at(passages: Passages, at: int, end: int, word: int, most: int, known: Gazetteer, found: Numbers) -> int:
    """Set `found[n]` to the name that n + 1 words from here spell, or to -1. Returns how many words were tried."""
    hashed, has_content = _SEED, False
    for length in range(most):
        while at < end and passages.stems[at] != _LINE_BREAK:
            hashed, at = _extended(hashed, passages.stems[at]), at + 1
        slot = _slot(known.hashes, hashed)
        if known.hashes[slot] == 0:
            return length
        has_content |= not passages.traits[word + length] & FILLER
        found[length] = known.names[slot] if has_content else -1
        hashed, at = _extended(hashed, _SPACE), at + 1
    return most


@inlined
def _entry_of(name: int, first: int, count: int, entries: Numbers, out: Mentions) -> int:
    """Where this passage, whose mentions are from `first` to `count`, has the name. It is `count` for a new one."""
    if not (first <= entries[name] < count and out.names[entries[name]] == name):
        entries[name], out.names[count] = count, name
    return entries[name]  # type: ignore[no-any-return]


@kernel
def find_names(passages: Passages, known: Gazetteer, given: Mentions, entries: Numbers, out: Mentions) -> None:
    """Each passage's names, each with its strongest role and where it first has that. The `given` ones override them.

    `entries` is scratch space with a place for each name.
    """
    found, count = np.empty(MAX_WORDS, np.int32), 0
    for row in range(len(out.starts) - 1):
        first = out.starts[row] = count
        at, end, covered_to = passages.stem_starts[row], passages.stem_starts[row + 1], 0
        opening, closing = passages.trait_starts[row], passages.trait_starts[row + 1]
        for word in range(opening, closing):
            traits = passages.traits[word]
            for length in range(
                _names_at(passages, at, end, word, min(MAX_WORDS, closing - word), known, found), 0, -1
            ):
                if found[length - 1] < 0:
                    continue
                if traits >> length - 1 & 1 or (length > 1 and traits & UPPER):
                    role = _MENTION if word + length > covered_to else _PART
                    covered_to = max(covered_to, word + length)
                else:
                    role = _PLAIN_WORDS if traits & LOWER else _PART
                entry = _entry_of(found[length - 1], first, count, entries, out)
                if entry == count or role < out.roles[entry]:
                    out.roles[entry], out.words[entry] = role, word - opening
                count += entry == count
            while at < end and passages.stems[at] != _LINE_BREAK:
                at += 1
            at += 1
        for mention in range(given.starts[row], given.starts[row + 1]):
            entry = _entry_of(given.names[mention], first, count, entries, out)
            out.roles[entry], out.words[entry] = given.roles[mention], given.words[mention]
            count += entry == count
    out.starts[-1] = count
