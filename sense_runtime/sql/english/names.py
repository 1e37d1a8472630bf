"""Finds the spans of a question that name one table or its columns."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, product

from sense_runtime.artifacts.catalog import Table
from sense_runtime.concurrency.cancellation import raise_if_cancelled
from sense_runtime.sql.english.costs import COSTS
from sense_runtime.sql.english.scope import Name, NamedColumn, NamedTable
from sense_runtime.sql.english.senses import Said
from sense_runtime.sql.english.sentence import Sentence
from sense_runtime.sql.english.symbols import Link, Mention, Subject
from sense_runtime.sql.english.vocabulary import Vocabulary
from sense_runtime.sql.english.wording import stem_list, word_list

_NAME_TOKENS = 7


def find_names(sentence: Sentence, words: list[Said], table: NamedTable, vocabulary: Vocabulary) -> Iterator[Link]:
    # A word of the table's name is no longer free to add where it names another table by itself.
    own = {word for word in table.stems if table.table in (_called(vocabulary, (word,), table.table) or [table.table])}
    # A column is tried only on spans that hold one of its words, which keeps wide tables cheap.
    touched = [
        (column, places)
        for column in table.columns.values()
        if (places := {place for place, word in enumerate(words) if not column.stems.isdisjoint(word.senses)})
    ]
    for start, end in sentence.spans(_NAME_TOKENS):
        raise_if_cancelled()
        said = [word for word in words[start:end] if word.text not in word_list("insideNames")]
        if not said or said[0] is not words[start] or sentence.is_request(start):
            continue
        others = _called(vocabulary, tuple(word.stem for word in said), table.table)
        others = [] if table.table in others else others
        whole = said[-1] is words[end - 1]
        if whole and not others and (cost := _table_cost(said, table)) is not None:
            yield Link(start, end, Subject(table.table.id), cost)
        # "The name of the artist" is better read as a column and its table, which the rest may then refer to.
        swallows = (
            len(said) < end - start and said[-1].stem in own and words[end - 2].text not in word_list("genitives")
        )
        for column, places in touched:
            if places.isdisjoint(range(start, end)) or not (whole or words[end - 1].text in column.column.name.lower()):
                continue
            # "Orders by status" is a grouping, and no name for the status of an order.
            if (sentence.words(start, end) & word_list("groupingWords")).difference(column.forms.values()):
                continue
            if swallows and all(name[-1] != said[-1].stem for name in column.names):
                continue
            # A name that holds the whole of its table's, as `order_line_id` does, may leave all of that out.
            free = table.stems if any(column.stems.issuperset(name) for name in table.names) else own
            if found := _mention(said, column, own if others else free, others, vocabulary):
                yield Link(start, end, *found)
                if number := column.as_number:
                    yield Link(start, end, replace(found[0], field=number), found[1] + COSTS.cast)
                if found[0].stand_in and column.refers_to and column.refers_to is not table.table and not others:
                    yield Link(start, end, Subject(column.refers_to.id, column.field), found[1])
    yield from _shared_heads(sentence, words, table, [column for column, _ in touched], vocabulary)


def _called(vocabulary: Vocabulary, name: Name, near: Table) -> list[Table]:
    """The tables of that very name which could be confused with `near`: those of its source, and those it refers to."""
    targets = {key.table for key in near.foreign_keys}
    return [one for one in vocabulary.tables_called.get(name, ()) if one.source == near.source or one.id in targets]


def _shared_heads(
    sentence: Sentence, words: list[Said], table: NamedTable, columns: list[NamedColumn], vocabulary: Vocabulary
) -> Iterator[Link]:
    """In "start and end dates", the first word names a column together with the last."""
    own = table.stems
    for place, (word, following) in enumerate(pairwise(words)):
        if following.text in word_list("joiners") and sentence.is_content(place):
            raise_if_cancelled()
            for head, column in product(words[place + 3 : place + _NAME_TOKENS], columns):
                if _find(word, column.stems - own) and (found := _mention([word, head], column, own, (), vocabulary)):
                    yield Link(place, place + 1, found[0], found[1] + COSTS.implied)


def _mention(
    said: list[Said], column: NamedColumn, own: set[str], others: Sequence[Table], vocabulary: Vocabulary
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
    # "How many credits" asks for their sum, and "how many ratings" does not.
    endings, measured = tuple(word_list("pluralEndings")), not column.stems.isdisjoint(stem_list("measureWords"))
    plural = column.column.name.lower().endswith(endings) or (
        said[-1].text.endswith(endings) and column.field.is_amount and not measured
    )
    amount = column.field.is_amount or bool(column.as_number)
    mention = Mention(
        column.field,
        stand_in=target is not None,
        needs_join=bool(target and vocabulary.tables[target.id].label) and opaque,
        tally=amount and (plural or not column.stems.isdisjoint(stem_list("tallyWords"))),
        computed=said[0].stem in stem_list("aggregateWords"),
    )
    return mention, cost


def _find(token: Said, name: Collection[str]) -> tuple[str, float] | None:
    """The word of `name` that a token stands for, and the cost of taking it so."""
    found = [(sense, cost) for sense, cost in token.senses.items() if sense in name]
    return min(found, key=lambda match: match[1]) if found else None


def _may_be_called(column: NamedColumn, head: Said) -> bool:
    """Whether a word may be added to the column's name: "country names" are what `country` holds."""
    if head.stem in stem_list("timeWords"):
        return column.field.is_date
    if head.stem in stem_list("amountWords"):
        return column.field.is_amount
    if head.stem not in stem_list("headWords"):
        return False
    if head.stem in stem_list("numberWords"):
        return column.field.kind == "number" or not column.stems.isdisjoint(stem_list("numberedWords"))
    coded = column.field.key and (column.refers_to is not None or column.stems & stem_list("keyWords"))
    return column.field.kind == "text" and not (coded and head.stem in stem_list("labelWords"))


