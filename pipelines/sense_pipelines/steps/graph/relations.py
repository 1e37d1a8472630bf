"""Decides which foreign keys become relations, and names them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sense_runtime.artifacts.catalog import ForeignKey, Table
from sense_runtime.text.words import spell_out


@dataclass(frozen=True)
class KeyRelation:
    """Edges from each row of `table` along `key`. In a junction table they leave the row that `origin` refers to."""

    table: Table
    key: ForeignKey
    origin: ForeignKey | None = None

    @property
    def keys(self) -> tuple[ForeignKey, ...]:
        return (self.origin, self.key) if self.origin else (self.key,)

    @property
    def ends(self) -> tuple[str, str]:
        """The ids of the subjects' table and of the objects'."""
        return self.origin.table if self.origin else self.table.id, self.key.table


def key_relations(tables: Sequence[Table]) -> dict[str, KeyRelation]:
    """The relations among `tables` by name. Keys that lead to any other table are passed over."""
    by_id = {table.id: table for table in tables}
    referred_to = {key.table for table in tables for key in table.foreign_keys}
    relations: list[KeyRelation] = []
    for table in tables:
        columns = [column.name for column in table.columns]
        keys = [key for key in dict.fromkeys(table.foreign_keys) if key.table in by_id]
        keys.sort(key=lambda key: [columns.index(column) for column in key.columns])
        only_keys = {column for key in keys for column in key.columns} == set(columns)
        if len(keys) == 2 and only_keys and table.id not in referred_to:
            relations.append(KeyRelation(table, keys[1], origin=keys[0]))
        else:
            relations += [KeyRelation(table, key) for key in keys]
    choices = [_names(relation, by_id[relation.key.table]) for relation in relations]
    return dict(zip(_unambiguous(choices), relations, strict=True))


def _names(relation: KeyRelation, target: Table) -> list[str]:
    """What the relation could be called, the shortest first."""
    table, key = relation.table, relation.key
    if relation.origin:
        return [_upper_snake(table.name), _upper_snake(table.id)]
    role = _role(key) or target.name
    return [
        _upper_snake(role),
        _upper_snake(table.name, role),
        _upper_snake(table.name, *key.columns),
        _upper_snake(table.id, role),
    ]


def _role(key: ForeignKey) -> str:
    """The key's column without the ending that only marks it as a key: `buyer_id` gives `buyer`."""
    if len(key.columns) > 1:
        return ""
    parts = spell_out(key.columns[0]).split()
    if parts and parts[-1] in ("id", *spell_out(key.references[0]).split()[-1:]):
        parts.pop()
    return " ".join(parts)


def _unambiguous(choices: Sequence[Sequence[str]]) -> list[str]:
    """For each list of choices, the first that is in no other list; failing that, the last with a number."""
    wanted = Counter(name for names in choices for name in set(names))
    chosen: list[str] = []
    for names in choices:
        name = next((name for name in names if wanted[name] == 1 and name not in chosen), None)
        chosen.append(name or f"{names[-1]}_{len(chosen) + 1}")
    return chosen


def _upper_snake(*identifiers: str) -> str:
    return "_".join(spell_out(" ".join(identifiers)).upper().split()) or "REFERS_TO"
