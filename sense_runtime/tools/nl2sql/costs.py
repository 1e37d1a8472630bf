"""How readings are scored. A reading explains every content word, and costs more for each guess that it makes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Costs:
    part: float = 0.1
    """Each clause of a reading, so that words which can belong together are read together."""
    light_word: float = 0.05
    """Passing over a word such as "located". Small, so that it ties with a stored value that is spelt alike."""
    missing_words: float = 0.6
    """Times the share of a column's name that the question leaves out."""
    missing_head: float = 0.15
    """Leaving out a name's last word, which usually says what the thing is."""
    loose_word: float = 0.25
    """A synonym or a shortened word in place of the name's own."""
    partial_table: float = 0.3
    """One word of a table's longer name."""
    namesake: float = 0.1
    """A column called after its own table: the word more often means the table."""
    stand_in: float = 0.2
    """A key column standing for the row that it refers to, when that row's own table may be meant."""
    inflected_value: float = 0.15
    """A stored value that matches only by its stems."""
    implied: float = 0.15
    """A column, a grouping or an operator that the question implies without naming it."""
    unnamed_table: float = 0.25
    """A table that the question never names, against one that it does."""
    margin: float = 0.08
    """Two different queries closer than this are a tie. Less than any one guess, more than a light word."""
    ceiling: float = 0.9
    """The most that the guesses of a reading may add up to."""


COSTS = Costs()
