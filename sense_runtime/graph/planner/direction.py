"""Infers a relation's direction from word order.

A phrase reads from subject to object, so a name before it is the subject and a name after it the object. Each of
these reverses that when only one of the question and the phrase has it: a passive (`managed by`), a possessive
(`parent of Ann`, `Ann's parent`), and an agent noun in place of its verb (`manager`).
"""

from collections.abc import Sequence
from itertools import takewhile

from sense_runtime.graph.planner.vocabulary import Phrase
from sense_runtime.graph.planner.word_lists import agent_roots, root, word_list
from sense_runtime.text.words import Word


def reads_backward(question: Sequence[Word], name: range, position: int, phrase: Phrase, shared: bool) -> bool:
    """Whether the entity at `name` is the relation's object, given that the word at `position` means `phrase`.

    With `shared` ("the same … as"), the answer has the same role as the named entity, so their order says nothing.
    """
    following = _function_words_after(question, position)
    possessive = _is_possessed(question, name, position)
    # `which parent` asks what `the parent of` does.
    asked = position > 0 and question[position - 1].text in word_list("nounWhWords")
    owner = possessive or asked or not word_list("ownerMarkers").isdisjoint(following)
    passive = not word_list("agentMarkers").isdisjoint([question[0].text, *following])
    phrase_texts = {word.text for word in phrase.words}
    phrase_turned = not phrase_texts.isdisjoint(word_list("ownerMarkers") | word_list("agentMarkers"))
    turns = [
        (possessive or asked or position < name.start) and not shared,
        (passive or (owner and not shared)) != phrase_turned,
        _agent_noun_for_verb(question[position], phrase),
        phrase.backward,
    ]
    return sum(turns) % 2 == 1


def is_owned(question: Sequence[Word], name: range, position: int) -> bool:
    """Whether the word at `position` makes a whole noun phrase with the name: `the parent of Ann`, `Ann's parent`."""
    has_of = not word_list("ownerMarkers").isdisjoint(_function_words_after(question, position))
    return (position < name.start and has_of) or _is_possessed(question, name, position)


def is_unambiguous(question: Sequence[Word], name: range, position: int, phrase: Phrase) -> bool:
    """Whether the question has the phrase just as it is written, so that its direction is certain.

    That is `the parent of Ann` or `Ann's parent` for `parent of`, and `who supplies Ann` or `who does Ann supply` for
    `supplies`.
    """
    texts = [word.text for word in phrase.words]
    if texts[-1] in word_list("ownerMarkers"):
        return is_owned(question, name, position)
    asks_for_subject = (position, name.start) == (1, 2) and texts == [question[position].text]
    verb_last = name.start == 2 and question[1].is_stop and name.stop == position == len(question) - 1
    asks_for_object = verb_last and [word.stem for word in phrase.words] == [question[position].stem]
    return question[0].text in word_list("whWords") - word_list("kindWhWords") and (asks_for_subject or asks_for_object)


def _is_possessed(question: Sequence[Word], name: range, position: int) -> bool:
    return position > name.stop and question[name.stop].text in word_list("possessives")


def _function_words_after(question: Sequence[Word], position: int) -> list[str]:
    return [word.text for word in takewhile(lambda word: word.is_stop, question[position + 1 :])]


def _agent_noun_for_verb(word: Word, phrase: Phrase) -> bool:
    return any(
        (root(other) in agent_roots(word) and not agent_roots(other))
        or (root(word) in agent_roots(other) and not agent_roots(word))
        for other in phrase.keywords
    )
