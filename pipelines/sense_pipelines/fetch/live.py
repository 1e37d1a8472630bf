"""Lists the files of a live source: a folder, or a glob."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from sense_pipelines.fetch.selection import Patterns, Selection, is_clutter
from sense_runtime.errors import SenseError
from sense_runtime.home import sense_home
from sense_runtime.pack.loading import PackFile, expand
from sense_runtime.text.words import well_formed

_WILDCARD = re.compile(r"[*?\[]")

_Ignored = list[tuple[Path, GitIgnoreSpec]]


def source_path(name: str, pack_file: PackFile) -> Path:
    return pack_file.path_of(expand(pack_file.pack.sources[name].path or ""))


def list_files(path: Path, selection: Selection, left_out: set[Path]) -> dict[str, Path]:
    """The selected files, by their path from the folder or from the fixed start of the glob."""
    root = path
    pattern: list[str] = []
    while not root.exists() and _WILDCARD.search(str(root)):
        root, pattern = root.parent, [root.name, *pattern]
    if not root.is_dir():
        raise SenseError(f"{root} does not exist. A relative path starts from the pack's folder.")
    root = root.resolve()
    wanted = Patterns(["/" + "/".join(pattern or ["**"])])
    # `*.md` stays in one folder, while `*/docs` names folders to read in full.
    depth = len(pattern) if pattern and "**" not in pattern and _WILDCARD.search(pattern[-1]) else None
    left_out = left_out | {sense_home().resolve()}

    def is_left_out(entry: Path, is_folder: bool, is_ignored: bool) -> bool:
        if entry in left_out or (is_folder and selection.excludes_folder(entry.relative_to(root).as_posix())):
            return True
        if not (is_ignored or is_clutter(entry.name)):
            return False
        name = well_formed(entry.relative_to(root).as_posix())
        is_asked_for = depth is None if is_folder else wanted.match(name) and selection.matches(name)
        if is_asked_for:
            selection.pass_over(name, is_folder=is_folder)
        return True

    files = {}
    for file in _walk(root, depth, _rules_above(root) if selection.obeys_gitignore else None, is_left_out):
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
    return files


def _walk(
    folder: Path, depth: int | None, ignored: _Ignored | None, is_left_out: Callable[[Path, bool, bool], bool]
) -> Iterator[Path]:
    if ignored is not None:
        ignored = [*ignored, *_rules_in(folder)]
    for entry in sorted(folder.iterdir()):
        is_folder = entry.is_dir() and not entry.is_symlink()
        if is_left_out(entry, is_folder, _is_ignored(entry, is_folder, ignored or [])):
            continue
        if not is_folder:
            yield entry
        elif depth != 1:
            yield from _walk(entry, depth and depth - 1, ignored, is_left_out)


def _rules_in(folder: Path) -> _Ignored:
    if not (rules := folder / ".gitignore").is_file():
        return []
    lines = rules.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    return [(folder, GitIgnoreSpec.from_lines(filter(_is_valid_rule, lines)))]


def _rules_above(root: Path) -> _Ignored:
    """Those of the repository around `root`, unless they ignore all of it: the pack has asked for it by name."""
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
    ignored = [rules for folder in reversed(root.parents) if folder.is_relative_to(top) for rules in _rules_in(folder)]
    return [] if _is_ignored(root / "any-name", False, ignored) else ignored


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
