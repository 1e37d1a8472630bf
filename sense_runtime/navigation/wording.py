"""Reads what a query's wording asks for, and the concepts that it names."""

from itertools import groupby

from sense_runtime.text.language import question_form
from sense_runtime.text.names import Span
from sense_runtime.text.question_forms import first_phrase
from sense_runtime.text.words import Word, phrase_key, words

_MOST_PHRASES = 5


def cue_in(text: str, form: str) -> str | None:
    """The first phrase of a question form that the text holds, in any inflection."""
    stems = f" {phrase_key(text)} "
    inflected = (phrase for phrase in question_form(form) if f" {phrase_key(phrase)} " in stems)
    return next(inflected, None) or first_phrase(text, question_form(form))


def sub_phrases(text: str) -> list[str]:
    """The runs of content words, where there are several."""
    runs = [list(run) for is_stop, run in groupby(words(text), lambda word: word.is_stop) if not is_stop]
    return [_spanned(text, run) for run in runs[:_MOST_PHRASES]] if len(runs) > 1 else []


def concepts_in(text: str, names: list[Span]) -> list[str]:
    """What is left between the words that ask for a strategy or join two concepts. Names stay whole."""
    parts = words(text)
    kept = {place for start, end in names for place in range(start, end)}
    cuts = _places(parts, ("path", "intersection", "exploration", "zoom", "joiner", "request")) - kept
    pieces: list[list[Word]] = [[]]
    for place, word in enumerate(parts):
        if place in cuts or (
            place and place not in kept and set(text[parts[place - 1].end : word.start]) & set(",;:?")
        ):
            pieces.append([])
        if place not in cuts:
            pieces[-1].append(word)
    content = ([word for word in piece if not word.is_stop] for piece in pieces)
    return list(dict.fromkeys(_spanned(text, piece) for piece in content if piece))


def _places(parts: list[Word], forms: tuple[str, ...]) -> set[int]:
    stems = [word.stem for word in parts]
    phrases = [phrase_key(phrase).split() for form in forms for phrase in question_form(form)]
    return {
        place
        for phrase in phrases
        for start in range(len(stems))
        if stems[start : start + len(phrase)] == phrase
        for place in range(start, start + len(phrase))
    }


def _spanned(text: str, run: list[Word]) -> str:
    return text[run[0].start : run[-1].end]
