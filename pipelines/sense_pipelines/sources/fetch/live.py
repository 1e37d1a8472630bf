"""Lists the files of a live source: a folder, or a glob."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from sense_pipelines.sources.definitions.files import imported_files
from sense_pipelines.sources.fetch.gitignore import WILDCARD, GitIgnore
from sense_pipelines.sources.fetch.selection import FileSelection, is_clutter
from sense_pipelines.sources.names import FilePatterns
from sense_runtime.errors import SenseError
from sense_runtime.home import sense_home
from sense_runtime.pack.loading import GOLD_FILE, PackFile, expand_env
from sense_runtime.text.words import well_formed

# SQLite and DuckDB commit to a log beside the file, which itself may not change for hours.
WAL_SUFFIXES = ("-wal", ".wal")


def log_files(database: str | Path) -> list[Path]:
    return [Path(f"{Path(database).resolve()}{ending}") for ending in WAL_SUFFIXES]


def has_log(database: str | Path) -> bool:
    """Whether a write-ahead log beside it has anything in it."""
    for log in log_files(database):
        with suppress(FileNotFoundError):  # It goes whenever the last connection closes.
            if log.stat().st_size:
                return True
    return False


def own_files(pack_file: PackFile) -> set[Path]:
    """The files that describe a pack, and so are never among its data."""
    own = {pack_file.path, pack_file.folder / GOLD_FILE, *(path.resolve() for path in imported_files(pack_file))}
    return own | own_files(pack_file.base) if pack_file.base else own


def source_path(name: str, pack_file: PackFile) -> Path:
    return pack_file.path_of(expand_env(pack_file.pack.sources[name].path or ""), "sources", name, "path")


def list_files(path: Path, selection: FileSelection, left_out: set[Path]) -> dict[str, Path]:
    return {name: Path(file) for name, file in list_paths(path, selection, left_out).items()}


def list_paths(path: Path, selection: FileSelection, left_out: set[Path]) -> dict[str, str]:
    """The selected files, by their path from the folder or from the fixed start of the glob."""
    root = path
    pattern: list[str] = []
    while not root.exists() and WILDCARD.search(str(root)):
        root, pattern = root.parent, [root.name, *pattern]
    if not root.is_dir():
        raise SenseError(f"{root} does not exist. A relative path starts from the pack's folder.")
    root = root.resolve()
    explicit = [*selection.explicit, "/".join(pattern)] if selection.data_suffixes else []
    rules = GitIgnore(root, selection.data_suffixes, selection.keep, explicit).with_repository()
    files, hidden_entries = _collect(root, pattern, selection, left_out, rules if selection.obeys_gitignore else None)
    if not files and selection.data_suffixes:  # Git ignores all the data that there is, so the pack means just that.
        files, hidden_entries = _collect(root, pattern, selection, left_out, None)
    for name, is_folder in hidden_entries.items():
        selection.skip_hidden(name, is_folder=is_folder)
    return files


def _collect(
    root: Path, pattern: list[str], selection: FileSelection, left_out: set[Path], rules: GitIgnore | None
) -> tuple[dict[str, str], dict[str, bool]]:
    """The files, and for each hidden or git-ignored entry, whether it is a folder."""
    hidden_entries = {}
    wanted = FilePatterns(["/" + "/".join(pattern or ["**"])])
    # `*.md` stays in one folder, while `*/docs` names folders to read in full.
    depth = len(pattern) if pattern and "**" not in pattern and WILDCARD.search(pattern[-1]) else None
    left_out_paths = set(map(str, {*left_out, sense_home().resolve()}))

    def is_left_out(entry: os.DirEntry[str], name: str, is_folder: bool, is_ignored: bool) -> bool:
        if entry.path in left_out_paths or (is_folder and selection.excludes_folder(name)):
            return True
        if not (is_ignored or is_clutter(entry.name)):
            return False
        name = well_formed(name)
        is_asked_for = depth is None if is_folder else wanted.match(name) and selection.matches(name)
        if is_asked_for:
            hidden_entries[name] = is_folder
        return True

    files = {}
    for written, file in _walk(root, "", depth, rules, is_left_out):
        name = well_formed(written)
        if (pattern and not wanted.match(name)) or not selection.matches(name):
            continue
        if file.is_symlink() and not Path(os.path.realpath(file)).is_relative_to(root):
            selection.skip(name, "it is a link that leaves the folder")
        elif file.is_symlink() and not Path(file).is_file():
            selection.skip(name, "it is a link to a folder or to nothing")
        elif not file.is_file():
            selection.skip(name, "it is a pipe, a socket or a device")
        elif selection.takes(name):
            files[name] = file.path
    return files, hidden_entries


def _walk(
    folder: Path,
    prefix: str,
    depth: int | None,
    rules: GitIgnore | None,
    is_left_out: Callable[[os.DirEntry[str], str, bool, bool], bool],
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Each file with its path from the root. It makes no `Path` for one, which costs more than the rest together."""
    rules = rules and rules.within(folder)
    for entry in sorted(os.scandir(folder), key=lambda entry: os.path.normcase(entry.name)):
        name, is_folder = prefix + entry.name, entry.is_dir(follow_symlinks=False)
        if is_left_out(entry, name, is_folder, rules is not None and rules.excludes(name, is_folder)):
            continue
        if not is_folder:
            yield name, entry
        elif depth != 1:
            yield from _walk(Path(entry), f"{name}/", depth and depth - 1, rules, is_left_out)
