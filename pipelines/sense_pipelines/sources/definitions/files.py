"""Finds a pack's imported files, and tells their formats from their content."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from sense_pipelines.sources.definitions import dbt, ossie, snowflake
from sense_pipelines.sources.definitions.model import LogicalModel
from sense_runtime.errors import SenseError
from sense_runtime.pack.base import explain
from sense_runtime.pack.loading import PackFile, expand_env, read_json

IMPORTS = "semantics.import"
SUFFIXES = frozenset({".json", ".yaml", ".yml"})

_MARKER = re.compile(rb"semantic_model|base_table|dbt_schema_version")
_SNIFFED_BYTES = 65_536
_Read = Callable[[str, dict[str, Any]], list[LogicalModel]]
_FORMATS: dict[str, tuple[Callable[[dict[str, Any]], bool], _Read]] = {
    "dbt semantic manifest": (dbt.is_semantic_manifest, dbt.read_semantic_manifest),
    "dbt manifest": (dbt.is_manifest, dbt.read_manifest),
    "Ossie model": (ossie.is_model, ossie.read),
    "Snowflake semantic model": (snowflake.is_model, snowflake.read),
}


def imported_files(pack_file: PackFile) -> dict[Path, str]:
    """Each file, with its name for messages. dbt's `manifest.json` comes with the semantic manifest beside it."""
    files: dict[Path, str] = {}
    for written in pack_file.pack.semantics.imports:
        files[path := pack_file.path_of(expand_env(written), "semantics", "import")] = Path(written).name
        if path.name == dbt.SEMANTIC_MANIFEST_FILE and (beside := path.with_name(dbt.MANIFEST_FILE)).is_file():
            files[beside] = beside.name
    return files


def read_imports(pack_file: PackFile) -> list[LogicalModel]:
    found = {path: read_file(path, name) for path, name in imported_files(pack_file).items()}
    for path, models in found.items():
        # Only the other manifest says which warehouse the SQL was written for.
        for model, beside in zip(models, found.get(path.with_name(dbt.MANIFEST_FILE), ()), strict=False):
            model.dialect = beside.dialect
    return [model for models in found.values() for model in models]


def holds_definitions(path: Path) -> bool:
    """A file is parsed only if its start suggests so, since it may be gigabytes of data."""
    if path.suffix.lower() in SUFFIXES:
        with suppress(SenseError, OSError), path.open("rb") as file:
            return bool(_MARKER.search(file.read(_SNIFFED_BYTES)) and _format(_load(path)))
    return False


def read_file(path: Path, name: str) -> list[LogicalModel]:
    if not path.is_file():
        advice = "Run `dbt parse` to write it" if path.name.endswith(dbt.MANIFEST_FILE) else "Correct the path"
        raise SenseError(f"{IMPORTS}: there is no file {path}. {advice}, or take it out of pack.json.")
    if not (kind := _format(data := _load(path))):
        raise SenseError(
            f"{IMPORTS}: {path} is none of these: {', '.join(_FORMATS)}. "
            f"Of a dbt project, name target/{dbt.SEMANTIC_MANIFEST_FILE}, which `dbt parse` writes."
        )
    try:
        return _FORMATS[kind][1](name, data)
    except ValidationError as error:
        raise SenseError(f"{IMPORTS}: {path} is not a valid {kind}: {explain(error)}") from None


def _format(data: Any) -> str | None:
    return next((name for name, (matches, _) in _FORMATS.items() if isinstance(data, dict) and matches(data)), None)


def _load(path: Path) -> Any:
    if path.suffix.lower() == ".json":
        return read_json(path)
    try:
        # Every scalar stays text, so that a synonym such as `no` or `2024` is not turned into something else.
        return yaml.load(path.read_bytes(), _TextLoader)
    except OSError as error:
        raise SenseError(f"Cannot read {path}: {error.strerror}.") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise SenseError(f"{path} is not valid YAML: {' '.join(str(error).split())}.") from None


class _TextLoader(yaml.SafeLoader):
    pass


for _tag in ("bool", "int", "float", "timestamp"):
    _TextLoader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda loader, node: node.value)
