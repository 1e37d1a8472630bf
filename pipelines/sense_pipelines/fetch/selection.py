"""Decides which of a source's files are read, and reports the ones that a user might miss."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from sense_pipelines.sources.base import Reader
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.errors import SenseError
from sense_runtime.pack.sources import Source

_TOOL_FOLDERS = frozenset({"node_modules", "__pycache__", "__MACOSX"})
# These come and go by themselves and hold nobody's text. In the report, each would make a new build.
_LITTER: tuple[str, ...] = (
    ".git",
    ".gitignore",
    ".gitattributes",
    ".gitkeep",
    ".ds_store",
    "._*",
    "__macosx",
    "__pycache__",
)
_LITTER += ("thumbs.db", "desktop.ini", "~$*", ".~*", ".#*", ".*.sw?")


def is_clutter(name: str) -> bool:
    """Hidden files, which often hold secrets, and what package managers and editors leave."""
    return name.startswith((".", "~$")) or name in _TOOL_FOLDERS


class Patterns:
    """Patterns as in .gitignore, in any letter case."""

    def __init__(self, patterns: Iterable[str]) -> None:
        try:
            self._spec = GitIgnoreSpec.from_lines(pattern.lower().removeprefix("./") for pattern in patterns)
        except ValueError as error:
            raise SenseError(f"A file pattern is not valid: {error}.") from None

    def match(self, name: str) -> bool:
        return self._spec.match_file(name.lower())


class Selection:
    def __init__(self, source: str, spec: Source, reader: Reader, report: LoadReport) -> None:
        self._source = source
        self._type = spec.type
        self._reader = reader
        self._report = report
        self._skipped: set[str] = set()
        include = [pattern for pattern in spec.include if self._is_for_files(pattern)]
        self._include = Patterns(include or ["*"])
        self._exclude = Patterns(filter(self._is_for_files, spec.exclude))
        self._has_exceptions = any(pattern.startswith("!") for pattern in spec.exclude)
        # Data files are git-ignored for their size, not to hide them, and a table must never go missing unnoticed.
        self.obeys_gitignore = spec.type == "documents"
        self.include_names = tuple(pattern for pattern in spec.include if not self._is_for_files(pattern))
        self.exclude_names = tuple(pattern for pattern in spec.exclude if not self._is_for_files(pattern))

    def matches(self, name: str) -> bool:
        """Whether the pack asks for a file, be it readable or not."""
        return self._include.match(name) and not self._exclude.match(name)

    def excludes_folder(self, name: str) -> bool:
        return not self._has_exceptions and self._exclude.match(f"{name}/")

    def takes(self, name: str) -> bool:
        path = PurePosixPath(name)
        if not self.matches(name):
            return False
        if (depth := next((n for n, part in enumerate(path.parts, 1) if is_clutter(part)), None)) is not None:
            self.pass_over("/".join(path.parts[:depth]), is_folder=depth < len(path.parts))
        elif (suffix := path.suffix.lower()) not in self._reader.suffixes:
            kind = f"{suffix} files" if suffix else "files with no ending"
            self.skip(name, f"a {self._type} source does not read {kind}")
        else:
            return True
        return False

    def pass_over(self, name: str, *, is_folder: bool) -> None:
        """Report a hidden or git-ignored entry. Beside tables, only one that could have been a table is of note."""
        path = PurePosixPath(name)
        if self.obeys_gitignore or (not is_folder and path.suffix.lower() in self._reader.suffixes):
            hidden = "it is hidden" if path.name.startswith(".") else "it holds installed packages"
            self.skip(name + "/" * is_folder, hidden if is_clutter(path.name) else "git ignores it")

    def skip(self, name: str, reason: str) -> None:
        if name not in self._skipped and not any(fnmatchcase(PurePosixPath(name).name.lower(), one) for one in _LITTER):
            self._skipped.add(name)
            self._report.skip(self._source, name, reason)

    def _is_for_files(self, pattern: str) -> bool:
        reader = self._reader
        return not reader.selects_names or "/" in pattern or pattern.lower().endswith(tuple(reader.suffixes))
