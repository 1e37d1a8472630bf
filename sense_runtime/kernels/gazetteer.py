"""Gazetteer matching: finds every known name in each passage, by extending a hash a word at a time as in a trie.

Names are UTF-8 stems between spaces, and passages are stems between line breaks. The hash is FNV-1a.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sense_runtime.kernels.arrays import Keys, MentionRole, Numbers, Rows
from sense_runtime.kernels.compile import inlined, kernel

Bytes = NDArray[np.uint8]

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


@kernel
def find_names(passages: Passages, known: Gazetteer, given: Mentions, entries: Rows, out: Mentions) -> None:
    """Each passage's names, each with its strongest role and where it first has that. The `given` ones override them.

    `entries` has each name's last place in `out`, and must start at -1. It is all one function, since Numba would count
    references to the arrays at every call of a helper.
    """
    stems, stem_starts, traits, trait_starts = passages
    hashes, numbers = known
    starts, names, roles, words = out
    found, count = np.empty(MAX_WORDS, np.int32), 0
    for row in range(len(starts) - 1):
        first = starts[row] = count
        next_word, end, covered_to = stem_starts[row], stem_starts[row + 1], 0
        for word in range(trait_starts[row], trait_starts[row + 1]):
            # `found[n]` is the name that n + 1 words from here spell, or -1.
            hashed, at, has_content, longest = _SEED, next_word, False, 0
            while longest < min(MAX_WORDS, trait_starts[row + 1] - word):
                while at < end and stems[at] != _LINE_BREAK:
                    hashed, at = _extended(hashed, stems[at]), at + 1
                next_word = next_word if longest else at + 1
                slot = _slot(hashes, hashed)
                if hashes[slot] == 0:
                    break
                has_content |= not traits[word + longest] & FILLER
                found[longest] = numbers[slot] if has_content else -1
                hashed, at, longest = _extended(hashed, _SPACE), at + 1, longest + 1
            for length in range(longest, 0, -1):
                name = found[length - 1]
                if name < 0:
                    continue
                if traits[word] >> length - 1 & 1 or (length > 1 and traits[word] & UPPER):
                    role = _MENTION if word + length > covered_to else _PART
                    covered_to = max(covered_to, word + length)
                else:
                    role = _PLAIN_WORDS if traits[word] & LOWER else _PART
                if entries[name] < first:
                    entries[name], names[count], roles[count] = count, name, role + 1
                    count += 1
                if role < roles[entries[name]]:
                    roles[entries[name]], words[entries[name]] = role, word - trait_starts[row]
        for mention in range(given.starts[row], given.starts[row + 1]):
            name = given.names[mention]
            if entries[name] < first:
                entries[name], names[count] = count, name
                count += 1
            roles[entries[name]], words[entries[name]] = given.roles[mention], given.words[mention]
    starts[-1] = count
