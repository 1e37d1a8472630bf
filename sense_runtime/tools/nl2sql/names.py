"""Finds the spans of a question that name one table or its columns."""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise, product

from sense_runtime.artifacts.catalog import Table
from sense_runtime.text.words import Word, stem
from sense_runtime.tools.nl2sql.costs import COSTS
from sense_runtime.tools.nl2sql.sentence import Sentence
from sense_runtime.tools.nl2sql.symbols import Link, Mention, Subject
from sense_runtime.tools.nl2sql.vocabulary import Name, NamedColumn, NamedTable, Vocabulary
from sense_runtime.tools.nl2sql.wording import mapping, stem_list, synonyms, word_list

_NAME_TOKENS = 7
_SHORTEST_PREFIX = 3


def find_names(sentence: Sentence, table: NamedTable, vocabulary: Vocabulary) -> Iterator[Link]:
    # A word of the table's name is no longer free to add where it names another table by itself.
    own = {word for word in table.stems if table.table in vocabulary.tables_called.get((word,), [table.table])}
    # A column is tried only on spans that hold one of its words, which keeps wide tables cheap.
    touched = {
        name: {place for place, token in enumerate(sentence.tokens) if _find(token, column.stems)}
        for name, column in table.columns.items()
    }
    for start, end in sentence.spans(_NAME_TOKENS):
        said = [token for token in sentence.tokens[start:end] if token.text not in word_list("insideNames")]
        if not said or said[0] is not sentence.tokens[start] or sentence.is_request(start):
            continue
        others = vocabulary.tables_called.get(tuple(token.stem for token in said), [])
        others = [] if table.table in others else others
        whole = said[-1] is sentence.tokens[end - 1]
        if whole and not others and (cost := _table_cost(said, table)) is not None:
            yield Link(start, end, Subject(), cost)
        for name, column in table.columns.items():
            if touched[name].isdisjoint(range(start, end)):
                continue
            if not whole and sentence.tokens[end - 1].text not in column.column.name.lower():
                continue
            if found := _mention(said, column, own, others):
                yield Link(start, end, *found)
    yield from _shared_heads(sentence, table)


def _shared_heads(sentence: Sentence, table: NamedTable) -> Iterator[Link]:
    """In "start and end dates", the first word names a column together with the last."""
    tokens, own = sentence.tokens, table.stems
    for place, (token, following) in enumerate(pairwise(tokens)):
        if following.text in word_list("joiners") and sentence.is_content(place):
            for head, column in product(tokens[place + 3 : place + _NAME_TOKENS], table.columns.values()):
                if _find(token, column.stems - own) and (found := _mention([token, head], column, own, ())):
                    yield Link(place, place + 1, found[0], found[1] + COSTS.implied)


def _mention(
    said: list[Word], column: NamedColumn, own: set[str], others: Sequence[Table]
) -> tuple[Mention, float] | None:
    """The words as a name of the column, and the cost. `others` are the other tables that have this very name."""
    costs = [cost for name in column.names if (cost := _column_cost(said, name, own, column)) is not None]
    cost = min(costs, default=None)
    stems = {token.stem for token in said}
    # "Customers" means the rows of that table, and only a key to them or a column of that very name can stand in.
    target = column.refers_to if column.refers_to in others else None
    if others and (target or (column.field.key and cost is not None)):
        cost, target = (cost if cost is not None else COSTS.missing_words) + COSTS.stand_in, target or others[0]
    elif others and cost:
        return None
    if cost is None:
        return None
    target = target or (None if stems & stem_list("keyWords") else column.refers_to)
    # A key that is text and is not called an id, such as a country's name or code, reads well enough by itself.
    opaque = column.field.kind != "text" or not column.stems.isdisjoint(stem_list("keyWords"))
    plural = column.column.name.lower().endswith(tuple(word_list("pluralEndings")))
    mention = Mention(
        column.field,
        stand_in=target is not None,
        needs_join=bool(target and target.label) and opaque,
        tally=column.field.is_amount and (plural or not column.stems.isdisjoint(stem_list("tallyWords"))),
        computed=said[0].stem in stem_list("aggregateWords"),
    )
    return mention, cost


def _find(token: Word, name: Collection[str]) -> tuple[str, float] | None:
    """The word of `name` that a token stands for, and the cost of taking it so."""
    for spelling in (token.stem, stem(mapping("abbreviations").get(token.text, ""))):
        if spelling in name:
            return spelling, 0.0
    for word in name:
        # Names are often clipped: `lat` for latitude. A whole word, such as `count` in country, is not a clipping.
        clipped = _SHORTEST_PREFIX <= len(word) <= len(token.text) - 2 and token.text.startswith(word)
        if word in synonyms().get(token.stem, ()) or (clipped and word not in stem_list("nameParts")):
            return word, COSTS.loose_word
    return None


def _may_be_called(column: NamedColumn, head: Word) -> bool:
    """Whether a word may be added to the column's name: "country names" are what `country` holds."""
    if head.stem in stem_list("numberWords"):
        return column.field.kind == "number"
    coded = column.field.key and (column.refers_to is not None or column.stems & stem_list("keyWords"))
    return column.field.kind == "text" and not (coded and head.stem in stem_list("labelWords"))


def _table_cost(said: list[Word], table: NamedTable) -> float | None:
    costs = []
    for name in table.names:
        found = [match for token in said if (match := _find(token, name))]
        if len(dict(found)) == len(said):
            partial = COSTS.partial_table if len(found) < len(set(name)) else 0.0
            costs.append(partial + sum(cost for _, cost in found))
    return min(costs, default=None)


def _column_cost(said: list[Word], name: Name, own: set[str], column: NamedColumn) -> float | None:
    """What it costs to take the words as this name. The table's own words may be added or left out for free."""
    needed = [word for word in name if not any(other.startswith(word) for other in own)] or list(name)
    found: dict[str, float] = {}
    added = 0
    cost = COSTS.namesake if own.issuperset(name) else 0.0
    for token in said:
        if (match := _find(token, [word for word in name if word not in found])) is not None:
            found[match[0]] = 0.0 if token.stem in own and match[0] not in needed else match[1]
        elif token.stem in stem_list("headWords") and _may_be_called(column, token):
            added += 1
        elif token.stem not in own:
            return None
    missing = [word for word in needed if word not in found]
    content = [token for token in said if token.text not in word_list("glue")]
    if len(missing) == len(needed) or (missing and (added or not content)):
        return None
    cost += COSTS.implied * added
    headless = needed[-1] in missing and needed[-1] not in stem_list("headWords")
    return cost + sum(found.values()) + COSTS.missing_words * len(missing) / len(needed) + COSTS.missing_head * headless
