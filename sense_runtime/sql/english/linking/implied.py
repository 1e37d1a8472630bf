"""Finds the words that speak of a column without naming it, such as "heaviest", "revenue", "sold" and "late"."""

from collections.abc import Collection, Iterator
from functools import cache

from sense_runtime.sql.english.linking.operators import Spelling, spelling, spellings_in
from sense_runtime.sql.english.linking.vocabulary import NamedTable, Vocabulary, name_of
from sense_runtime.sql.english.meanings import Attribute, Condition, Entity, Measure, Operator, Phrase, single
from sense_runtime.sql.english.sentence import Sentence
from sense_runtime.sql.english.wording import ENGLISH, Scale, scales, units, word_classes
from sense_runtime.sql.query import Aggregate, Call, Expr, Field, Test, kind_of, operation, tables_of
from sense_runtime.sql.semantics.conventions import Amount
from sense_runtime.sql.wording import WORDING

_SCALE_ROLES = {"max": "extreme", "min": "extreme", ">": "compare", "<": "compare", "units": "unit"}
_MAX_SALES_TABLES = 3


def implied_stems(sentence: Sentence) -> Iterator[tuple[int, Collection[str]]]:
    """Each position at which a phrase implies a column, with the stems that such a column's name may hold."""
    return ((start, scale.columns) for start, _, said in spellings_in(sentence) for _, scale in _scales().get(said, ()))


def find_implied(sentence: Sentence, operators: list[Phrase], table: NamedTable, known: Vocabulary) -> Iterator[Phrase]:
    for start, end, said in spellings_in(sentence):
        for use, scale in _scales().get(said, ()):
            for attribute in _on_scale(table, scale):
                words = " ".join(said)
                meaning = attribute if use == "asks" else Operator(_SCALE_ROLES[use], use, words, attribute)
                yield Phrase(start, end, meaning, (f"implied|scale|{use}",))
    for at, token in enumerate(sentence.tokens):
        if table.holds_people and token.text in ENGLISH.words("peopleWords") | ENGLISH.words("personQuestions"):
            yield Phrase(at, at + 1, Entity(table.id), (f"implied|person|{token.text}|{min(at, 1)}",))
        for closing in _closing_times(table) if token.text in ENGLISH.words("openWords") else ():
            note = f"{token.text.capitalize()} is taken to mean no {closing.column}."
            yield Phrase(at, at + 1, Condition((Test(closing, "null"),), "flag"), ("implied|open",), (), (note,))
    is_named = any(token.stem in table.stems for token in sentence.tokens)
    for phrase in operators:
        if (
            phrase.meaning.role == "money"
            and phrase.end < len(sentence)
            and sentence.tokens[phrase.end].stem in table.all_stems - table.stems
        ):
            continue  # In "total tax", the word is not the row's amount.
        for implied, notes in _of_operator(phrase.meaning, table, known):
            is_borrowed = isinstance(implied, Attribute) and len(tables_of(implied.expression)) > 1
            if is_borrowed and phrase.meaning.words in ENGLISH.words("priceWords") and not is_named:
                continue  # What a thing costs is its price, and not what its sales come to.
            feature = f"implied|{phrase.meaning.role}|{phrase.meaning.words}"
            yield Phrase(phrase.start, phrase.end, implied, (f"implied|{phrase.meaning.role}", feature), (), notes)


