"""Splits a query into concepts and sub-phrases, and finds the cue words that suggest a navigation strategy."""

from itertools import groupby

from sense_runtime.text.language import question_form
from sense_runtime.text.names import Span
from sense_runtime.text.question_forms import first_phrase
from sense_runtime.text.words import Word, phrase_key, words

_MAX_PHRASES = 5


def find_cue(text: str, form: str) -> str | None:
    """The first phrase of a question form that the text holds, in any inflection."""
    stems = f" {phrase_key(text)} "
    inflected = (phrase for phrase in question_form(form) if f" {phrase_key(phrase)} " in stems)
    return next(inflected, None) or first_phrase(text, question_form(form))


def sub_phrases(text: str) -> list[str]:
    """The runs of content words, where there are several."""
    runs = [list(run) for is_stop, run in groupby(words(text), lambda word: word.is_stop) if not is_stop]
    return [_source_text(text, run) for run in runs[:_MAX_PHRASES]] if len(runs) > 1 else []


def split_concepts(text: str, names: list[Span]) -> list[str]:
    """Split the text at punctuation, and at words that ask for a strategy or join concepts. Names stay whole."""
    parts = words(text)
    kept = {at for start, end in names for at in range(start, end)}
    cuts = _phrase_positions(parts, ("path", "intersection", "exploration", "zoom", "joiner", "request")) - kept
    pieces: list[list[Word]] = [[]]
    for at, word in enumerate(parts):
        if at in cuts or (at and at not in kept and set(text[parts[at - 1].end : word.start]) & set(",;:?")):
            pieces.append([])
        if at not in cuts:
            pieces[-1].append(word)
    content = ([word for word in piece if not word.is_stop] for piece in pieces)
    return list(dict.fromkeys(_source_text(text, piece) for piece in content if piece))


def _phrase_positions(parts: list[Word], forms: tuple[str, ...]) -> set[int]:
    stems = [word.stem for word in parts]
    phrases = [phrase_key(phrase).split() for form in forms for phrase in question_form(form)]
    return {
        at
        for phrase in phrases
        for start in range(len(stems))
        if stems[start : start + len(phrase)] == phrase
        for at in range(start, start + len(phrase))
    }


def _source_text(text: str, run: list[Word]) -> str:
    return text[run[0].start : run[-1].end]
