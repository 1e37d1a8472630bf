"""Hashes a module with its transitive imports, so that a result is rebuilt when its code changes, and only then.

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
from importlib.metadata import distributions
from importlib.util import find_spec, resolve_name
from pathlib import Path

from sense_runtime.hashing import hash_file, hash_value

_OWN_PACKAGES = ("sense_runtime", "sense_pipelines")
# Only the import statements are parsed, which is twenty times as quick as parsing whole files.
_IMPORT = re.compile(r"[\n:;][ \t]*(?=((?:from [\w.]+ )?import (?:\((?:[^)#]+|#.*)*+\)|(?:.*\\\n)*[^\n;]*)))")
_TYPE_CHECKING_BLOCK = re.compile(r"^if (?:typing\.)?TYPE_CHECKING:\n(?:[ \t].*\n|\n)*", re.MULTILINE)
_NAME, _VERSION = (re.compile(f"^{field}: (.+)", re.MULTILINE) for field in ("Name", "Version"))
_NOT_DATA = ("__pycache__", "bundled")


@cache
def code_version(*modules: str) -> str:
    """A hash of these modules and all that they depend on. A plug-in's package is followed as Sense's own are."""
    packages = {*_OWN_PACKAGES, *(module.partition(".")[0] for module in modules)}
    found: dict[str, object] = {"python version": sys.version_info[:2]}
    pending = list(modules)
    while pending:
        package = (module := pending.pop()).partition(".")[0]
        if module in found or package in sys.stdlib_module_names:
            continue
        library = [] if package in _OWN_PACKAGES else _library_versions().get(package)
        if library:
            found[f"{package} version"] = library
        if (package in packages or not library) and (file := _source_file(module)):
            found[module] = [_hash(file), _data_version(file.parent) if module != package else ""]
            pending += _imports(module, file)
    return hash_value(found)


_hash = cache(hash_file)


@cache
def _imports(module: str, file: Path) -> list[str]:
    """The names that may be modules: `from a import b` gives `a.b` whatever `b` is."""
    text = _TYPE_CHECKING_BLOCK.sub("", file.read_text(encoding="utf-8", errors="replace"))
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    names = _modules_in_strings(text, module.partition(".")[0])
    for statement in _IMPORT.findall(f"\n{text}"):
        with suppress(SyntaxError, ImportError):  # A line of a docstring can begin like an import.
            names += _imported(ast.parse(statement).body[0], package)
    return names


def _modules_in_strings(text: str, package: str) -> list[str]:
    """Those of Sense and of this package. A module that is imported late, or run in another process, is named so."""
    return re.findall(rf"""["']((?:{"|".join((*_OWN_PACKAGES, package))})(?:\.\w+)+)["':]""", text)


def _imported(statement: ast.stmt, package: str) -> Iterator[str]:
    if isinstance(statement, ast.Import):
        yield from (alias.name for alias in statement.names)
    elif isinstance(statement, ast.ImportFrom):
        yield (origin := resolve_name("." * statement.level + (statement.module or ""), package))
        yield from (f"{origin}.{alias.name}" for alias in statement.names)


@cache
def _source_file(module: str) -> Path | None:
    """Find a module's file without importing it."""
    package, *parts = module.split(".")
    if not parts:
        spec = find_spec(package)
        return Path(spec.origin) if spec and spec.origin and spec.has_location else None
    parent = _source_file(module.rpartition(".")[0])
    if parent and parent.stem != "__init__":
        return None
    paths = [folder.joinpath(*parts) for folder in _package_folders(package)]
    files = [file for path in paths for file in (path / "__init__.py", path.with_suffix(".py"))]
    # Check the folder's listing, since a file system may ignore case and take the class `Graph` for `graph.py`.
    return next((file for file in files if file.is_file() and parts[-1] in _stems(paths[0].parent)), None)


@cache
def _stems(folder: Path) -> set[str]:
    return {entry.stem for entry in folder.glob("*")}


@cache
def _package_folders(package: str) -> list[Path]:
    spec = find_spec(package)
    return [Path(folder) for folder in (spec and spec.submodule_search_locations) or ()]


@cache
def _data_version(folder: Path) -> str:
    """A hash of the files in a package's folder that are not code, and of its data folders."""
    found = {}
    for entry in folder.glob("[!.]*"):
        if entry.is_file() and entry.suffix != ".py":
            found[entry.name] = _hash(entry)
        elif entry.is_dir() and entry.name not in _NOT_DATA and not (entry / "__init__.py").exists():
            found[entry.name] = _data_version(entry)
    return hash_value(found)


@cache
def _library_versions() -> dict[str, list[str]]:
    """For each top-level package, the versions of the distributions that install it.

    It reads their files itself, since `importlib.metadata` takes several times as long to parse them.
    """
    versions: dict[str, str] = {}
    installers = defaultdict(set)
    for distribution in distributions():
        metadata = distribution.read_text("METADATA") or distribution.read_text("PKG-INFO") or ""
        if (name := _NAME.search(metadata)) and (version := _VERSION.search(metadata)):
            # Of two with one name, the first on the path is the one that is imported.
            installed = versions.setdefault(re.sub(r"[-_.]+", "-", name[1].lower()), f"{name[1]} {version[1]}")
            listed = distribution.read_text("RECORD") or distribution.read_text("top_level.txt") or ""
            for package in set(re.findall(r"\n(\w+)", f"\n{listed}")):
                installers[package].add(installed)
    return {package: sorted(found) for package, found in installers.items()}