def find_sales(sentence: Sentence, known: Vocabulary) -> Iterator[Phrase]:
    """The words of trade, which lead to the table of sales whatever it is called."""
    nouns = {name: _spellings(f"{name}Synonyms") for name in ("revenue", "units", "gross", "discounts")}
    for start, end, said in spellings_in(sentence):
        word = " ".join(said)
        is_sale, is_earning = word in ENGLISH.words("salesVerbs"), word in ENGLISH.words("revenueVerbs")
        is_revenue = (is_earning or said in nouns["revenue"]) and not _is_other_money(sentence, start, known)
        for measure in revenues(known) if is_revenue else ():
            yield measure._replace(start=start, end=end, features=(*measure.features, f"sales|revenue|{word}"))
        for amount in _sales(known) if said in nouns["gross"] or said in nouns["discounts"] else ():
            if gross := amount.gross:
                discount = Amount(
                    amount.table,
                    operation("-", gross.expression, amount.expression),
                    f"{gross.formula} less the amount",
                )
                name, chosen = ("gross_revenue", gross) if said in nouns["gross"] else ("discounts", discount)
                yield Phrase(
                    start,
                    end,
                    total(chosen, name),
                    (f"sales|{name}",),
                    (),
                    (assumption(chosen, word.capitalize(), known),),
                )
        for measure in units_sold(known) if is_sale or said in nouns["units"] else ():
            yield measure._replace(start=start, end=end, features=(*measure.features, f"sales|units|{word}"))
        for rank, amount in enumerate(_sales(known) if is_sale or said in nouns["revenue"][1:2] else ()):
            yield Phrase(start, end, Entity(amount.table, "sale"), (f"sales|rank={rank}", f"sales|rows|{word}"))


def _is_other_money(sentence: Sentence, at: int, known: Vocabulary) -> bool:
    """What "we spent" is no revenue. Nor is what a customer "paid", where payments have a table of their own."""
    word, before = sentence.tokens[at].text, sentence.tokens[at - 1].text if at else ""
    if word in ENGLISH.words("outlayVerbs") and before in ENGLISH.words("ourselves"):
        return True
    if word not in ENGLISH.words("paymentVerbs"):
        return False
    payments = {
        table for noun in ENGLISH.stems("paymentNouns") for table, _, is_table in known.uses.get(noun, ()) if is_table
    }
    return _is_received(sentence, at) or bool(payments - {one.table for one in _sales(known)[:1]})


def _is_received(sentence: Sentence, at: int) -> bool:
    """Whether the money goes to someone, as in "Ann's pay", "her pay" and "what is Ann paid"."""
    start = at
    while start and sentence.is_marked(start - 1):
        start -= 1
    before = sentence.tokens[start - 1].text if start else ""
    if start < at:  # A name comes straight before the word.
        return word_classes().get(before) == "BE"
    return before == "s" or word_classes().get(before) == "THEIR"


def revenues(known: Vocabulary) -> list[Phrase]:
    """What revenue may be. A declared metric of that name leaves nothing to guess."""
    guesses = [
        Phrase(0, 0, total(amount, "revenue"), (f"sales|rank={rank}",), (), (assumption(amount, "Revenue", known),))
        for rank, amount in enumerate(_sales(known))
    ]
    return _declared("revenueSynonyms", known) or guesses


def units_sold(known: Vocabulary) -> list[Phrase]:
    conventions, guesses = known.model.conventions, []
    for rank, table in enumerate(
        dict.fromkeys(one for sale in _sales(known) for one in (*conventions.lines(sale.table), sale.table))
    ):
        if quantity := conventions.quantity(table):
            measure = single(Aggregate("sum", table, quantity), "units", "units")
            guesses.append(Phrase(0, 0, measure, (f"sales|rank={rank}",)))
    return _declared("unitsSynonyms", known) or guesses[:1]


def total(amount: Amount, name: str) -> Measure:
    return single(Aggregate("sum", amount.table, amount.expression), name, "revenue")


def assumption(amount: Amount, subject: str, known: Vocabulary) -> str:
    table = known.schema.tables[amount.table].name
    source = f"{table}.{amount.formula}" if amount.formula.isidentifier() else f"{amount.formula} in {table}"
    return f"{subject} is taken to be {source}."


def elapsed(start: Expr, end: Expr, unit: str) -> Attribute:
    """The time between two dates. It is in whole days unless both have a time of day."""
    if unit == "day" and "date" in (kind_of(start), kind_of(end)):
        return Attribute(Call("date_diff('day', {}, {})", (start, end)), "days", "amount", "days")
    seconds = 86_400 if unit == "day" else 3_600
    difference = Call(f"date_diff('second', {{}}, {{}}) / {seconds}", (start, end), is_operator=True)
    return Attribute(difference, f"{unit}s", "amount", f"{unit}s")


