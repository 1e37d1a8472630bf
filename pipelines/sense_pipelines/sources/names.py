"""Makes table and column names unique, and matches names and files against `include` and `exclude` patterns."""

import re
from collections.abc import Callable, Container, Iterable, Sequence
from functools import cache
from itertools import count
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from sense_pipelines.sources.base import Fetched, SourceFile
from sense_runtime.errors import SenseError, suggest
from sense_runtime.pack.sources import TableSpec, TabularSource
from sense_runtime.text.words import well_formed

ColumnChooser = Callable[[Sequence[str]], dict[int, str]]
"""Maps a file's column names to the position and final name of each column to load."""


def distinct_names(written: Sequence[str]) -> list[str]:
    """Names that differ in SQL, which ignores case: a repeat gets `_2`, and a blank becomes `column_N`."""
    plain = [
        " ".join(well_formed(name).replace("\0", "").split()) or f"column_{position}"
        for position, name in enumerate(written, 1)
    ]
    reserved, taken, names = {name.lower() for name in plain}, set[str](), []
    repeats: dict[str, int] = {}
    for first in plain:
        name, repeat = first, repeats.get(first.lower(), 1)
        while name.lower() in taken or (repeat > 1 and name.lower() in reserved):
            repeat += 1
            name = f"{first}_{repeat}"
        taken.add(name.lower())
        repeats[first.lower()] = repeat
        names.append(name)
    return names


def unused_name(base: str, taken: Container[str]) -> str:
    """`base`, or else the first of `base_2`, `base_3` and so on that is not among the lower-case names `taken`."""
    return next(name for n in count(1) if (name := f"{base}_{n}" if n > 1 else base).lower() not in taken)


def find_name(name: str, known: Iterable[str]) -> str | None:
    """The known name that is `name`, exactly or else in another letter case."""
    matches = [other for other in known if other.strip().lower() == name.strip().lower()]
    return name if name in matches else next(iter(matches), None)


def table_spec(source: Fetched, table: str) -> TableSpec:
    specs = source.spec.tables if isinstance(source.spec, TabularSource) else {}
    return specs[key] if (key := find_name(table, specs)) else TableSpec()


def name_list(names: Sequence[str], shown: int) -> str:
    """The first few names for a message, and how many more there are."""
    listed = ", ".join(names[:shown])
    return f"{listed} and {len(names) - shown:,} more" if len(names) > shown else listed


def table_prefix(source: Fetched, file: SourceFile) -> str:
    """Several databases in one source are kept apart by their files' names."""
    return "_".join(PurePosixPath(file.name).with_suffix("").parts) + "_" if len(source.files) > 1 else ""


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."), re.IGNORECASE | re.DOTALL)


def matches(pattern: str, name: str) -> bool:
    return _compiled(pattern).fullmatch(name.strip()) is not None


def matches_column(pattern: str, table: str, column: str) -> bool:
    # Either name may hold a dot of its own, so each dot is tried as the divider.
    dots = (at for at, character in enumerate(pattern) if character == ".")
    return any(matches(pattern[:at], table) and matches(pattern[at + 1 :], column) for at in dots)


class FilePatterns:
    """Matches paths against patterns in .gitignore syntax, in any letter case."""

    def __init__(self, patterns: Iterable[str]) -> None:
        try:
            self._spec = GitIgnoreSpec.from_lines(pattern.lower().removeprefix("./") for pattern in patterns)
        except ValueError as error:
            raise SenseError(f"A file pattern is not valid: {error}.") from None

    def match(self, name: str) -> bool:
        return bool(self._spec.patterns) and self._spec.match_file(name.lower())


def unmatched_pattern(source: Fetched, unused: Iterable[str], seen: Iterable[str]) -> str | None:
    """Describes the first pattern that matched nothing. It is an error, since a misspelt `exclude` lets the data in."""
    for pattern in unused:
        key = "exclude" if pattern in source.exclude else "include"
        return f"the {key} pattern '{pattern}' matches nothing. {suggest(pattern, seen)}"
    return None


class NameSelection:
    """Applies a source's `include` and `exclude`, and remembers which patterns matched."""

    def __init__(self, source: Fetched) -> None:
        self._source = source
        self._unused = dict.fromkeys(source.required)
        self._seen: set[str] = set()
        self.recently_matched: set[str] = set()
        """The patterns that have matched since this was last cleared."""

    def mark_matched(self, patterns: Sequence[str]) -> None:
        self.recently_matched.update(patterns)
        for pattern in patterns:
            self._unused.pop(pattern, None)

    def keeps(self, name: str, *, always_included: bool = False) -> bool:
        """Whether a field or relation is loaded."""
        self._seen.add(name)
        return self._decide([pattern for pattern in self._patterns if matches(pattern, name)], always_included)

    def skips_table(self, table: str) -> bool:
        """Whether the name alone rules a table out, so that it need not be readable."""
        self._seen.add(table)
        about = [
            pattern
            for pattern in self._patterns
            if any(matches(pattern[:at], table) for at, character in enumerate(pattern + ".") if character == ".")
        ]
        whole = [pattern for pattern in about if matches(pattern, table)]
        if about != whole and not any(pattern in self._source.exclude for pattern in whole):
            return False
        return not self._decide(whole)

    def columns(self, table: str, written: Sequence[str], extra: Sequence[Sequence[str]] = ()) -> dict[int, str]:
        """The position and distinct name of each column that is loaded. `extra` has more patterns that name each."""
        kept = {}
        for position, name in enumerate(distinct_names(written)):
            self._seen.add(f"{table}.{name}")
            matched = self.patterns_for(table, [name, written[position]])
            if self._decide([*matched, *(extra[position] if extra else ())]):
                kept[position] = name
        return kept

    def patterns_for(self, table: str, columns: Iterable[str]) -> list[str]:
        """The patterns that name the table, or one of these columns of it."""
        self._seen.add(table)
        return [pattern for column in columns for pattern in self._patterns_for(table, column)]

    def excludes(self, table: str, column: str) -> bool:
        return any(pattern in self._source.exclude for pattern in self._patterns_for(table, column))

    def drops(self, table: str, names: Iterable[str]) -> bool:
        """Whether a field with any of these names is excluded. The pattern then counts as matched."""
        excluding = [pattern for pattern in self.patterns_for(table, names) if pattern in self._source.exclude]
        return not self._decide(excluding, always_included=True)

    def check_all_matched(self) -> None:
        if problem := unmatched_pattern(self._source, self._unused, self._seen):
            raise SenseError(f"Source '{self._source.name}': {problem}")

    @property
    def _patterns(self) -> tuple[str, ...]:
        return (*self._source.include, *self._source.exclude)

    def _patterns_for(self, table: str, column: str) -> list[str]:
        return [one for one in self._patterns if matches(one, table) or matches_column(one, table, column)]

    def _decide(self, matched: Sequence[str], always_included: bool = False) -> bool:
        self.mark_matched(matched)
        included = always_included or not self._source.include or any(one in self._source.include for one in matched)
        return included and not any(one in self._source.exclude for one in matched)
