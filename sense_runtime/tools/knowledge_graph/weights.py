"""Every number that the graph planner scores with. A word of the question that is fully explained is worth 1."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Weights:
    other_case: float = 0.95
    """A name in another case, or without its accents or punctuation, loses only to one written exactly."""
    inflected: float = 0.7
    """A name that matches only by its stems is more often a coincidence."""
    plain_word: float = 0.6
    """A name of one word, written without a capital, may be meant as the ordinary word."""
    stop_word: float = 0.3
    """A stop word inside a name: enough to prefer the longer of two names."""
    sure_mention: float = 0.9
    """From here up a mention is certainly a name, and a reading that ignores it answers another question."""
    mentions_tried: int = 12
    """Enough for a name that several types share, and the ordinary words around it that are names too."""

    doer: float = 0.9
    """A verb matched by its doer, as `painted` is by `painter`."""
    similar_from: float = 1.5
    """Standard deviations above unrelated words at which similarity starts to count. This suits any model's scale."""
    similar_span: float = 4.0
    """The further deviations over which it rises to its most."""
    similar: float = 0.85
    """The most that similarity earns, which keeps it below any match of words."""
    untyped_kind: float = 0.85
    """The noun after `which`, where the answers have no type to check it against."""
    titled: float = 0.5
    """A type just before a name, as in `the town Ely`, says which namesake is meant."""
    whole_phrase: float = 0.3
    """For the share of a relation's name that the question holds: it separates relations that have a word in common."""
    expected_direction: float = 0.15
    """Word order breaks ties between directions. Between peers it decides."""

    least_evidence: float = 0.3
    """The credit that the relation must earn from some word."""
    least_coverage: float = 0.3
    """The share of the question, outside the name, that an answer must explain."""
    types_only_coverage: float = 0.75
    """The share needed when the question names the answers' type but not the relation."""
    margin: float = 0.08
    """How far ahead of any other path the best must be."""

    answer_floor: float = 0.5
    """An answer's strength rises from here to 1 with the share of the question that it explains."""
    neighbourhood: float = 0.35
    """The strength of a neighbourhood when the question is only a name. Each further word divides it."""


WEIGHTS = Weights()