def price_of(table: NamedTable, known: Vocabulary) -> Attribute | None:
    """What one of the table's things costs, unless its rows have an amount of their own, as those of sales do."""
    conventions = known.model.conventions
    price = None if conventions.amount(table.id) else conventions.price(table.id)
    return known.column(price).attribute if price else None


def _sales(known: Vocabulary) -> list[Amount]:
    return known.model.conventions.sales[:_MAX_SALES_TABLES]


def _declared(synonyms: str, known: Vocabulary) -> list[Phrase]:
    for wanted in map(name_of, WORDING.phrases(synonyms)[:2]):
        for metric, names in known.definitions:
            if metric.name in known.model.metrics and any(
                wanted == tuple(one for one in name if one not in ENGLISH.stems("impliedInMetrics")) for name in names
            ):
                metric = known.model.metrics[metric.name]
                note = metric.note
                return [
                    Phrase(0, 0, single(metric.expression, metric.name, "metric"), ("sales|declared",), (), (note,))
                ]
    return []


def _of_operator(operator: Operator, table: NamedTable, known: Vocabulary) -> Iterator[tuple[object, tuple[str, ...]]]:
    conventions = known.model.conventions
    if operator.role == "label" and table.label:
        yield (known.column(table.label[0]).attribute if len(table.label) == 1 else Entity(table.id, "full name")), ()
    elif operator.role == "identifier" and len(key := known.schema.identity(table.id)) == 1:
        yield known.column(key[0]).attribute, ()
    elif operator.role == "unit":
        # "The most kilometres"
        measured = [one.attribute for one in table.columns.values() if one.attribute.unit and one.attribute.is_amount]
        yield from ((one, ()) for one in measured if units()[one.unit] == units()[operator.value])
    elif operator.words in ENGLISH.words("priceWords") and (price := price_of(table, known)):
        yield price, ()
    elif operator.role == "money":
        for owner in (table.id, *conventions.lines(table.id)):
            if (amount := conventions.amount(owner)) and (owner == table.id or not conventions.amount(table.id)):
                notes = () if isinstance(amount.expression, Field) else (assumption(amount, "The amount", known),)
                yield Attribute(amount.expression, "amount", "amount"), notes
    elif (
        operator.role == "late"
        and (due := conventions.deadline(table.id))
        and (done := conventions.completion(table.id))
    ):
        day: Expr = Call("{}::DATE", (done,), "date") if (done.kind, due.kind) == ("timestamp", "date") else done
        note = f"{operator.words.capitalize()} is taken to be {done.column} {operator.value} {due.column}."
        yield Condition((Test(day, operator.value, (due,)),), "flag"), (note,)


def _closing_times(table: NamedTable) -> Iterator[Field]:
    times = (one for one in table.columns.values() if one.attribute.tag == "time" and one.field.nullable)
    return (one.field for one in times if not one.stems.isdisjoint(ENGLISH.stems("closingWords")))


def _on_scale(table: NamedTable, scale: Scale) -> Iterator[Attribute]:
    for column in table.columns.values():
        attribute = column.attribute if scale.category == "text" else column.as_number or column.attribute
        category = "amount" if attribute.is_amount else "time" if attribute.is_time else attribute.tag
        if column.stems & scale.columns and category == scale.category:
            yield attribute
        elif scale.is_age and attribute.tag == "time" and not column.stems.isdisjoint(ENGLISH.stems("birthWords")):
            yield Attribute(Call("year(age(current_date, {}))", (column.field,)), "age", "level")


@cache
def _scales() -> dict[Spelling, list[tuple[str, Scale]]]:
    found: dict[Spelling, list[tuple[str, Scale]]] = {}
    for scale in scales():
        for use, phrase in scale.phrases:
            found.setdefault(spelling(phrase), []).append((use, scale))
    return found


@cache
def _spellings(name: str) -> list[Spelling]:
    return [spelling(phrase) for phrase in WORDING.phrases(name)]
