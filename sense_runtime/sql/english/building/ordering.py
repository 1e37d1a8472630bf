"""Settles the order: what a superlative ranks by, how many rows it takes, and which way a sort goes."""

from collections.abc import Iterator

from sense_runtime.sql.english.building.draft import Draft, SortKey, Term
from sense_runtime.sql.english.linking.implied import assumption, revenues, total, units_sold
from sense_runtime.sql.english.meanings import Attribute, Entity, Measure, Ranking, single, tables_in
from sense_runtime.sql.english.wording import ENGLISH
from sense_runtime.sql.query import Aggregate

_USUAL_TOP = 10
_ORDER_OPERATORS = ("sort", "direction", "alphabetical")


def orders(draft: Draft) -> Iterator[Draft]:
    return _ranked(draft) if draft.rankings else _sorted(draft)


def _ranked(draft: Draft) -> Iterator[Draft]:
    termed = [one for one in draft.rankings if one.term]
    if len(termed) + len(draft.keys) > 1 and {key.term for key in draft.keys} != {one.term for one in termed}:
        return
    ranking = (termed or draft.rankings)[-1]
    named = [one.term for one in termed if one.term] or [key.term for key in draft.keys[:1]]
    is_plural = any(one.tag in ("entities", "sums") for one in draft.entities[:1])
    draft = draft.but(f"rankings={len(draft.rankings)}", rankings=(), used=_ORDER_OPERATORS)
    if ranking.is_implied and not (draft.shown or draft.entities or draft.groups):
        draft = draft.but(entities=tuple(map(Entity, tables_in(named[0]))))
    options = [(named[0], draft)] if named else _unnamed_terms(draft, ranking)
    for term, chosen in options:
        keys = (SortKey(term, ranking.descending),)
        if draft.limit:
            yield chosen.but("limit|given", keys=keys)
        elif is_plural and ranking.words in ENGLISH.words("topWords") and not termed:
            yield chosen.but("limit|usual", keys=keys, limit=_USUAL_TOP, note=f"The first {_USUAL_TOP} are shown.")
        else:
            yield chosen.but(f"limit|1|{is_plural}", keys=keys, limit=1)


def _unnamed_terms(draft: Draft, ranking: Ranking) -> Iterator[tuple[Term, Draft]]:
    """What "top" or "biggest" may mean where nothing follows it."""
    verb = any(one.tag == "sale" for one in draft.entities)

    def option(term: Term, kind: str, *notes: str) -> tuple[Term, Draft]:
        chosen = draft.but(f"rank by|{kind}", f"rank by|{kind}|{ranking.words}", f"rank by|{kind}|verb={verb}")
        return term, chosen._replace(notes=draft.notes + notes)

    shown = [one for one in draft.shown if isinstance(one, Measure) or (isinstance(one, Attribute) and one.is_amount)]
    if shown:
        yield option(shown[-1], f"shown {type(shown[-1]).__name__}")
        return
    subject, conventions = draft.subject, draft.known.model.conventions
    for table in draft.related:
        if (
            subject
            and table != subject
            and Entity(table) not in draft.entities
            and draft.relation(subject, table) != "parent"
        ):
            yield option(single(Aggregate("count", table), "count", "count"), "count")
    for amount in filter(None, (conventions.amount(one.table) for one in draft.entities if one.tag != "sale")):
        note = assumption(amount, "The amount", draft.known)
        yield option(Attribute(amount.expression, "amount", "amount"), f"amount|{amount.table == subject}", note)
    if (
        subject
        and any(one.tag in ("text", "key") for one in draft.dimensions)
        and not any(one.tag == "entity" for one in draft.entities)
    ):
        yield option(single(Aggregate("count", subject), "count", "count"), "own rows")
    for kind, phrases in (("revenue", revenues(draft.known)), ("units", units_sold(draft.known))):
        for phrase in phrases:
            term, chosen = option(phrase.meaning, kind, f"The ranking is by {phrase.meaning.names[0]}.", *phrase.notes)
            yield term, chosen.but(*phrase.features)
    for lines in conventions.lines(subject) if subject and not revenues(draft.known) else ():
        if each := conventions.amount(lines):
            yield option(total(each, "amount"), "lines", assumption(each, "The amount", draft.known))


def _sorted(draft: Draft) -> Iterator[Draft]:
    stated = draft.operators.get("direction") or draft.operators.get("alphabetical")
    is_told = any(role in draft.operators for role in _ORDER_OPERATORS)
    if not draft.keys and not is_told:
        yield from [draft] * (not draft.limit)
        return
    is_alphabetical = "alphabetical" in draft.operators
    draft = draft.but(f"sort|told={is_told}|limit={bool(draft.limit)}", used=_ORDER_OPERATORS)
    options = [draft] if draft.keys else _implied_keys(draft, stated == "max" if stated else None, is_alphabetical)
    for option in options:
        term, descending = option.keys[0]
        for guess in (False, True) if descending is None else (descending,):
            feature = (
                f"sort|descending={guess}|{type(term).__name__}|told={is_told}" if descending is None else "sort|stated"
            )
            yield option.but(feature, keys=(SortKey(term, guess), *option.keys[1:]))


def _implied_keys(draft: Draft, descending: bool | None, is_alphabetical: bool) -> Iterator[Draft]:
    """What "in descending order" sorts by when it names no column."""
    for at, shown in enumerate(draft.shown):
        label = draft.known.tables[shown.table].label if isinstance(shown, Entity) else ()
        term = draft.known.column(label[0]).attribute if label else shown
        if not isinstance(term, Entity) and (not is_alphabetical or term.tag in ("text", "label", "key")):
            place = "only" if len(draft.shown) == 1 else "first" if not at else "later"
            yield draft.but(
                f"sort by shown|{place}|{type(term).__name__}",
                f"sort by shown|{place}",
                keys=(SortKey(term, descending),),
            )