def _is_other_form(token: Said, column: NamedColumn) -> bool:
    """Whether the word shares only its stem with the column's, as "rate" does with `rating`."""
    letters = "".join(word_list("numberLetters"))
    return column.forms.get(token.stem, token.text).rstrip(letters) != token.text.rstrip(letters)


def _table_cost(said: list[Said], table: NamedTable) -> float | None:
    costs = []
    for name in table.names:
        found = [match for token in said if (match := _find(token, name))]
        if len(dict(found)) == len(said):
            partial = COSTS.partial_table if len(found) < len(set(name)) else 0.0
            costs.append(partial + sum(cost for _, cost in found))
    return min(costs, default=None)


def _column_cost(said: list[Said], name: Name, own: set[str], column: NamedColumn) -> float | None:
    """What it costs to take the words as this name. The table's own words may be added or left out for free."""
    needed = [word for word in name if not any(other.startswith(word) for other in own)] or list(name)
    found: dict[str, float] = {}
    added = 0
    cost = COSTS.namesake if own.issuperset(name) else 0.0
    for token in said:
        if (match := _find(token, [word for word in name if word not in found])) is not None:
            found[match[0]] = 0.0 if token.stem in own and match[0] not in needed else match[1]
            if _is_other_form(token, column):
                # "Orders" are the table's rows, and never its `ordered_on`.
                if len(said) == 1 and token.stem in own:
                    return None
                cost += COSTS.other_form * (token.stem not in own)
        elif _may_be_called(column, token):
            added += 1
        elif token.stem not in own:
            return None
    missing = [word for word in needed if word not in found]
    content = [token for token in said if token.text not in word_list("glue")]
    # "Number" alone asks for a count, and is no short form of `phone_number`.
    content = [
        token
        for token in content
        if token.stem not in own and token.stem not in stem_list("countWords") | stem_list("orderWords")
    ]
    if len(missing) == len(needed) or (missing and (added or not content)):
        return None
    cost += COSTS.implied * added
    headless = needed[-1] in missing and needed[-1] not in stem_list("headWords")
    return cost + sum(found.values()) + COSTS.missing_words * len(missing) / len(needed) + COSTS.missing_head * headless
