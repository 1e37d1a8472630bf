"""Takes a word that means nothing in the pack for one of its nouns: misspelt, or another word for a table.

Only a noun can be put in, and only for a word that is no name, value, number or operator. So no model's idea of
similarity can turn "top" into "bottom", or make a condition go away.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from sense_runtime.artifacts.stores import Stores
from sense_runtime.sql.english.linking.senses import SYNONYM_COSINE, similar_stems
from sense_runtime.sql.english.wording import synonyms
from sense_runtime.sql.verified.terms import NOUNS, WORDS, Term, name_key, nouns_of
from sense_runtime.text.words import spell_out, stem

# In a shorter word, one letter more or less makes another word.
_MIN_MISSPELT_LETTERS = 6
# The nearest table must be this much nearer than the next, and than words that are no table.
_MIN_COSINE_LEAD = 0.05
_DECOYS = ("things", "numbers", "places")
_MAX_EMBEDDED_NAMES = 1_000


class Respeller:
    """Maps one question's unknown words to the pack's nouns, as misspellings or as synonyms."""

    def __init__(self, stores: Stores) -> None:
        self._stores, self._nouns = stores, stores.derived(nouns_of)
        self._misspelt, self._synonym = cache(self._find_misspelt), cache(self._find_synonym)

    def toward(self, terms: Sequence[Term], wanted: Sequence[Term]) -> tuple[list[Term], list[str]]:
        """The terms with the nouns of `wanted` that they lack put in where possible, and a note on each."""
        have, want = {one.key for one in terms}, {one.key for one in wanted}
        lacking = {one.key: one for one in wanted if one.kind in NOUNS and one.key not in have}
        strange = [at for at, one in enumerate(terms) if one.kind == "word" and one.key not in want]
        found, notes = list(terms), []
        for at in strange if len(strange) == len(lacking) else ():
            word = terms[at].text
            is_head = all(one.kind not in (*NOUNS, "segment") for one in terms[at + 1 : at + 2])
            may_be_table = is_head and any(one.kind == "table" for one in lacking.values())
            key = word.isalpha() and (self._misspelt(word) or (may_be_table and self._synonym(word)))
            if key and key in lacking:
                found[at] = replace(lacking[key], text=word)
                notes.append(f"'{word}' is taken to mean '{lacking[key].text}'.")
        return found, notes

    def _find_misspelt(self, word: str) -> str | None:
        """The one noun that is a letter added, dropped or swapped away from the word. Its first letter must match."""
        cuts = [(word[:at], word[at:]) for at in range(1, len(word))] if len(word) >= _MIN_MISSPELT_LETTERS else []
        edits = [head + tail[1:] for head, tail in cuts[:-1]] + [head + tail[1::-1] + tail[2:] for head, tail in cuts]
        edits += [head + letter + tail for head, tail in cuts for letter in "abcdefghijklmnopqrstuvwxyz"]
        keys = {terms[0].key for edit in edits if len(terms := self._nouns.get(name_key(edit), ())) == 1}
        return keys.pop() if len(keys) == 1 else None

    def _find_synonym(self, word: str) -> str | None:
        tables = self._stores.catalog.tables[:_MAX_EMBEDDED_NAMES]
        names = {stem(name := spell_out(table.name)): (name, table.id) for table in tables}
        if len(listed := names.keys() & synonyms().get(stem(word), ())) == 1:
            return names[listed.pop()][1]
        if word in WORDS.words("neverSynonyms") or not word.endswith("s"):
            return None
        [cosines] = similar_stems(self._stores, [word], [*(name for name, _ in names.values()), *_DECOYS])
        (best, cosine), (_, second), *_ = [*sorted(cosines.items(), key=lambda one: -one[1]), ("", 0.0), ("", 0.0)]
        # A word that holds the table's name, as "nonmembers" does, says something more.
        is_near = cosine >= max(SYNONYM_COSINE, second + _MIN_COSINE_LEAD) and best in names and best not in word
        return names[best][1] if is_near else None
