"""Patterns that name files."""

from collections.abc import Iterable

from pathspec import GitIgnoreSpec

from sense_runtime.errors import SenseError


class Patterns:
    """Patterns as in .gitignore, in any letter case."""

    def __init__(self, patterns: Iterable[str]) -> None:
        try:
            self._spec = GitIgnoreSpec.from_lines(pattern.lower().removeprefix("./") for pattern in patterns)
        except ValueError as error:
            raise SenseError(f"A file pattern is not valid: {error}.") from None

    def match(self, name: str) -> bool:
        return self._spec.match_file(name.lower())
