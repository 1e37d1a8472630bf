"""Decides which of a source's files are read, and reports the ones that a user might miss."""

from collections.abc import Iterable
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from sense_pipelines.sources.base import Reader
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.errors import SenseError
from sense_runtime.pack.sources import Source

_TOOL_FOLDERS = frozenset({"node_modules", "__pycache__", "__MACOSX"})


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
        hidden = any(map(is_clutter, PurePosixPath(name).parts))
        return not hidden and self._include.match(name) and not self._exclude.match(name)

    def excludes_folder(self, name: str) -> bool:
        return not self._has_exceptions and self._exclude.match(f"{name}/")

    def takes(self, name: str) -> bool:
        path = PurePosixPath(name)
        if not self.matches(name):
            return False
        if path.suffix.lower() not in self._reader.suffixes:
            self.skip(name, f"a {self._type} source does not read {path.suffix.lower() or 'such'} files")
            return False
        return True

    def skip(self, name: str, reason: str) -> None:
        self._report.skip(self._source, name, reason)

    def _is_for_files(self, pattern: str) -> bool:
        reader = self._reader
        return not reader.selects_names or "/" in pattern or pattern.lower().endswith(tuple(reader.suffixes))
