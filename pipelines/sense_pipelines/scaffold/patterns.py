"""Writes short `include` and `exclude` patterns that choose some of a folder's files."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import PurePosixPath

_LISTED_FILES = 3


def file_pattern(name: str) -> str:
    """The pattern for just this file or folder."""
    return "/" + re.sub(r"[*?\[\]\\]", r"\\\g<0>", name)


def suffix_patterns(names: Iterable[str]) -> list[str]:
    return sorted({f"*{PurePosixPath(name).suffix.lower()}" for name in names})


def outermost(names: Iterable[str], kept: Iterable[str]) -> dict[str, list[str]]:
    """Groups files under the highest folder above them that holds nothing kept, or else each under its own name."""
    used = {PurePosixPath(), *(folder for name in kept for folder in PurePosixPath(name).parents)}
    groups = defaultdict(list)
    for name in sorted(names):
        path = PurePosixPath(name)
        groups[str(next(step for step in (*reversed(path.parents), path) if step not in used))].append(name)
    return groups


def choosing(chosen: Collection[str], every: Iterable[str]) -> dict[str, list[str]]:
    """Patterns that take files by their endings, so that new ones come in, unless naming them is far shorter."""
    include, wanted = suffix_patterns(chosen), set(chosen)
    others = [name for name in every if name not in wanted and suffix_patterns([name])[0] in include]
    groups = outermost(others, chosen).items()
    exclude = [name for folder, names in groups for name in (names if len(names) <= _LISTED_FILES else [folder])]
    if len(exclude) > _LISTED_FILES * (len(chosen) + _LISTED_FILES):
        return {"include": sorted(map(file_pattern, chosen)), "exclude": []}
    return {"include": include, "exclude": list(map(file_pattern, exclude))}
