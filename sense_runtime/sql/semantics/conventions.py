"""What tables usually mean where nothing is declared: a row's date, its amount, and whether it is deleted.

Each guess comes from names, types and keys. An answer that rests on one says so.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from sense_runtime.sql.query import Call, Expr, Field, Test, operation
from sense_runtime.sql.schema import Schema
from sense_runtime.sql.wording import WORDING, name_stems
from sense_runtime.text.words import spell_out, stem

_PERCENT = 100


@dataclass(frozen=True)
class Amount:
    """The money that one row stands for."""

    table: str
    expression: Expr
    formula: str
    """For people to read."""
    gross: "Amount | None" = None
    """The same before a discount."""


class Conventions:
    def __init__(self, schema: Schema) -> None:
        self._schema = schema

    def times(self, table: str) -> list[Field]:
        """The dates of the events in a row's life. A date of birth, or of the last edit, is not one."""
        fields = self._schema.fields[table].values()
        times = [one for one in fields if one.year or one.kind in ("date", "timestamp")]
        return [one for one in times if not _has(one, "specialTimeWords")]

    def time(self, table: str) -> Field | None:
        """The date on which a row came to be."""
        nouns = set(name_stems(self._schema.tables[table].name))

        def rank(field: Field) -> tuple[bool, ...]:
            words = set(name_stems(field.column)) - WORDING.stems("timeWords")
            is_named_after_table = all(any(noun[:4] == word[:4] for noun in nouns) for word in words)
            return not field.year, not field.nullable, is_named_after_table, _has(field, "creationWords")

        return max(self.times(table), key=rank, default=None)

    def deadline(self, table: str) -> Field | None:
        return next((one for one in self.times(table) if _has(one, "deadlineWords")), None)

    def completion(self, table: str) -> Field | None:
        """The date of the last event, such as a delivery."""
        times = [one for one in self.times(table) if not _has(one, "deadlineWords")]
        return next(_by_words(times, "completionWords"), None)

    def not_deleted(self, table: str) -> Expr | None:
        """The condition that leaves out the rows which are only marked as deleted."""
        for field in self._schema.fields[table].values():
            if _has(field, "deletedWords") and field.kind in ("date", "timestamp") and field.nullable:
                return Test(field, "null")
            if _has(field, "deletedWords") and (yes := self.true_value(field)) is not None:
                return Test(field, "in", (yes,), negated=True)
        return None

    @cached_property
    def has_deleted_rows(self) -> bool:
        return any(self.not_deleted(table.id) for table in self._schema.catalog.tables)

    def true_value(self, field: Field) -> bool | int | str | None:
        """For a flag, the value that means yes."""
        column = self._schema.column(field)
        if field.kind == "boolean":
            return True
        if (
            field.kind == "number"
            and not field.key
            and (column.minimum, column.maximum, column.distinct) == ("0", "1", 2)
        ):
            return 1
        stored = {value.lower(): value for value in column.examples if column.distinct == 2}
        pairs = (pair.split() for pair in WORDING.phrases("flagValues"))
        return next((stored[yes] for yes, no in pairs if stored.keys() == {yes, no}), None)

    def in_major_units(self, field: Field) -> Expr:
        """A column of cents as dollars, and any other as it is."""
        divisor = WORDING.mapping("minorUnits").get(spell_out(field.column).rpartition(" ")[2])
        return operation("/", field, divisor) if divisor and field.kind == "number" else field

    def quantity(self, table: str) -> Field | None:
        return next((one for one in self._numbers(table, "quantityWords") if not _has(one, "stockWords")), None)

    def price(self, table: str) -> Field | None:
        """The table's own, or that of a table which it refers to."""
        parents = (join.table for join in self._schema.leaving(table) if join.to_parent)
        return next((one for owner in (table, *parents) for one in self._numbers(owner, "priceWords")), None)

    def amount(self, table: str) -> Amount | None:
        """A column that holds the row's total or else, on an order's line, price times quantity less any discount."""
        side = WORDING.stems("sideAmountWords") - set(name_stems(self._schema.tables[table].name))
        side |= WORDING.stems("chargeWords") if any(self.lines(table)) else set()
        totals = [one for one in self._numbers(table, "amountWords") if side.isdisjoint(name_stems(one.column))]
        quantity = self.quantity(table)
        totals = [one for one in totals if not (quantity and _has(one, "priceWords") and not _has(one, "totalWords"))]
        if totals:
            return Amount(table, self.in_major_units(totals[0]), totals[0].column)
        if not quantity or not (price := self.price(table)):
            return None
        product = operation("*", self.in_major_units(price), quantity)
        return self._less_discount(Amount(table, product, f"{price.column} * {quantity.column}"))

    def lines(self, table: str) -> Iterator[str]:
        """The tables whose rows are the lines of this one's, as `order_items` are of `orders`."""
        nouns = set(name_stems(self._schema.tables[table].name)) - WORDING.stems("tablePrefixes")
        for join in self._schema.leaving(table):
            words = set(name_stems(self._schema.tables[join.table].name))
            if not join.to_parent and words & WORDING.stems("lineWords") and (words & nouns or self._is_sale(table)):
                yield join.table

    def header(self, table: str) -> str | None:
        parents = (join.table for join in self._schema.leaving(table) if join.to_parent)
        return next((parent for parent in parents if table in self.lines(parent)), None)

    @cached_property
    def sales(self) -> list[Amount]:
        """What revenue may be the sum of, the likeliest first."""
        ranks = {stem(word): rank for word, rank in WORDING.ranks("salesWords").items()}
        found: list[tuple[int, int, Amount]] = []
        for table in self._schema.catalog.tables:
            words = {*name_stems(table.name), *name_stems(self._schema.tables[self.header(table.id) or table.id].name)}
            if (amount := self.amount(table.id)) and words.isdisjoint(WORDING.stems("outlayWords")):
                is_named = not WORDING.stems("revenueWords").isdisjoint(name_stems(amount.formula))
                rank = -1 if is_named else min((ranks[word] for word in words & ranks.keys()), default=None)
                if rank is not None:
                    found.append((rank, len(found), amount))
        return [amount for _, _, amount in sorted(found)]

    def _is_sale(self, table: str) -> bool:
        return not WORDING.stems("salesWords").isdisjoint(name_stems(self._schema.tables[table].name))

    def _numbers(self, table: str, words: str) -> Iterator[Field]:
        fields = self._schema.fields[table].values()
        return _by_words([one for one in fields if one.kind == "number" and not one.key and not one.year], words)

    def _less_discount(self, gross: Amount) -> Amount:
        if not (discount := next(self._numbers(gross.table, "discountWords"), None)):
            return gross
        given: Expr = Call("coalesce({}, 0)", (discount,)) if discount.nullable else discount
        is_fraction = float(self._schema.column(discount).maximum or 0) <= 1
        if is_fraction or _has(discount, "percentWords"):
            rate = given if is_fraction else operation("/", given, _PERCENT)
            formula = f"{gross.formula} * (1 - {discount.column}{'' if is_fraction else ' / 100'})"
            return Amount(gross.table, operation("*", gross.expression, operation("-", 1, rate)), formula, gross)
        given = given if self.in_major_units(discount) == discount else operation("/", given, _PERCENT)
        return Amount(
            gross.table, operation("-", gross.expression, given), f"{gross.formula} - {discount.column}", gross
        )


def _has(field: Field, words: str) -> bool:
    return not WORDING.stems(words).isdisjoint(name_stems(field.column))


def _by_words(fields: list[Field], words: str) -> Iterator[Field]:
    """The fields whose names hold one of the words, in the order of that list."""
    return (one for word in WORDING.ranks(words) for one in fields if stem(word) in name_stems(one.column))
