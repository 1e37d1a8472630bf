"""Tells what a pack explicitly asks for, which is loaded even if it looks like a credential."""

from collections.abc import Iterable, Sequence

from sense_pipelines.sources.base import Fetched
from sense_pipelines.sources.names import FilePatterns, matches, matches_column, table_spec
from sense_runtime.pack.sources import TabularSource


def keeps_file(source: Fetched, name: str) -> bool:
    return bool(source.spec.keep) and FilePatterns(source.spec.keep).match(name)


def keeps_field(source: Fetched, name: str) -> bool:
    return any(matches(pattern, name) for pattern in [*source.spec.keep, *_literal_names(source.include)])


def keeps_table(source: Fetched, names: Sequence[str]) -> bool:
    """Whether the source's `keep` names the table. `names` holds the table's name and its aliases."""
    return any(matches(pattern, name) for pattern in source.spec.keep for name in names)


def keeps_column(source: Fetched, names: Sequence[str], column: str) -> bool:
    """Whether the pack asks to keep this credential column. Naming its table, or including `users.*`, is not enough."""
    patterns = [*source.spec.keep, *_literal_names(source.include)]
    return "*" in source.spec.keep or any(matches_column(one, name, column) for one in patterns for name in names)


def declared_targets(sources: Iterable[Fetched]) -> list[str]:
    """The `table.column` that each foreign key of the pack refers to, in lower case and after a dot."""
    specs = (one for source in sources if isinstance(source.spec, TabularSource) for one in source.spec.tables.values())
    return [f".{target.lower()}" for spec in specs for target in spec.foreign_keys.values()]


def is_declared_key(source: Fetched, table: str, column: str, targets: Iterable[str]) -> bool:
    spec = table_spec(source, table)
    is_own = column.lower() in [name.lower() for name in [*(spec.primary_key or ()), *spec.foreign_keys]]
    return is_own or any(target.endswith(f".{table}.{column}".lower()) for target in targets)


def _literal_names(patterns: Iterable[str]) -> list[str]:
    return [pattern for pattern in patterns if not {"*", "?"} & set(pattern.rpartition(".")[2])]
