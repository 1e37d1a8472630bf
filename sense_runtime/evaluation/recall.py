"""Evidence recall's matching: finds which gold facts a text holds, as whole words or numbers."""

import math
import re
from collections.abc import Iterable

from sense_runtime.text.words import fold, words

Fact = str | int | float

# Not a part of an identifier, a date, a time or a longer number.
_NUMBER = re.compile(r"(?<![\w.])(?<!\d[-:/])(-?)(\d{1,3}(?:,\d{3})+(?!\d)|\d+)(\.\d+)?([eE][-+]?\d+)?(?!\w|[-:/.]\d)")
# A computed value may be shown rounded, but to no fewer places than money has.
_MIN_DECIMALS = 2
_ESCAPED_SPACE = re.compile(r"\\[nrt]")


def missing_facts(facts: Iterable[Fact], text: str) -> list[Fact]:
    """Case, accents and punctuation are forgiven. A number matches by value, so 5 is 5.0 but is not in 15 or 5.2."""
    folded = fold(text)
    # Tables show a line break in a value as \n.
    spaced = _spaced(text) + _spaced(_ESCAPED_SPACE.sub(" ", text))
    numbers = list(_NUMBER.finditer(text))
    exact = {_value(number) for number in numbers}
    rounded = [(_value(n), len(n[3]) - 1) for n in numbers if n[3] and not n[4] and len(n[3]) > _MIN_DECIMALS]

    def holds(fact: Fact) -> bool:
        if isinstance(fact, str) and not (number := _NUMBER.fullmatch(fact.strip())):
            return _spaced(fact) in spaced if words(fact) else fold(fact).strip() in folded
        value = _value(number) if isinstance(fact, str) and number else fact
        if value in exact or not isinstance(value, float):
            return value in exact
        return any(math.isclose(value, shown, abs_tol=0.5001 * 10**-places) for shown, places in rounded if shown)

    return [fact for fact in facts if not holds(fact)]


def _spaced(text: str) -> str:
    return f" {' '.join(word.text for word in words(text))} "


def _value(number: re.Match[str]) -> int | float:
    written = number[0].replace(",", "")
    # Python refuses to read a whole number of thousands of digits.
    return float(written) if number[3] or number[4] or len(written) > 100 else int(written)
