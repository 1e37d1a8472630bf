"""Lists the files of a live source: a folder, or a glob."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from sense_pipelines.fetch.selection import Patterns, Selection, is_clutter
from sense_runtime.errors import SenseError
from sense_runtime.home import sense_home
from sense_runtime.text.words import well_formed

_Ignored = list[tuple[Path, GitIgnoreSpec]]


def list_files(path: Path, selection: Selection, left_out: set[Path]) -> dict[str, Path]:
    """The selected files, by their path from the folder or from the fixed start of the glob."""
    root = path
    pattern: list[str] = []
    while not root.exists() and re.search(r"[*?\[]", str(root)):
        root, pattern = root.parent, [root.name, *pattern]
    if not root.is_dir():
        raise SenseError(f"{root} does not exist. A relative path starts from the pack's folder.")
    root = root.resolve()
    wanted = Patterns(["/" + "/".join(pattern or ["**"])])
    depth = len(pattern) if pattern and "**" not in pattern else None
    files = {}
    for file in _walk(root, depth, [], left_out | {sense_home().resolve()}):
        name = well_formed(file.relative_to(root).as_posix())
        if not wanted.match(name):
            continue
        if file.is_symlink() and not Path(os.path.realpath(file)).is_relative_to(root):
            selection.skip(name, "it is a link that leaves the folder")
        elif file.is_symlink() and not file.is_file():
            selection.skip(name, "it is a link to a folder or to nothing")
        elif file.is_file() and selection.takes(name):
            files[name] = file
    return files


def _walk(folder: Path, depth: int | None, ignored: _Ignored, left_out: set[Path]) -> Iterator[Path]:
    if (rules := folder / ".gitignore").is_file():
        lines = rules.read_text(encoding="utf-8-sig", errors="replace").splitlines()
        ignored = [*ignored, (folder, GitIgnoreSpec.from_lines(filter(_is_valid_rule, lines)))]
    for entry in sorted(folder.iterdir()):
        is_folder = entry.is_dir() and not entry.is_symlink()
        if is_clutter(entry.name) or entry in left_out or _is_ignored(entry, is_folder, ignored):
            continue
        if not is_folder:
            yield entry
        elif depth != 1:
            yield from _walk(entry, depth and depth - 1, ignored, left_out)


def _is_ignored(entry: Path, is_folder: bool, ignored: _Ignored) -> bool:
    """As in git, the nearest .gitignore that has a rule for the entry decides."""
    for folder, rules in reversed(ignored):
        verdict = rules.check_file(entry.relative_to(folder).as_posix() + ("/" if is_folder else "")).include
        if verdict is not None:
            return verdict
    return False


def _is_valid_rule(line: str) -> bool:
    """Git passes over a rule that it cannot read."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True
