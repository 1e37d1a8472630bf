"""What a pack can be taught. Each lesson is checked against the live build, and gives one item for one file."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from sense_runtime.artifacts.stores import Stores
from sense_runtime.console.teaching.changes import Change, appending
from sense_runtime.console.teaching.json_edit import JsonPath
from sense_runtime.errors import SenseError, suggest
from sense_runtime.evaluation.gold import GOLD_FILE, Case, Gold
from sense_runtime.evaluation.targets import target_of
from sense_runtime.graph import graph_of
from sense_runtime.pack.base import explain
from sense_runtime.pack.loading import PACK_FILE, load_pack, read_json, read_model
from sense_runtime.pack.model import Benchmark
from sense_runtime.pack.semantics import VerifiedQuery
from sense_runtime.sql.schema import schema_of
from sense_runtime.sql.verified.template import Template


@dataclass(frozen=True)
class Lesson:
    file: str
    path: JsonPath
    """Of the list that gains the item."""
    item: Any

    def change(self, pack_file: Path) -> Change:
        if self.file != PACK_FILE:
            return appending(pack_file.with_name(self.file), (self.path, self.item))
        # A pack's own list replaces the one that it inherits, so a new one must start with those items.
        outer = [*takewhile(lambda key: isinstance(key, str), self.path)]
        inherited = _declared(pack_file, *outer) if _at(read_json(pack_file), outer) is None else None
        return appending(pack_file, *((outer, item) for item in inherited or ()), (self.path, self.item))


def scored_set(pack_file: Path | None) -> str:
    """The set that `sense bench` scores. A first gold.json brings an inherited gate into force, so it needs its set."""
    if not pack_file:
        return Benchmark().set
    pack = (loaded := load_pack(pack_file)).pack
    while not (pack_file.with_name(GOLD_FILE).exists() or pack.gate) and loaded.base:
        pack = (loaded := loaded.base).pack
    return pack.gate.set if pack.gate and loaded.path != pack_file else pack.benchmark.set


def gold_questions(pack_file: Path) -> list[str]:
    with suppress(SenseError):
        sets = read_model(pack_file.with_name(GOLD_FILE), Gold).sets
        return [case.question for cases in sets.values() for case in cases if isinstance(case.question, str)]
    return []


def gold_case(stores: Stores, pack_file: Path | None, set_name: str, fields: Mapping[str, Any]) -> Lesson:
    item = {name: value for name, value in fields.items() if value}
    try:
        case = Case.model_validate(item)
    except ValidationError as error:
        raise SenseError(f"This is not a gold case yet: {explain(error)}.") from None
    if problem := target_of(stores, case).problem:
        raise SenseError(f"This case could not be scored. {problem}")
    if pack_file and (file := pack_file.with_name(GOLD_FILE)).exists():
        known = read_model(file, Gold).sets.get(set_name, [])
        if any(_same(str(one.question), str(case.question)) for one in known):
            raise SenseError(f"The set '{set_name}' in {GOLD_FILE} already has this question.")
    return Lesson(GOLD_FILE, ("sets", set_name), item)


def verified_query(stores: Stores, pack_file: Path | None, question: str, sql: str) -> tuple[Lesson, str]:
    """Also gives the statement with example arguments. Where the pack has the SQL, it gains only the question."""
    template = Template(VerifiedQuery(questions=[question], sql=sql), schema_of(stores))
    lesson = Lesson(PACK_FILE, ("semantics", "queries"), {"questions": [question], "sql": sql})
    for at, known in enumerate(_declared(pack_file, "semantics", "queries") or []):
        if any(_same(question, asked) for asked in known.get("questions", [])):
            raise SenseError(f"{PACK_FILE} already has a verified query for this question. Change it there.")
        if known.get("sql") == sql:
            lesson = Lesson(PACK_FILE, ("semantics", "queries", at, "questions"), question)
    return lesson, template.bind(template.example())


def synonym_targets(stores: Stores) -> Iterator[str]:
    """Everything that can be given another word, each as its kind and its name."""
    catalog, graph, declared = stores.catalog, graph_of(stores).summary, stores.semantics
    yield from (f"metric {name}" for name in declared.metrics)
    yield from (f"segment {name}" for name in declared.segments)
    yield from (f"table {catalog.short_name(table)}" for table in catalog.tables)
    yield from (f"relation {way}{name}" for name in graph.relations for way in ("", "~"))
    yield from (f"type {name}" for name in graph.types if name)
    yield from (f"column {catalog.short_name(table)}.{one.name}" for table in catalog.tables for one in table.columns)


def synonym(stores: Stores, pack_file: Path | None, word: str, target: str) -> Lesson:
    """The target may be a name alone. Of several things with that name, it is then the first."""
    if target not in (targets := list(synonym_targets(stores))):
        bare = [one for one in targets if one.partition(" ")[2].casefold() == target.casefold()]
        if not bare:
            raise SenseError(f"The pack has nothing called '{target}'. {suggest(target, targets[:2_000])}")
        target = bare[0]
    path = _synonyms_path(stores, pack_file, *target.split(" ", 1))
    if any(_same(word, known) for known in _declared(pack_file, *path) or []):
        raise SenseError(f"'{word}' is already a word for the {target}.")
    return Lesson(PACK_FILE, path, word)


def _synonyms_path(stores: Stores, pack_file: Path | None, kind: str, name: str) -> tuple[str, ...]:
    if kind in ("relation", "type"):
        section = "graph", "relationCues" if kind == "relation" else "typeLabels"
        return *section, _key(_declared(pack_file, *section), name, lambda key: _same(key, name))
    if kind in ("metric", "segment"):
        if pack_file and not _declared(pack_file, "semantics", f"{kind}s", name):
            raise SenseError(f"The {kind} '{name}' is not defined in this {PACK_FILE}. Add the word where it is.")
        return "semantics", f"{kind}s", name, "synonyms"
    catalog = stores.catalog
    # Both names may hold dots.
    table, column = next(
        (table, column)
        for table in catalog.tables
        for column in ([""] if kind == "table" else [one.name for one in table.columns])
        if name == ".".join(filter(None, [catalog.short_name(table), column]))
    )
    tables = _declared(pack_file, "semantics", "tables")
    path = "semantics", "tables", _key(tables, catalog.short_name(table), lambda key: catalog.named(key) == [table])
    if not column:
        return *path, "synonyms"
    return (
        *path,
        "columns",
        _key(_declared(pack_file, *path, "columns"), column, lambda key: _same(key, column)),
        "synonyms",
    )


def _key(keys: Iterable[str] | None, name: str, names_it: Callable[[str], bool]) -> str:
    """The spelling that the file already has for a thing, so that it does not get a second entry."""
    return next(filter(names_it, keys or ()), name)


def _declared(pack_file: Path | None, *path: str | int) -> Any:
    """What the pack has under these keys, in its own file or by inheritance."""
    return (
        _at(load_pack(pack_file).pack.model_dump(include={str(path[0])}, exclude_unset=True), path)
        if pack_file
        else None
    )


def _at(value: Any, path: JsonPath) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _same(one: str, other: str) -> bool:
    return one.casefold().split() == other.casefold().split()
