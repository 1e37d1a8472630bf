"""Compares the phrases that claim the same words."""

from collections.abc import Iterable, Iterator

from sense_runtime.errors import SenseError
from sense_runtime.sql.english.linking.vocabulary import Vocabulary
from sense_runtime.sql.english.meanings import Attribute, Entity, Phrase, Values, positions

_DECLARED = frozenset(("metric|exact", "segment|exact"))
_EXACT = _DECLARED | {"table|exact", "column|exact"}


def with_rivals(
    general: list[Phrase], specific: Iterable[Phrase], known: Vocabulary
) -> tuple[list[Phrase], list[Phrase]]:
    """Drops the guesses that a declared name outranks, and gives the rest features for what they are up against."""
    phrases = list(dict.fromkeys(specific))
    declared = [one for one in phrases if not _DECLARED.isdisjoint(one.features)]
    kept = [one for one in phrases if not any(_is_outranked(one, by) for by in declared)]
    kept = _without_namesakes(kept, known)
    exact = {one[:2] for one in kept if _is_exact(one)}
    values: dict[tuple[int, int], list[Values]] = {}
    for one in kept:
        if isinstance(one.meaning, Values):
            values.setdefault(one[:2], []).append(one.meaning)
    operators = {one[:2] for one in general if one.end - one.start > 1 and one.meaning.tag != "ignorable"}

    def compared(one: Phrase) -> Phrase:
        is_inside = any(start <= one.start and one.end <= end and (start, end) != one[:2] for start, end in operators)
        found = (*_name_rivals(one, exact), *_value_rivals(one, values, known), *["rival|operator"] * is_inside)
        return one._replace(features=one.features + found)

    return list(map(compared, general)), list(map(compared, kept))


def _is_outranked(phrase: Phrase, by: Phrase) -> bool:
    """A stored value or a table of the very same name is no guess."""
    if phrase[:2] == by[:2]:
        is_value = isinstance(phrase.meaning, Values) and "metric|exact" in by.features
        is_table = "table|exact" in phrase.features or phrase.meaning.tag == "sale"
        return _DECLARED.isdisjoint(phrase.features) and not is_value and not is_table
    return positions([by]) >= positions([phrase])


def _without_namesakes(phrases: list[Phrase], known: Vocabulary) -> list[Phrase]:
    """A band's name means the band, and not its album or its song of that name, unless the question speaks of those."""
    tables = {one.meaning.table for one in phrases if isinstance(one.meaning, Entity) and "table|exact" in one.features}
    columns = {one.meaning.expression for one in phrases if isinstance(one.meaning, Attribute) and is_named(one)}
    owners: dict[tuple[int, int], set[str]] = {}
    for one in phrases:
        if one.meaning.tag == "value-label" and one.meaning.field.table not in known.schema.roles:
            owners.setdefault(one[:2], set()).add(one.meaning.field.table)

    def is_namesake(phrase: Phrase) -> bool:
        if not isinstance(phrase.meaning, Values) or (field := phrase.meaning.field).key or field in columns:
            return False
        if phrase.meaning.tag == "value-label" and field.table in tables:
            return False
        return any(_belongs_to(field.table, owner, known) for owner in owners.get(phrase[:2], ()))

    return [one for one in phrases if not is_namesake(one)]


def _belongs_to(table: str, owner: str, known: Vocabulary) -> bool:
    try:
        path = known.schema.path(table, owner)
    except SenseError:
        return False
    return bool(path) and all(join.to_parent for join in path)


def is_named(phrase: Phrase) -> bool:
    """ "Who" and "name" fit almost any table, and so say nothing for one."""
    return not phrase.features[0].startswith("implied|") or phrase.features[0].startswith("implied|scale")


def _is_exact(phrase: Phrase) -> bool:
    is_value = isinstance(phrase.meaning, Values) and "value|partial" not in phrase.features
    return is_value or not _EXACT.isdisjoint(phrase.features)


def _name_rivals(phrase: Phrase, exact: set[tuple[int, int]]) -> Iterator[str]:
    kind = phrase.features[0].partition("|")[0] if phrase.features else "constant"
    if phrase[:2] in exact and not _is_exact(phrase):
        yield from ("rival|exact",) * (kind not in ("operator", "constant")) + (f"rival|exact|{kind}",)
    if any(start <= phrase.start and phrase.end <= end and (start, end) != phrase[:2] for start, end in exact):
        yield from ("rival|longer", f"rival|longer|{kind}")


def _value_rivals(phrase: Phrase, values: dict[tuple[int, int], list[Values]], known: Vocabulary) -> Iterator[str]:
    """A name that is both an artist's and a song's is more likely meant as the one of which there are fewer."""
    if isinstance(own := phrase.meaning, Values) and len(rivals := values[phrase[:2]]) > 1:
        sizes = [known.schema.tables[one.field.table].rows for one in rivals if one.tag == "value-label"]
        if sizes:
            is_first = own.tag == "value-label" and known.schema.tables[own.field.table].rows == min(sizes)
            yield f"rival|name of a row|{is_first}|{own.tag}"
