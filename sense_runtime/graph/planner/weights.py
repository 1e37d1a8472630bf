"""Every number that the graph planner scores with. A word of the question that is fully explained is worth 1."""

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
    """A stop word inside a name: enough to prefer the longer of two names."""
    sure_mention: float = 0.9
    """From here up a mention is certainly a name, and a reading that ignores it answers another question."""
    prominent: float = 0.1
    """For the namesake that is much the best connected: just enough to break a tie."""
    prominent_by: float = 2.0
    """How many times as many edges it needs as the next."""
    mentions_tried: int = 12
    """Enough for a name that several types share, and the ordinary words around it that are names too."""

    doer: float = 0.95
    """A verb matched by its doer, as `painted` is by `painter`."""
    part_of_phrase: float = 0.2
    """Lost in step with the share of a phrase that is absent: it separates relations that have a word in common."""
    function_word: float = 0.6
    """A cue made only of stop words, which a question may hold for other reasons."""
    similar_from: float = 1.5
    """Standard deviations above unrelated words at which similarity starts to count. This suits any model's scale."""
    similar_span: float = 4.0
    """The further deviations over which it rises to its most."""
    similar: float = 0.8
    """The most that similarity earns, which keeps it below any match of words."""
    least_similar: float = 0.45
    """Below this, a word is too far from a phrase to stand for it."""
    similar_lead: float = 1.5
    """The deviations by which it must be nearer to one relation than to the next. Otherwise it is only on the topic."""

    origin_type: float = 0.8
    """A word for the type that a step leaves. It does better as the type that the step before arrives at."""
    untyped_kind: float = 0.8
    """A noun for the nodes reached, where they have no type to check it against."""
    echo: float = 0.35
    """A relation named again in another phrase, which more likely asks for another step."""
    titled: float = 0.5
    """A type just before a name, as in `the town Ely`, says which namesake is meant."""
    expected_direction: float = 0.15
    """Word order breaks ties between directions. Between peers it decides."""
    focus: float = 0.5
    """For ending on the word that the question asks about. It orders steps that are named on both sides of a name."""
    asker: float = 0.5
    """For ending on what `who`, `when` or `where` wants."""
    distance: float = 0.05
    """Lost for each word between a name and its relation, when several names compete for the relations."""
    farthest: int = 8
    """The distance at which that stops growing, and at which a relation with no word at all is put."""

    named_step: float = 0.3
    """The cost of a step whose relation is named. With it, the shorter of two paths that explain as much wins."""
    typed_step: float = 0.5
    """The cost of a step of which only the far type is named."""
    silent_step: float = 0.8
    """The cost of a step that no word asks for. It pays only as the bridge to one that explains a word."""
    obvious_step: float = 0.15
    """Taken off those two where the relation goes without saying: it is the one just followed, or only a key."""

    longest_path: int = 3
    """Steps. Longer paths join almost anything to anything."""
    beam: int = 40
    """Readings kept at each length."""
    frontier: int = 2_000
    """Nodes looked at to learn which relations lead on from a step. The answer itself uses them all."""
    most_words: int = 24
    """Content words in a question. A longer one is prose, not a path."""
    longest_question: int = 100
    """Words of any kind, since stop words and names cost time too."""
    most_names: int = 3
    """Entities that one question may intersect."""

    least_coverage: float = 0.4
    """The share of the question, outside the name, that an answer must explain."""
    margin: float = 0.08
    """How far ahead of any other path the best must be."""

    answer_floor: float = 0.5
    """With every word accounted for, strength rises from here to 1 with how well the words match."""
    unnamed_step: float = 0.6
    """That rise is multiplied by this for each step whose relation had to be inferred."""
    route: float = 0.8
    """The shortest route answers how two things are connected, though a document may put it better."""
    incomplete: float = 0.48
    """The most strength for an answer that is cut or may lack parts: below any whole answer, and above any lead."""
    lead: float = 0.45
    """The most strength for a path that rests on a guess or leaves a word out, so that other stores still run."""
    neighbourhood: float = 0.35
    """The strength of a neighbourhood when the question is only a name. Each further word divides it."""


WEIGHTS = Weights()
