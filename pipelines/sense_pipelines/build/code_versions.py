"""Hashes of the code that makes a result, so that a result is made again when that code changes, and only then.

What a module depends on is read from its source: the modules that it imports, at any depth, the data files beside
them, and the installed version of each library that any of them imports.
"""

import ast
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import Distribution, distributions, version
from importlib.util import find_spec, resolve_name
from pathlib import Path

from sense_runtime.hashing import hash_file, hash_value

_OWN = ("sense_runtime", "sense_pipelines")
# Only the import statements are parsed, which is twenty times as quick as parsing whole files.
_IMPORT = re.compile(r"^[ \t]*((?:from [\w.]+ )?import (?:\([^)]*\)|(?:.*\\\n)*.*))", re.MULTILINE)
_FOR_TYPES_ONLY = re.compile(r"^if (?:typing\.)?TYPE_CHECKING:\n(?:[ \t].*\n|\n)*", re.MULTILINE)
# A module that is run in another process is named in a string.
_NAMED = re.compile(rf"""["']((?:{"|".join(_OWN)})(?:\.\w+)+)["':]""")
_NOT_DATA = ("__pycache__", "bundled")


@cache
def code_version(*modules: str) -> str:
    """Of these modules and all that they depend on. A plug-in's package is followed as Sense's own are."""
    packages = {*_OWN, *(module.partition(".")[0] for module in modules)}
    found: dict[str, object] = {"python version": sys.version_info[:2]}
    waiting = list(modules)
    while waiting:
        package = (module := waiting.pop()).partition(".")[0]
        if module in found or package in sys.stdlib_module_names:
            continue
        library = [] if package in _OWN else _library_versions(package)
        if library:
            found[f"{package} version"] = library
        if (package in packages or not library) and (file := _source_file(module)):
            found[module] = [_hash(file), _data_version(file.parent) if module != package else ""]
            waiting += _imports(module, file)
    return hash_value(found)


_hash = cache(hash_file)


@cache
def _imports(module: str, file: Path) -> list[str]:
    """What may be modules: `from a import b` gives `a.b` whatever `b` is."""
    text = _FOR_TYPES_ONLY.sub("", file.read_text(encoding="utf-8", errors="replace"))
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    names = _NAMED.findall(text)
    for statement in _IMPORT.findall(text):
        with suppress(SyntaxError, ImportError):  # A line of a docstring can begin like an import.
            names += _imported(ast.parse(statement).body[0], package)
    return names


def _imported(statement: ast.stmt, package: str) -> Iterator[str]:
    if isinstance(statement, ast.Import):
        yield from (alias.name for alias in statement.names)
    elif isinstance(statement, ast.ImportFrom):
        yield (origin := resolve_name("." * statement.level + (statement.module or ""), package))
        yield from (f"{origin}.{alias.name}" for alias in statement.names)


@cache
def _source_file(module: str) -> Path | None:
    """Found without importing anything."""
    package, *parts = module.split(".")
    if not parts:
        spec = find_spec(package)
        return Path(spec.origin) if spec and spec.origin and spec.has_location else None
    parent = _source_file(module.rpartition(".")[0])
    if parent and parent.stem != "__init__":
        return None
    places = [folder.joinpath(*parts) for folder in _folders(package)]
    files = [file for place in places for file in (place / "__init__.py", place.with_suffix(".py"))]
    # By the folder's own list, since a file system may ignore case and take the class `Graph` for `graph.py`.
    return next((file for file in files if file.is_file() and parts[-1] in _stems(places[0].parent)), None)


@cache
def _stems(folder: Path) -> set[str]:
    return {entry.stem for entry in folder.glob("*")}


@cache
def _folders(package: str) -> list[Path]:
    spec = find_spec(package)
    return [Path(folder) for folder in (spec and spec.submodule_search_locations) or ()]


@cache
def _data_version(folder: Path) -> str:
    """Of the files in a package's folder that are not code, with those in its folders that are no packages."""
    found = {}
    for entry in folder.glob("[!.]*"):
        if entry.is_file() and entry.suffix != ".py":
            found[entry.name] = _hash(entry)
        elif entry.is_dir() and entry.name not in _NOT_DATA and not (entry / "__init__.py").exists():
            found[entry.name] = _data_version(entry)
    return hash_value(found)


@cache
def _library_versions(package: str) -> list[str]:
    """Of the distributions that install this top-level package."""
    return sorted({f"{one.name} {version(one.name)}" for one in _installers().get(package, ())})


@cache
def _installers() -> dict[str, list[Distribution]]:
    """`importlib.metadata.packages_distributions` takes four times as long, which every build would wait for."""
    found = defaultdict(list)
    for distribution in distributions():
        listed = distribution.read_text("RECORD") or distribution.read_text("top_level.txt") or ""
        for package in set(re.findall(r"^\w+", listed, re.MULTILINE)):
            found[package].append(distribution)
    return found
