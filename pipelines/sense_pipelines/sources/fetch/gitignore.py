"""Applies nested .gitignore files to a source folder, except where the pack asks for the data by name."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Self

from pathspec import GitIgnoreSpec

from sense_pipelines.sources.names import FilePatterns

WILDCARD = re.compile(r"[*?\[]")

_ANY_NAME = "any-name"
_EXTENSION_RULE = re.compile(r"(?:[^!].*/|/)?\*(\.[^*?/]+?)\s*")


@dataclass(frozen=True)
class GitIgnore:
    root: Path
    """The folder that the pack names. A rule that ignores all of it does not count, since the pack has asked for it."""
    data_suffixes: Collection[str]
    """A rule such as `*.csv` for one of these extensions is skipped too: such data is git-ignored for its size."""
    keep: Sequence[str]
    """Patterns of what is read whatever git says."""
    explicit: Sequence[str]
    """Patterns that overrule git only for a file or a folder that they spell out."""
    files: tuple[tuple[str, GitIgnoreSpec], ...] = ()
    """Each folder on the way down, with a slash at its end, and its rules."""

    def with_repository(self) -> Self:
        """Adds the rules of the folders between the top of the repository and the root."""
        top = next((folder for folder in (self.root, *self.root.parents) if (folder / ".git").exists()), self.root)
        rules = self
        for folder in reversed(self.root.parents):
            rules = rules.within(folder) if folder.is_relative_to(top) else rules
        return self if rules._ignores(_ANY_NAME, False) else rules

    def within(self, folder: Path) -> Self:
        if not (file := folder / ".gitignore").is_file():
            return self
        lines = file.read_text(encoding="utf-8-sig", errors="replace").splitlines()
        rules = GitIgnoreSpec.from_lines(line for line in lines if self._applies(line, folder))
        return replace(self, files=(*self.files, (_with_slash(folder), rules)))

    def excludes(self, name: str, is_folder: bool) -> bool:
        """`name` is a path from the root."""
        if not self._ignores(name, is_folder):
            return False
        if FilePatterns(self.keep).match(name + ("/" if is_folder else "")):
            return False
        if is_folder:
            prefixes = (f"{_literal_prefix(one)}/".lower() for one in (*self.keep, *self.explicit))
            return not any(prefix.startswith(f"{name}/".lower()) for prefix in prefixes)
        return not any(FilePatterns([one]).match(name) and self._names_explicitly(one) for one in self.explicit)

    def _names_explicitly(self, pattern: str) -> bool:
        """Whether it names a file, or a folder that git ignores whole."""
        start = _literal_prefix(pattern)
        is_whole = bool(start) and self._ignores(f"{start}/{_ANY_NAME}", False)
        last = pattern.rpartition("/")[2]
        return is_whole or (not WILDCARD.search(last) and Path(last).suffix.lower() in self.data_suffixes)

    def _ignores(self, name: str, is_folder: bool) -> bool:
        """As in git, the nearest .gitignore that has a rule for the entry decides."""
        entry = _with_slash(self.root) + name + ("/" if is_folder else "") if self.files else ""
        for folder, rules in reversed(self.files):
            verdict = rules.check_file(entry.removeprefix(folder)).include if entry.startswith(folder) else None
            if verdict is not None:
                return verdict
        return False

    def _applies(self, line: str, folder: Path) -> bool:
        try:
            rule = GitIgnoreSpec.from_lines([line])
        except ValueError:  # Git passes over a rule that it cannot read.
            return False
        if (kind := _EXTENSION_RULE.fullmatch(line)) and kind[1].lower() in self.data_suffixes:
            return False
        is_over_data = bool(self.data_suffixes) and self.root.is_relative_to(folder)
        return not (is_over_data and rule.match_file((self.root / _ANY_NAME).relative_to(folder).as_posix()))


def _with_slash(folder: Path) -> str:
    return folder.as_posix().removesuffix("/") + "/"


def _literal_prefix(pattern: str) -> str:
    parts = pattern.removeprefix("./").strip("/").split("/")
    return "/".join(takewhile(lambda part: not WILDCARD.search(part), parts))
