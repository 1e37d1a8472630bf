"""How readings are scored. A reading explains every content word, and costs more for each guess that it makes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Costs:
    part: float = 0.1
    """Each clause of a reading, so that words which can belong together are read together."""
    light_word: float = 0.05
    """Passing over a word such as "located". Small, so that it ties with a stored value that is spelt alike."""
    relation_word: float = 0.2
    """Passing over a verb such as "wrote", which a join or a condition is taken to express."""
    ignored_word: float = 1.0
    """Passing over any other word. Only a lead may, and it does so last."""
    missing_words: float = 0.6
    """Times the share of a column's name that the question leaves out."""
    missing_head: float = 0.15
    """Leaving out a name's last word, which usually says what the thing is."""
    loose_word: float = 0.25
    """A listed synonym, a misspelling or a shortened word in place of the name's own."""
    other_form: float = 0.1
    """A word that shares only its stem with the name's own, as "rate" does with `rating`."""
    cast: float = 0.1
    """Taking text for numbers, so that it is done only where text will not do."""
    similar_word: float = 0.35
    """A word that only the embedder finds close to the name's own."""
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
    unnamed_table: float = 0.2
    """A table that the question never names, against one that it does."""
    join: float = 0.12
    """Each table after the first, so that what one table can answer is read there."""
    bridge: float = 0.1
    """A table that only lies on the way between two others."""
    shared_parent: float = 0.35
    """Joining two tables only because both refer to a third, which seldom is what relates them."""
    unnamed_key: float = 0.02
    """A key other than the one that the question names. It only keeps the named one among the paths tried."""
    other_key: float = 0.1
    """Of several keys to one table, one whose role the question does not speak of."""
    far_attachment: float = 0.1
    """Joining a table to another than the one spoken of just before it."""
    stray_column: float = 0.2
    """A column of another table than the one that the words around it name."""
    other_owner: float = 0.35
    """The same where the words say whose column it is, as "the name of the artist" does."""
    related_rows: float = 0.1
    """A condition on one of a row's several related rows, against one on the row or on what it refers to."""
    bare_existence: float = 0.1
    """A table that is only required to have some related row, which a question seldom means to say."""
    every_column: float = 0.35
    """Returning whole rows because the table has no name for them."""
    margin: float = 0.08
    """Two different queries closer than this are a tie. Less than any one guess, more than a light word."""
    dearest_link: float = 1.1
    """A phrase that takes more guessing than this is not built on."""


@dataclass(frozen=True)
class Doubts:
    """What makes the best reading suspect. At a sum of 1 it is no longer given as the answer."""

    guess: float = 0.5
    """Times the cost of its links. Low, since a guess that explains every word with no rival is mostly right."""
    verb: float = 0.2
    """Each verb that is passed over, and may have meant more than the join that stands for it."""
    table: float = 0.12
    """Each table after the first."""
    unnamed_table: float = 0.1
    nothing_named: float = 0.3
    """No table is named at all, so the question may be about other data."""
    compound: float = 0.6
    """Two nouns in a row are taken for two things, though they usually name one."""
    stray: float = 1.1
    """Times the cost of a column that is not of the table named beside it."""
    detour: float = 1.4
    """Times what it costs over a plainer reading that made no query, which is often what was meant."""
    joining: float = 1.2
    """Times the cost of its join path."""
    fan_out: float = 0.25
    """A join meets several rows, and the question seldom says whether they count once."""
    zero_count: float = 0.5
    """Rows with no match take part in "the fewest", which the asker may not expect."""
    per_word: float = 0.04
    """Each token past `short_question`: the longer a question, the more can be misread."""
    short_question: int = 15
    grouping: float = 0.15
    """The question seldom says what tells its groups apart."""
    negation: float = 0.3
    """A "not" may speak of one row or of all related rows."""
    no_rows: float = 0.5
    """The query finds nothing, as a misreading often does."""
    repeated_rows: float = 0.65
    """The result repeats rows, so it may list other things than those asked about."""
    tie: float = 0.55
    """Rows that are left out rank as high as the last one shown."""


@dataclass(frozen=True)
class Relevance:
    """How much a word says about a table, before its rarity is counted."""

    table_name: float = 2.0
    """Times the share of the name that the question holds: people name the thing that they ask about."""
    column_name: float = 1.0
    value: float = 1.0
    implied: float = 0.5
    """A column that a word only implies, as "heaviest" does a weight."""
    comment: float = 0.3
    """A word in a description is only a hint."""
    source: float = 1.0
    """What the table's whole source explains. Tables that are asked about together are stored together."""
    neighbour: float = 0.4
    """What the tables one key away explain, which lifts the junction tables that no question names."""
    least_share: float = 0.3
    """Of the best table's score, what another needs to be shown."""
    similarity: float = 0.72
    """The cosine from which two words are taken for synonyms. Below it, words of one topic come in."""
    hint_similarity: float = 0.5
    """The cosine from which a word still points to a table for the schema, where a wrong guess costs little."""


@dataclass(frozen=True)
class Strengths:
    """What a finding is worth to the router, for which half marks an answer."""

    planned: float = 1.0
    doubt: float = 0.1
    """Times the doubt, taken off a planned query."""
    cut: float = 0.75
    """A query whose rows a limit cut off. It is behind a whole answer, but its SQL can still be narrowed."""
    written: float = 0.7
    """A language model's query, which nothing has checked against the question's words."""
    empty: float = 0.6
    """An empty result may be a misreading."""
    schema: float = 0.45
    """Times the share of the question that links to the tables. It is a lead, and stays below half."""
    passing_mention: float = 0.17
    """The same where only a stored value links, or the question asks how or why: documents name things too."""


STRENGTHS = Strengths()
COSTS = Costs()
DOUBTS = Doubts()
RELEVANCE = Relevance()
