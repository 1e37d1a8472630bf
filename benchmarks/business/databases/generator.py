"""Runs the SQL script that makes up a database, and stores its tables."""

from pathlib import Path

import duckdb

# MD5, unlike DuckDB's hash(), gives the same rows in every version.
_MACROS = """
CREATE TEMP MACRO roll(i, salt, n) AS (md5_number_lower(salt || ':' || i) % n::UBIGINT)::INTEGER;
CREATE TEMP MACRO skewed(i, salt, n) AS least(roll(i, salt, n), roll(i, salt || '2', n));
CREATE TEMP MACRO pick(i, salt, choices) AS choices[1 + roll(i, salt, len(choices))];
CREATE TEMP MACRO past(moment) AS CASE WHEN moment < DATE '2027-01-01' THEN moment END;
CREATE TEMP MACRO given_name(i) AS [
    'Amara', 'Ben', 'Carla', 'Dev', 'Elena', 'Farid', 'Greta', 'Hugo', 'Imani', 'Jonas', 'Keiko', 'Liam',
    'Marta', 'Noah', 'Olga', 'Pablo', 'Rosa', 'Sam', 'Tara', 'Umar', 'Vera', 'Wei', 'Yusuf'
][1 + i % 23];
CREATE TEMP MACRO family_name(i) AS [
    'Abbott', 'Berg', 'Costa', 'Dunn', 'Eze', 'Fischer', 'Garcia', 'Haddad', 'Ito', 'Jensen', 'Khan', 'Lopez',
    'Moreau', 'Novak', 'Okafor', 'Patel', 'Quinn', 'Rossi', 'Silva', 'Tanaka', 'Ueda', 'Vogel', 'Walsh', 'Xu',
    'Yilmaz', 'Zhang', 'Brennan', 'Kowalski', 'Lindqvist'
][1 + i % 29];
CREATE TEMP MACRO person(i) AS given_name(i) || ' ' || family_name(i);
CREATE TEMP MACRO company(i) AS [
    'Alder', 'Borealis', 'Cobalt', 'Dunmore', 'Ember', 'Fjord', 'Granite', 'Halcyon', 'Indigo', 'Juniper',
    'Kestrel', 'Lumen', 'Meridian', 'Nimbus', 'Orchid', 'Pinnacle', 'Quarry', 'Redwood', 'Summit'
][1 + i % 19] || ' ' || [
    'Labs', 'Group', 'Partners', 'Systems', 'Works', 'Holdings', 'Industries', 'Trading', 'Ventures', 'Brothers',
    'Collective', 'Dynamics', 'Associates'
][1 + i % 13];
"""


def write_duckdb(name: str, folder: Path) -> None:
    with duckdb.connect(folder / f"{name}.duckdb") as connection:
        _run(name, connection)


def write_csv(name: str, folder: Path) -> None:
    with duckdb.connect() as connection:
        _run(name, connection)
        for (table,) in connection.execute("SELECT table_name FROM duckdb_tables() WHERE NOT temporary").fetchall():
            connection.table(table).write_csv(str(folder / f"{table}.csv"))


def _run(name: str, connection: duckdb.DuckDBPyConnection) -> None:
    connection.execute(f"SET threads = 1; {_MACROS} {Path(__file__).with_name(f'{name}.sql').read_text('utf-8')}")
