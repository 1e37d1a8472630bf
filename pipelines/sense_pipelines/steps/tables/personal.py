"""Points out the columns that look like personal data, by their names and their commonest values."""

import re

from sense_pipelines.sources.word_lists import word_list
from sense_runtime.artifacts.catalog import Column, Table
from sense_runtime.text.words import spell_out

_FORMATS = re.compile(
    r"[^\s@]+@[\w-]+(\.[\w-]+)+"  # An email address.
    r"|\+\d{1,3}[ .-]?(\(?\d[ )-]{0,2}){7,13}"  # An international phone number.
    r"|\d{3}-\d\d-\d{4}"  # A US Social Security number.
    r"|[A-Z]{2}\d\d( ?[A-Z\d]{4}){3,7}( ?[A-Z\d]{1,3})?"  # An IBAN.
    r"|[2-6]\d{3}([ -]\d{4}){3}"  # A payment card's number.
)


def personal_columns(table: Table) -> list[str]:
    """As `source.table.column`. A word such as `name` counts only in a table that is evidently of people."""
    is_of_people = _ends_with(table.name, "people") or any(_ends_with(one.name, "lastNames") for one in table.columns)
    return [f"{table.id}.{column.name}" for column in table.columns if _is_personal(column, is_of_people)]


def _is_personal(column: Column, is_of_people: bool) -> bool:
    if 2 * sum(_FORMATS.fullmatch(value.strip()) is not None for value in column.examples) > len(column.examples):
        return True
    words = _words(column.name)
    if column.type == "BOOLEAN" or not words or words[0] in word_list("flagsAndCounts"):
        return False
    if any(_ends_with(column.name, kind) for kind in ("personalData", "firstNames", "lastNames")):
        return True
    is_owned = words[0] in word_list("people")
    return (is_of_people or is_owned) and "".join(words[is_owned:]) in _joined("ofPeople")


def _words(name: str) -> list[str]:
    words = re.findall(r"[^\W\d_]+", spell_out(name).lower())
    while len(words) > 1 and words[-1] in word_list("personalEndings"):
        words.pop()
    return words


def _ends_with(name: str, kind: str) -> bool:
    words, known = _words(name), _joined(kind)
    return any("".join(words[at:]) in known for at in range(len(words)))


def _joined(kind: str) -> set[str]:
    return {phrase.replace(" ", "") for phrase in word_list(kind)}
