"""The graph planner's hand-set weights. A word of the question that is fully explained is worth 1."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Weights:
    other_case: float = 0.9
    """A name in another case, or without its accents or punctuation, loses only to one written exactly."""
    inflected: float = 0.7
    """A name that matches only by its stems is more often a coincidence."""
    plain_word: float = 0.6
    """A name of one word, written without a capital, may be meant as the ordinary word."""
    stop_word: float = 0.3
    """The worth of a stop word inside a name, which is enough to prefer the longer of two names."""
    sure_mention: float = 0.9
    """At this confidence a mention is certainly a name, and a parse that ignores it answers another question."""
    prominent: float = 0.1
    """A tie-breaking bonus for the node with by far the highest degree among those that share a name."""
    prominence_ratio: float = 2.0
    """How many times the next node's degree that bonus needs."""
    max_mentions: int = 12
    """Enough for a name that several types share, and the ordinary words around it that are names too."""

    agent_noun: float = 0.95
    """The credit for a verb matched by its agent noun, as `painted` is by `painter`."""
    part_of_phrase: float = 0.2
    """The penalty for the absent share of a phrase, which separates relations that have a word in common."""
    function_word: float = 0.6
    """The credit for a cue made only of stop words, which a question may hold for other reasons."""
    similar_from: float = 1.5
    """The z-score against unrelated words at which similarity starts to count. It suits any model's scale."""
    similar_span: float = 4.0
    """The further standard deviations over which the credit rises to its maximum."""
    similar: float = 0.8
    """The maximum credit for similarity, which keeps it below any match of words."""
    min_similar: float = 0.45
    """Below this, a word is too far from a phrase to stand for it."""
    similar_margin: float = 1.5
    """The z-score margin over the second nearest relation. Without it, the word is only on the topic."""

    origin_type: float = 0.8
    """The credit for naming the type that an edge leaves. The word does better as the previous edge's target."""
    untyped_kind: float = 0.8
    """The credit for a noun that describes nodes which have no type to check it against."""
    repeated_relation: float = 0.35
    """The credit for a relation named again in another phrase, which more likely asks for another edge."""
    apposition: float = 0.5
    """A type just before a name, as in `the town Ely`, says which namesake is meant."""
    expected_direction: float = 0.15
    """Word order breaks ties between directions. Between peers it decides."""
    focus: float = 0.5
    """The bonus for ending on the question's focus. It orders edges that are named on both sides of a name."""
    wh_word: float = 0.5
    """The bonus for ending on what `who`, `when` or `where` wants."""
    distance: float = 0.05
    """The penalty for each word between a name and its relation, when several names compete for the relations."""
    max_distance: int = 8
    """The distance at which that penalty stops growing, which is also that of a relation with no word."""

    named_edge_cost: float = 0.3
    """With this cost for a named relation, the shorter of two paths that explain as much wins."""
    typed_edge_cost: float = 0.5
    """For an edge of which only the target type is named."""
    implicit_edge_cost: float = 0.8
    """For an edge that no word asks for. It pays only as the bridge to one that explains a word."""
    obvious_edge_discount: float = 0.15
    """Subtracted from those two when the relation is the one just followed, or is only a foreign key."""

    max_path_length: int = 3
    """Longer paths join almost anything to anything."""
    beam_width: int = 40
    frontier: int = 2_000
    """The nodes sampled to learn which relations lead onward. The answer itself uses them all."""
    max_content_words: int = 24
    """A question with more content words is prose, not a path."""
    max_question_words: int = 100
    """This counts every word, since stop words and names cost time too."""
    max_entities: int = 3

    min_coverage: float = 0.4
    """The share of the question, outside the name, that an answer must explain."""
    margin: float = 0.08
    """How far the best parse must score above any that means another query."""

    answer_floor: float = 0.5
    """With every word accounted for, strength rises from here to 1 with how well the words match."""
    inferred_edge: float = 0.6
    """That rise is multiplied by this for each inferred relation."""
    shortest_path: float = 0.8
    """The shortest route answers how two things are connected, though a document may put it better."""
    incomplete: float = 0.48
    """The cap for an answer that is cut or may lack parts: below any whole answer, and above any uncertain one."""
    uncertain: float = 0.45
    """The cap for a path that rests on a guess or leaves a word out, so that other stores still run."""
    neighbourhood: float = 0.35
    """The strength of a neighbourhood when the question is only a name. Each further word divides it."""


WEIGHTS = Weights()
