"""Decides which of a source's files are read, and reports the ones that a user might miss."""

import posixpath
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from sense_pipelines.sources.base import Reader
from sense_pipelines.sources.names import FilePatterns
from sense_pipelines.sources.scans import IMAGE_SUFFIXES, INSTALL_OCR
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.pack.sources import Source, TabularSource

_TOOL_FOLDERS = frozenset({"node_modules", "__pycache__", "__MACOSX"})
# These come and go by themselves and hold nobody's text. In the report, each would make a new build.
_JUNK = (
    *(".git", ".gitignore", ".gitattributes", ".gitkeep", "__pycache__", ".ds_store", "._*", "__macosx"),
    *("thumbs.db", "desktop.ini", "~$*", ".~*", ".#*", ".*.sw?"),
)


def is_clutter(name: str) -> bool:
    """Hidden files, which often hold secrets, and what package managers and editors leave."""
    return name.startswith((".", "~$")) or name in _TOOL_FOLDERS


class FileSelection:
    def __init__(self, source: str, spec: Source, reader: Reader, report: LoadReport) -> None:
        self._source = source
        self._reader = reader
        self._report = report
        self._skipped: set[str] = set()
        include = [pattern for pattern in spec.include if self._is_for_files(pattern)]
        self._include = FilePatterns(include) if include else None
        self._exclude = FilePatterns(filter(self._is_for_files, spec.exclude))
        self._has_exceptions = any(pattern.startswith("!") for pattern in spec.exclude)
        self.obeys_gitignore = True
        self.data_suffixes = frozenset() if spec.type == "documents" else reader.suffixes
        """The extensions of the files that may be git-ignored for their size alone."""
        self.keep = spec.keep
        described = spec.tables if isinstance(spec, TabularSource) else {}
        tables = [*described, *(one.partition(".")[0] for one in spec.include if one not in include)]
        self.explicit = [*include, *(table + suffix for table in tables for suffix in self.data_suffixes)]
        """The patterns that may name a data file, or its folder."""
        self._spec = spec
        self._has_matched = False
        patterns = filter(self._is_for_files, [*spec.include, *spec.exclude])
        self._unmatched = {pattern: FilePatterns([pattern]) for pattern in patterns if not pattern.startswith("!")}

    def matches(self, name: str) -> bool:
        """Whether the pack asks for a file, be it readable or not."""
        self._has_matched = True
        self._mark_matched(name)
        return (self._include is None or self._include.match(name)) and not self._exclude.match(name)

    def excludes_folder(self, name: str) -> bool:
        self._mark_matched(f"{name}/")
        return not self._has_exceptions and self._exclude.match(f"{name}/")

    def name_patterns(self, files: Iterable[str]) -> dict[str, tuple[str, ...]]:
        """Returns the patterns that are left for tables and columns once `files` are chosen, by their `Fetched` field.

        A column can be called `pay/year` or `json`, so a pattern that looks like a file's but matched none is among
        them. It is optional if it may well be for a file that is not there just now.
        """
        for file in files:
            self._mark_matched(file)
        suffixes = ("/", "*", *self._reader.suffixes)

        def is_name(pattern: str) -> bool:
            may_be_absent = self._has_matched and pattern.lower().endswith(suffixes)
            is_unused = pattern in self._unmatched and not may_be_absent
            return self._reader.selects_inside_files and (is_unused or not self._is_for_files(pattern))

        # Files of some extension come and go, and each change of the report would make a new build.
        idle = [one for one in self._spec.exclude if one in self._unmatched and not is_name(one) and one[:1] != "*"]
        self._report.notes += [f"Source '{self._source}': the exclude pattern '{one}' matches no file." for one in idle]
        optional = tuple(idle if self._reader.selects_inside_files else ())
        exclude = (*filter(is_name, self._spec.exclude), *optional)
        return {"include": tuple(filter(is_name, self._spec.include)), "exclude": exclude, "optional": optional}

    def takes(self, name: str) -> bool:
        parts = name.split("/")
        if not self.matches(name):
            return False
        if (depth := next((n for n, part in enumerate(parts, 1) if is_clutter(part)), None)) is not None:
            self.skip_hidden("/".join(parts[:depth]), is_folder=depth < len(parts))
        elif (suffix := posixpath.splitext(name)[1].lower().removesuffix(".")) not in self._reader.suffixes:
            kind = f"{suffix} files" if suffix else "files with no ending"
            is_scan = self._spec.type == "documents" and suffix in IMAGE_SUFFIXES.split()
            reason = (
                f"it is a picture; {INSTALL_OCR}" if is_scan else f"a {self._spec.type} source does not read {kind}"
            )
            self.skip(name, reason)
        else:
            return True
        return False

    def skip_hidden(self, name: str, *, is_folder: bool) -> None:
        """Reports a hidden or git-ignored entry. For a data source, only one that could hold data is reported."""
        path = PurePosixPath(name)
        may_be_data = not is_clutter(path.name) if is_folder else path.suffix.lower() in self._reader.suffixes
        if may_be_data or not self.data_suffixes:
            hidden = "it is hidden" if path.name.startswith(".") else "it holds installed packages"
            ignored = "git ignores it"
            if self.data_suffixes:
                ignored += ". To load it, name it under the source's 'keep'"
            self.skip(name + ("/" if is_folder else ""), hidden if is_clutter(path.name) else ignored)

    def skip(self, name: str, reason: str) -> None:
        if name not in self._skipped and not any(fnmatchcase(PurePosixPath(name).name.lower(), one) for one in _JUNK):
            self._skipped.add(name)
            self._report.skip(self._source, name, reason)

    def _mark_matched(self, name: str) -> None:
        if self._unmatched:
            self._unmatched = {pattern: one for pattern, one in self._unmatched.items() if not one.match(name)}

    def _is_for_files(self, pattern: str) -> bool:
        reader = self._reader
        return not reader.selects_inside_files or "/" in pattern or pattern.lower().endswith(tuple(reader.suffixes))
