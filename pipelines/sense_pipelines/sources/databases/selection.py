"""Names a database's tables, and decides which of them and of their columns are loaded."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pydantic import BaseModel

from sense_pipelines.sources.base import Fetched
from sense_pipelines.sources.databases.relations import Attribute, FullName, Relation
from sense_pipelines.sources.databases.sensitive import SensitiveFilter
from sense_pipelines.sources.names import NameSelection, distinct_names, find_name, name_list, unmatched_pattern
from sense_runtime.artifacts.catalog import ForeignKey
from sense_runtime.artifacts.report import LoadReport

_NAMES_PER_NOTE = 5


class TableMetadata(BaseModel):
    """A table under the names that it has in the build."""

    name: str
    comment: str
    column_comments: dict[str, str]
    primary_key: tuple[str, ...]
    foreign_keys: tuple[ForeignKey, ...]
    aliases: tuple[str, ...] = ()
    referenced: tuple[str, ...] = ()


@dataclass(frozen=True)
class SelectedTable:
    relation: Relation
    columns: Mapping[str, Attribute]
    """Keyed by their names in the build."""
    description: TableMetadata


class TableSelector:
    """Applies a source's `include` and `exclude` to one database, or to several in turn."""

    def __init__(self, source: Fetched, report: LoadReport) -> None:
        self._source = source
        self._report = report
        self._notes = report.notes
        self._unused = dict.fromkeys(source.required)
        self._seen: set[str] = set()

    def tables(self, relations: Sequence[Relation], default_schema: str, prefix: str = "") -> list[SelectedTable]:
        names = _table_names([one for one in relations if one.loadable and not one.query], default_schema, prefix)
        queried = {(prefix + one.name).lower() for one in relations if one.query}
        replaced = {full_name for full_name, name in names.items() if name.lower() in queried}
        names |= {one.full_name: prefix + one.name for one in relations if one.query}
        excluded = {one.full_name: self._matching(self._source.exclude, one, names) for one in relations}
        lineage = _ExcludedLineage(relations, excluded)
        sensitive = SensitiveFilter(self._source, relations, names, self._report)
        chosen, denied = [], []
        for relation in (one for one in relations if one.loadable):
            table_id = f"{self._source.name}.{names[relation.full_name]}"
            wanted = self._wanted(relation, names, excluded[relation.full_name])
            if relation.full_name in replaced or (queried and not relation.query and not self._source.include):
                continue
            wanted = sensitive.columns(relation, wanted)
            readable = [column for column in wanted if column.readable]
            if wanted and not any(column.readable for column in relation.columns):
                denied.append(".".join(relation.full_name))
            else:
                denied += [".".join((*relation.full_name, column.name)) for column in wanted if not column.readable]
            if readable and (reason := relation.skip_reason or lineage.in_view(relation)):
                self._notes.append(f"{table_id} is left out: {reason}.")
            elif kept := [column.name for column in readable if self._is_safe(table_id, relation, column, lineage)]:
                chosen.append(self._select(relation, kept, names, sensitive))
        sensitive.report_schemas()
        if listed := name_list(denied, _NAMES_PER_NOTE):
            self._notes.append(f"{self._source.name}: left out {listed}, which the role may not read.")
        return chosen

    def unmatched(self) -> str | None:
        return unmatched_pattern(self._source, self._unused, self._seen)

    def _wanted(self, relation: Relation, names: Mapping[FullName, str], excluded: set[str]) -> list[Attribute]:
        name = names[relation.full_name]
        self._seen.update([name, *(f"{name}.{column.name}" for column in relation.columns)])
        included = self._matching(self._source.include, relation, names)
        kept = (column for column in relation.columns if column.name not in excluded)
        takes_all = not included if relation.query else not self._source.include
        return [column for column in kept if takes_all or column.name in included]

    def _matching(self, patterns: Sequence[str], relation: Relation, names: Mapping[FullName, str]) -> set[str]:
        """The columns that the patterns name. A schema takes no wildcards, or `p*` would name all of `public`."""
        found = set()
        for pattern in patterns:
            candidates = {(pattern, relation.name), (pattern, names.get(relation.full_name, relation.name))}
            if pattern.lower().startswith(f"{relation.schema.lower()}."):
                candidates.add((pattern[len(relation.schema) + 1 :], relation.name))
            for rest, table in candidates:
                alone = NameSelection(replace(self._source, include=(), exclude=(rest,)))
                if columns := {one.name for one in relation.columns if alone.excludes(table, one.name)}:
                    found |= columns
                    if relation.loadable or pattern in self._source.exclude:
                        self._unused.pop(pattern, None)
        return found

    def _is_safe(self, table_id: str, relation: Relation, column: Attribute, lineage: "_ExcludedLineage") -> bool:
        if reason := lineage.in_column(relation, column):
            self._notes.append(f"{table_id}.{column.name} is left out: {reason}.")
        return not reason

    def _select(
        self, relation: Relation, kept: Sequence[str], names: Mapping[FullName, str], sensitive: SensitiveFilter
    ) -> SelectedTable:
        distinct = distinct_names([column.name for column in relation.columns])
        columns = {name: one for name, one in zip(distinct, relation.columns, strict=True) if one.name in kept}
        loaded_as = {column.name: name for name, column in columns.items()}
        keys = (
            ForeignKey(
                columns=tuple(loaded_as[column] for column in key.columns),
                table=f"{self._source.name}.{names.get(key.target) or '.'.join(key.target)}",
                references=tuple(distinct_names(key.references)),
            )
            for key in relation.foreign_keys
            if loaded_as.keys() >= set(key.columns)
        )
        has_key = loaded_as.keys() >= set(relation.primary_key)
        description = TableMetadata(
            name=names[relation.full_name],
            comment=relation.comment,
            column_comments={name: column.comment for name, column in columns.items() if column.comment},
            primary_key=tuple(loaded_as[column] for column in relation.primary_key) if has_key else (),
            foreign_keys=tuple(keys),
            aliases=sensitive.aliases(relation),
            referenced=tuple(
                name for name, one in columns.items() if one.name in sensitive.referenced[relation.full_name]
            ),
        )
        return SelectedTable(relation, columns, description)


