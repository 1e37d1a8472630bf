"""The features of a path, and their fitted weights."""

from collections.abc import Mapping
from pathlib import Path

from sense_runtime.retrieval.linear_model import load_weights

Features = Mapping[str, float]

# These rank the paths of one question.
RANKING = {
    "meaning": "The cosine of the question and the path written out, less that of the best such path",
    # Of each word that a step or a name accounts for.
    "word": "It is a word of the relation, of the type at either end, or of the name",
    "synonym": "It is a synonym of one",
    "guess": "Otherwise, how near it is by embedding to the relation, to either type, or to some nodes' names",
    "repeat": "Another word of the step has already matched the same word of the relation",
    "nested": "It has `of` or `'s`, and so wants a step to itself, but the step has another phrase",
    # Of each step.
    "step": "Always 1",
    "relation_word": "Its words have the relation's whole name, or a whole cue",
    "relation_part": "They have a part of one",
    "relation_synonym": "They have only a synonym",
    "relation_similarity": "Otherwise, how near the nearest is to it",
    "target_word": "They name the type that it arrives at",
    "target_similarity": "Otherwise, how near the nearest is to that type, or to the names of some of its nodes",
    "wordless": "It has no word, and its relation is not merely named after its ends, as most foreign keys are",
    "converse": "Word order gives the other direction",
    "converse_plain": "It does so by a noun, or by a verb right after `who`, which leave less doubt",
    "converse_peers": "It does so for a relation between things of one kind",
    "returns": "It goes back along the last step",
    "returns_else": "It does so, and the question has a word such as `else` or `same`",
    "returns_same": "That word is one such as `same`",
    "condition": "It leads from another name, and only narrows the nodes reached",
    "support": "The share of the nodes reached that have such an edge",
    "empty": "None has",
    # Of each name.
    "name_plain": "It is one ordinary word in lower case. This counts twice beside a sure name",
    "name_recased": "The node's name has other capitals, or other endings",
    "name_partial": "It is a part of the node's name",
    # Of the last step.
    "focus_word": "It takes what the question asks for, by a word or a synonym",
    "focus_similarity": "Otherwise, how near it is to that",
    "answer_type": "How well its nodes suit `who`, `when` or `where`",
}
# These give the probability that the best path is right, which it is not if the graph lacks what is asked for.
CONFIDENCE = {
    "bias": "Always 1",
    "rank": "The logarithm of its probability among the paths",
    "weak_words": "The sum of how far each word is from being matched",
    "weakest_step": "The least that any step is named",
    "focus": "How well the last step fits what the question asks for",
    "wrong_kind": "How ill its ends suit `when` or `where`",
    "empty": "As above",
}
WEIGHTS_FILE = Path(__file__).with_name("weights.json")
RANKING_WEIGHTS, CONFIDENCE_WEIGHTS = load_weights(WEIGHTS_FILE, ranking=RANKING, confidence=CONFIDENCE)


def total(*parts: Features) -> dict[str, float]:
    summed: dict[str, float] = {}
    for features in parts:
        for name, value in features.items():
            summed[name] = summed.get(name, 0.0) + value
    return summed
