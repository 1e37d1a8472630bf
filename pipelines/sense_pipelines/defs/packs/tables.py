"""Which tables of a pack are assets, what they are called, and which of a project's assets make them.

Only a build can list a source's tables. So they are those of the live build, and those that upstream assets announce.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import dagster as dg

from sense_pipelines.dagster_internals import StateBackedDefinitionsLoader
from sense_pipelines.sources.names import matches
from sense_runtime.artifacts.layout import CATALOG_FILE, TABLES
from sense_runtime.errors import SenseError
from sense_runtime.hashing import hash_value
from sense_runtime.pack.sources import DatabaseSource, ServerSource, Source
from sense_runtime.releases.pointers import build_folder, live_pointer

Dependency = str | Sequence[str] | dg.AssetKey | dg.AssetSpec | dg.AssetsDefinition | dg.AssetDep
TableDeps = Mapping[str, Sequence[dg.AssetKey]]
"""By a table's id in lower case, the project's assets that make it."""

_DEFAULT_SCHEMAS = ("main", "public", "dbo")


@dataclass
class _LiveTables(StateBackedDefinitionsLoader[str]):
    """Hands the list on to each run's processes, which must see the assets that the run was planned with."""

    pack: str

    @property
    def defs_key(self) -> str:
        return f"sense/tables/{self.pack}"

    def fetch_state(self) -> str:
        tables = []
        with suppress(SenseError, OSError, ValueError, KeyError):  # A damaged build must not keep its repair away.
            if pointer := live_pointer(self.pack):
                catalog = json.loads((build_folder(self.pack, pointer.build) / TABLES / CATALOG_FILE).read_bytes())
                tables = [f"{table['source']}.{table['name']}".lower() for table in catalog["tables"]]
        return json.dumps(tables)

    def defs_from_state(self, state: str) -> dg.Definitions:
        return dg.Definitions()


def live_tables(pack: str) -> list[str]:
    """The ids of the live build's tables, in lower case."""
    return list(json.loads(_LiveTables(pack).get_or_fetch_state()))


def asset_name(table_id: str) -> str:
    """`tables/SOURCE/TABLE`. A name that Dagster cannot spell gets a hash, which keeps it apart from any other."""
    source, _, name = table_id.lower().partition(".")
    plain = re.sub(r"[^a-z0-9]+", "_", name).strip("_")
    is_spelt = plain == name.strip("_") and "__" not in f"_{name}"
    return f"{TABLES}/{source}/{name if is_spelt else f'{plain}_{hash_value(name)[:6]}'.lstrip('_')}"


@dataclass(frozen=True)
class _Relation:
    key: dg.AssetKey
    schema: str
    name: str
    is_table: bool
    """Whether the asset says that it is one. Otherwise `name` is the end of its key."""


def table_deps(name: str, spec: Source, deps: Iterable[Dependency], live: Iterable[str]) -> TableDeps:
    """Match the assets that write a source with its tables, by the `dagster/table_name` that dbt's assets carry."""
    relations, known, found = list(_relations(deps)), set(live), defaultdict(list)
    uses = Counter(one.name for one in relations if _is_in_schemas(spec, one))
    queries = spec.queries if isinstance(spec, DatabaseSource) else {}
    for one in relations:
        for table, sql in queries.items():
            if re.search(rf"\b{re.escape(one.name)}\b", sql, re.IGNORECASE):
                found[f"{name}.{table}".lower()].append(one.key)
        if not _is_in_schemas(spec, one) or any(_names(pattern, one) for pattern in spec.exclude):
            continue
        # As the readers name a table whose name another schema has too.
        bare, qualified = f"{name}.{one.name}".lower(), f"{name}.{one.schema}_{one.name}".lower()
        is_shared = uses[one.name] > 1 and one.is_table and one.schema not in _DEFAULT_SCHEMAS
        table = qualified if is_shared or (qualified in known and one.schema not in _DEFAULT_SCHEMAS) else bare
        included = (_names(pattern, one) or _names(pattern.rpartition(".")[0], one) for pattern in spec.include)
        is_announced = (
            one.is_table and isinstance(spec, DatabaseSource) and (any(included) or not (spec.include or queries))
        )
        if table in known or is_announced:
            found[table].append(one.key)
    return {table: list(dict.fromkeys(keys)) for table, keys in found.items()}


def _relations(deps: Iterable[Dependency]) -> Iterator[_Relation]:
    for dep in deps:
        if isinstance(dep, dg.AssetsDefinition):
            yield from _relations(dep.specs)
            continue
        relation = dep.metadata.get("dagster/table_name") if isinstance(dep, dg.AssetSpec) else None
        key = dg.AssetDep.from_coercible(dep).asset_key
        parts = str(getattr(relation, "value", relation)).split(".") if relation else key.path[-1:]
        schema, name = (part.strip('"`[]').lower() for part in ["", *parts][-2:])
        yield _Relation(key, schema, name, bool(relation))


def _is_in_schemas(spec: Source, relation: _Relation) -> bool:
    schemas = [schema.lower() for schema in spec.schemas] if isinstance(spec, ServerSource) else []
    return not (schemas and relation.schema) or relation.schema in schemas


def _names(pattern: str, relation: _Relation) -> bool:
    """A schema takes no wildcards."""
    return matches(pattern.lower().removeprefix(f"{relation.schema}."), relation.name)