def _table_names(relations: Sequence[Relation], default_schema: str, prefix: str) -> dict[FullName, str]:
    """A table's own name. Where readable tables in two schemas share it, the schema goes in front."""
    is_readable = {one.full_name: any(column.readable for column in one.columns) for one in relations}
    uses = Counter(name for _, name in {(schema, name.lower()) for (schema, name), ok in is_readable.items() if ok})
    # Of two that still end up with one name, the first keeps it.
    ordered = sorted(is_readable, key=lambda one: (not is_readable[one], one[0] != default_schema, one))
    written = [
        f"{prefix}{name}" if schema == default_schema or uses[name.lower()] < 2 else f"{prefix}{schema}_{name}"
        for schema, name in ordered
    ]
    return dict(zip(ordered, distinct_names(written), strict=True))


class _ExcludedLineage:
    """Traces excluded columns to the views, generated columns and partitions that would expose their values."""

    def __init__(self, relations: Sequence[Relation], excluded: Mapping[FullName, set[str]]) -> None:
        self._excluded = excluded
        self._relations = {one.full_name: one for one in relations}
        self._any = any(excluded[one.full_name] for one in relations if not one.query)

    def in_column(self, relation: Relation, column: Attribute) -> str | None:
        for full_name in relation.relatives:
            if find_name(column.name, self._excluded.get(full_name, ())):
                return f"it holds the values of {full_name[1]}.{column.name}, which is excluded"
        if column.generated and any(map(self._excluded.get, (relation.full_name, *relation.relatives))):
            return "it may be computed from an excluded column"
        return None

    def in_view(self, view: Relation) -> str | None:
        return next(self._reasons(view, {view.full_name}), None) if self._any else None

    def _reasons(self, view: Relation, visited: set[FullName]) -> Iterator[str]:
        for full_name, name in view.reads:
            if (origin := self._relations.get(full_name)) is None:
                continue
            for column in (one for one in origin.columns if name in (None, one.name)):
                if column.name in self._excluded[full_name] or self.in_column(origin, column):
                    yield f"it {'reads' if name else 'may read'} {origin.name}.{column.name}, which is excluded"
            if name == "" and origin.columns and len(self._excluded[full_name]) == len(origin.columns):
                yield f"it reads {origin.name}, which is excluded"
            if full_name not in visited:
                visited.add(full_name)
                yield from self._reasons(origin, visited)
        if view.calls:
            yield f"it calls {view.calls}(), which may read what is excluded"
        if view.opaque:
            yield view.opaque
