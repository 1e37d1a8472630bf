"""A change to one of a pack's files, which is shown as a diff before it is saved."""

import difflib
import hashlib
import os
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sense_runtime.console.teaching import json_edit
from sense_runtime.console.teaching.json_edit import JsonPath
from sense_runtime.errors import SenseError
from sense_runtime.home import removed_after, temporary_path
from sense_runtime.pack.loading import read_json

_CONTEXT_LINES = 2
_NEW_FILE = '{\n  "sets": {}\n}\n'


@dataclass(frozen=True)
class Change:
    file: Path
    before: str
    """Empty if there is no such file yet."""
    after: str
    encoding: str

    def diff(self) -> Iterator[tuple[str, int | None, str]]:
        """Each line's sign, its number after the change, and its text."""
        old, new = (text.removeprefix(json_edit.BYTE_ORDER_MARK).split("\n") for text in (self.before, self.after))
        for hunk in difflib.SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(_CONTEXT_LINES):
            for kind, old_start, old_end, start, end in hunk:
                if kind != "equal" and self.before:
                    yield from (("-", None, line.rstrip()) for line in old[old_start:old_end])
                yield from ((" " if kind == "equal" else "+", at + 1, new[at].rstrip()) for at in range(start, end))


def appending(file: Path, *additions: tuple[JsonPath, Any]) -> Change:
    """Each addition is a list's path and an item. Only a gold.json can be missing, so a new file starts as one."""
    before, encoding = "", "utf-8"
    if file.exists():
        read_json(file)  # It says best what is wrong with a file.
        before, encoding = json_edit.decode(file.read_bytes())
    after = before or _NEW_FILE
    for path, item in additions:
        after = json_edit.append(after, path, item, ascii_only=encoding == "cp1252")
    return Change(file, before, after, encoding)


def digest(changes: Sequence[Change]) -> str:
    """Tells whether these are still the changes that were shown."""
    return hashlib.sha256(repr([(change.before, change.after) for change in changes]).encode()).hexdigest()


def save(changes: Sequence[Change]) -> None:
    """A link is followed, and a file keeps its permissions, since a pack.json may hold a password."""
    files = [change.file.resolve() for change in changes]
    for file in files:
        if not (os.access(file.parent, os.W_OK) and (os.access(file, os.W_OK) or not file.exists())):
            raise SenseError(f"{file} or its folder is read-only, so nothing was saved.")
    for file, change in zip(files, changes, strict=True):
        try:
            with removed_after(temporary_path(file)) as partial:
                if change.before:
                    partial.touch(0o600)
                    shutil.copymode(file, partial)
                partial.write_bytes(change.after.encode(change.encoding))
                partial.replace(file)
        except OSError as error:
            raise SenseError(f"Cannot write {file}: {error.strerror}. It is as it was.") from None
