"""Finds a pack's imported files, and tells their formats from their content."""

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
SUFFIXES = (".json", ".yaml", ".yml")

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
        files[path := pack_file.path_of(expand_env(written))] = Path(written).name
        if path.name == dbt.SEMANTIC_MANIFEST_FILE and (beside := path.with_name(dbt.MANIFEST_FILE)).is_file():
            files[beside] = beside.name
    return files


def read_imports(pack_file: PackFile) -> list[LogicalModel]:
    found = {path: _read(path, name) for path, name in imported_files(pack_file).items()}
    for path, models in found.items():
        # Only the other manifest says which warehouse the SQL was written for.
        for model, beside in zip(models, found.get(path.with_name(dbt.MANIFEST_FILE), ()), strict=False):
            model.dialect = beside.dialect
    return [model for models in found.values() for model in models]


def format_of(path: Path) -> str | None:
    """The kind of definitions that a file holds, if any."""
    with suppress(SenseError):
        return _format(_load(path))
    return None


def _read(path: Path, name: str) -> list[LogicalModel]:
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
    _TextLoader.add_constructor(f"tag:yaml.org,2002:{_tag}", _TextLoader.construct_yaml_str)
