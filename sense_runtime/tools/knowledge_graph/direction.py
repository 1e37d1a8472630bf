"""Reads from word order which end of a relation a named entity is at.

A phrase reads from subject to object, so a name before it is the subject and a name after it the object. Each of
these turns that round when the question has it and the phrase does not, or the other way about: a passive (`managed
by`), an owner (`parent of Ann`, `Ann's parent`), and a doer in place of its verb (`manager`).
"""

from collections.abc import Sequence

from sense_runtime.text.words import Word
from sense_runtime.tools.knowledge_graph.vocabulary import Phrase
from sense_runtime.tools.knowledge_graph.wording import agent_roots, listed


def reads_backward(question: Sequence[Word], name: range, position: int, phrase: Phrase) -> bool:
    """Whether the entity at `name` is the relation's object, given that the word at `position` means `phrase`."""
    texts = [word.text for word in question]
    around = texts[: name.start] + texts[name.stop :]
    possessive = position > name.stop and texts[name.stop] in listed("possessives")
    following = texts[position + 1 : name.start if position < name.start else None]
    owner = possessive or not listed("ownerMarkers").isdisjoint(following)
    passive = not listed("agentMarkers").isdisjoint(around)
    phrase_texts = {word.text for word in phrase.words}
    phrase_turned = not phrase_texts.isdisjoint(listed("ownerMarkers") | listed("agentMarkers"))
    turns = [
        possessive or position < name.start,
        (owner or passive) != phrase_turned,
        _doer_for_verb(question[position], phrase),
        phrase.backward,
    ]
    return sum(turns) % 2 == 1


def _doer_for_verb(word: Word, phrase: Phrase) -> bool:
    return any(
        (other.stem in agent_roots(word) and not agent_roots(other))
        or (word.stem in agent_roots(other) and not agent_roots(word))
        for other in phrase.telling
    )
