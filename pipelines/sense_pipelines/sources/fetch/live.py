"""Lists the files of a live source: a folder, or a glob."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from sense_pipelines.sources.definitions.files import imported_files
from sense_pipelines.sources.fetch.gitignore import WILDCARD, GitIgnore
from sense_pipelines.sources.fetch.selection import FileSelection, is_clutter
from sense_pipelines.sources.names import FilePatterns
from sense_runtime.errors import SenseError
from sense_runtime.evaluation.gold import GOLD_FILE
from sense_runtime.home import sense_home
from sense_runtime.pack.loading import PackFile, expand_env
from sense_runtime.text.words import well_formed


def own_files(pack_file: PackFile) -> set[Path]:
    """The files that describe a pack, and so are never among its data."""
    own = {pack_file.path, pack_file.folder / GOLD_FILE, *(path.resolve() for path in imported_files(pack_file))}
    return own | own_files(pack_file.base) if pack_file.base else own


def source_path(name: str, pack_file: PackFile) -> Path:
    return pack_file.path_of(expand_env(pack_file.pack.sources[name].path or ""), "sources", name, "path")


def list_files(path: Path, selection: FileSelection, left_out: set[Path]) -> dict[str, Path]:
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
) -> tuple[dict[str, Path], dict[str, bool]]:
    """The files, and for each hidden or git-ignored entry, whether it is a folder."""
    hidden_entries = {}
    wanted = FilePatterns(["/" + "/".join(pattern or ["**"])])
    # `*.md` stays in one folder, while `*/docs` names folders to read in full.
    depth = len(pattern) if pattern and "**" not in pattern and WILDCARD.search(pattern[-1]) else None
    left_out = left_out | {sense_home().resolve()}

    def is_left_out(entry: Path, is_folder: bool, is_ignored: bool) -> bool:
        if entry in left_out or (is_folder and selection.excludes_folder(entry.relative_to(root).as_posix())):
            return True
        if not (is_ignored or is_clutter(entry.name)):
            return False
        name = well_formed(entry.relative_to(root).as_posix())
        is_asked_for = depth is None if is_folder else wanted.match(name) and selection.matches(name)
        if is_asked_for:
            hidden_entries[name] = is_folder
        return True

    files = {}
    for file in _walk(root, depth, rules, is_left_out):
        name = well_formed(file.relative_to(root).as_posix())
        if not wanted.match(name) or not selection.matches(name):
            continue
        if file.is_symlink() and not Path(os.path.realpath(file)).is_relative_to(root):
            selection.skip(name, "it is a link that leaves the folder")
        elif file.is_symlink() and not file.is_file():
            selection.skip(name, "it is a link to a folder or to nothing")
        elif not file.is_file():
            selection.skip(name, "it is a pipe, a socket or a device")
        elif selection.takes(name):
            files[name] = file
    return files, hidden_entries


def _walk(
    folder: Path, depth: int | None, rules: GitIgnore | None, is_left_out: Callable[[Path, bool, bool], bool]
) -> Iterator[Path]:
    rules = rules and rules.within(folder)
    for entry in sorted(folder.iterdir()):
        is_folder = entry.is_dir() and not entry.is_symlink()
        if is_left_out(entry, is_folder, rules is not None and rules.excludes(entry, is_folder)):
            continue
        if not is_folder:
            yield entry
        elif depth != 1:
            yield from _walk(entry, depth and depth - 1, rules, is_left_out)
