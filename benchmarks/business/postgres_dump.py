"""Reads the tables of a PostgreSQL dump, so that SQLite can stand in for a server."""

import re


def create_tables(dump: str) -> str:
    """Each table's CREATE statement, with the keys that the dump adds to it later."""
    keys = re.findall(r"ALTER TABLE ONLY (\w+)\s+ADD (.+);", dump)
    return "\n".join(
        f"CREATE TABLE {table} ({', '.join([columns, *(key for owner, key in keys if owner == table)])});"
        for table, columns in re.findall(r"CREATE TABLE (\w+) \((.+?)\n\);", dump, re.DOTALL)
    ).replace(" bytea", " blob")
