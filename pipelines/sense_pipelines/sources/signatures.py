"""Recognises binary file formats by their magic numbers."""

from pathlib import Path

ZIP = b"PK\x03\x04"
GZIP = b"\x1f\x8b"
OLD_OFFICE = b"\xd0\xcf\x11\xe0"
SQLITE = b"SQLite format 3\0"


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(len(SQLITE))


def is_sqlite(path: Path) -> bool:
    return first_bytes(path) == SQLITE


def is_duckdb(path: Path) -> bool:
    return first_bytes(path)[8:12] == b"DUCK"
