import pytest

from sense_runtime import open_pack

BIG = "12345678901234567890.0123456789"
UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
# The server's type, values as it reads them, the type in the build, and how DuckDB prints the values if that differs.
KINDS = [
    ("numeric(30,10)", [BIG, "-0.0000000001"], "DECIMAL(30,10)", None),
    ("numeric", ["1.5", "-22.125"], "DECIMAL(38,3)", ["1.500", "-22.125"]),
    ("numeric(8,2)", ["NaN", "1.10"], "DOUBLE", ["nan", "1.1"]),
    ("numeric(30,10)", ["NaN", BIG], "VARCHAR", None),
    ("numeric", ["Infinity", "-Infinity"], "DOUBLE", ["inf", "-inf"]),
    ("numeric", ["1" * 40, "0.5"], "VARCHAR", None),
    ("numeric(2,-3)", ["12000"], "DECIMAL(38,0)", None),
    ("numeric(2,2)", ["0.25"], "DECIMAL(2,2)", [".25"]),
    ("price", ["12.30"], "DECIMAL(6,2)", None),
    ("money", ["1234.5"], "DECIMAL(38,2)", ["1234.50"]),
    ("smallint", ["-32768"], "SMALLINT", None),
    ("bigint", ["9100000000000000007"], "BIGINT", None),
    ("real", ["32.38", "NaN"], "FLOAT", ["32.38", "nan"]),
    ("float8", ["0.30000000000000004", "-Infinity"], "DOUBLE", ["0.30000000000000004", "-inf"]),
    ("boolean", ["true", "false"], "BOOLEAN", None),
    ("text", ["", "01234", 'Säge\n"창고"\t\\N'], "VARCHAR", None),
    ("char(5)", ["ab"], "VARCHAR", None),
    ("bytea", ["\\x00ff"], "BLOB", ["\\x00\\xFF"]),
    ("date", ["2031-04-03", "infinity", "-infinity"], "DATE", None),
    ("date", ["0044-03-15 BC", "12031-01-01"], "DATE", ["0044-03-15 (BC)", "12031-01-01"]),
    ("timestamp(6)", ["2031-04-03 09:30:00.000001", "infinity", "-infinity"], "TIMESTAMP", None),
    ("timestamp", ["0044-03-15 12:00:00 BC"], "TIMESTAMP", ["0044-03-15 (BC) 12:00:00"]),
    ("timestamp", ["294276-12-31 00:00:00"], "VARCHAR", None),
    (
        "timestamptz",
        ["2031-04-03 09:30+02", "infinity"],
        "TIMESTAMP WITH TIME ZONE",
        ["2031-04-03 07:30:00+00", "infinity"],
    ),
    ("time", ["09:30:00.5", "24:00:00"], "TIME", None),
    ("timetz", ["09:30:00+02"], "VARCHAR", None),
    (
        "interval",
        ["14 mon -3 day 04:05:06.7", "-100:00:00"],
        "INTERVAL",
        ["1 year 2 months -3 days 04:05:06.7", "-100:00:00"],
    ),
    ("uuid", [UUID], "UUID", None),
    ("mood", ["so so"], "VARCHAR", None),
    ("jsonb", ['{"a": [1, 0.10, null]}', "null"], "VARCHAR", None),
    ("json", ['{"b":1,  "b":2}'], "VARCHAR", None),
    ("inet", ["192.0.2.1", "2001:db8::/32"], "VARCHAR", None),
    ("int4range", ["[1,5)", "empty"], "VARCHAR", None),
    ("point", ["(1.5,2)"], "VARCHAR", None),
    ("pair", ["(1,a)", "(,)"], "VARCHAR", None),
    ("bit(3)", ["010"], "VARCHAR", None),
    ("int[]", ["{{1,2},{3,NULL}}", "{}"], "INTEGER[][]", ["[[1, 2], [3, NULL]]", "[]"]),
    ("int[]", ["{1}", "{{1},{2}}"], "VARCHAR", ["[1]", "[[1],[2]]"]),
    ("bigint[]", ["{9100000000000000007}"], "BIGINT[]", ["[9100000000000000007]"]),
    ("float8[]", ["{NaN,0.1}"], "DOUBLE[]", ["[nan, 0.1]"]),
    ("varchar(9)[]", ['{"a,b","NULL",NULL}'], "VARCHAR[]", ["['a,b', 'NULL', NULL]"]),
    ("boolean[]", ["{t,f}"], "BOOLEAN[]", ["[true, false]"]),
    ("mood[]", ["{fine}"], "VARCHAR[]", ["[fine]"]),
    ("numeric[]", [f"{{{BIG}}}"], "VARCHAR", [f"[{BIG}]"]),
]


@pytest.fixture(scope="module")
def database(create_database):
    rows = (
        f"({at}, {', '.join(f'$${values[at]}$$' if at < len(values) else 'NULL' for _, values, *_ in KINDS)})"
        for at in range(4)
    )
    database = create_database(f"""
        CREATE TYPE mood AS ENUM ('fine', 'so so'); CREATE TYPE pair AS (a int, b text);
        CREATE DOMAIN amount AS numeric(6,2); CREATE DOMAIN price AS amount;
        CREATE TABLE sample (id int PRIMARY KEY, {", ".join(f"c{at} {kind[0]}" for at, kind in enumerate(KINDS))});
        INSERT INTO sample VALUES {", ".join(rows)};
        CREATE TABLE keyless AS SELECT * FROM sample; CREATE TABLE vacant (LIKE sample)
    """)
    for setting in (
        "DateStyle = German",
        "TimeZone = 'Asia/Tokyo'",
        "IntervalStyle = iso_8601",
        "client_encoding = LATIN1",
    ):
        database.run(f"ALTER DATABASE {database.name} SET {setting}")
    return database


@pytest.fixture(scope="module")
def loaded(database, load):
    return load(dsn=database.dsn)


@pytest.mark.parametrize("at", range(len(KINDS)), ids=[kind[0] for kind in KINDS])
def test_values_arrive_unchanged_whatever_the_servers_settings(loaded, at):
    _, written, kind, printed = KINDS[at]
    assert loaded.catalog.table("sample").columns[at + 1].type == kind
    for table in ("sample", "keyless"):
        found = [value for (value,) in loaded.rows(f"SELECT c{at}::VARCHAR FROM {table} ORDER BY id")]
        assert found == (printed or written) + [None] * (4 - len(written))


def test_a_column_that_lost_its_type_is_in_the_report(loaded):
    notes = [note for note in loaded.report.notes if note.startswith("db.sample")]
    assert [note.split("'")[1] for note in notes] == ["c2", "c3", "c4", "c5", "c22", "c37"]
    assert "stays text, because it holds NaN or infinity" in notes[1]


def test_an_empty_table_keeps_its_columns(loaded):
    assert loaded.columns()["vacant"] == loaded.columns()["sample"]
    assert [(one.rows_read, one.rows_loaded) for one in loaded.report.tables] == [(4, 4), (4, 4), (0, 0)]


def test_every_type_goes_through_a_whole_build(database, write_pack):
    pack = write_pack(sources={"db": {"type": "postgres", "dsn": database.dsn}})
    pack.build()
    with open_pack(pack.folder) as engine:
        found = engine.call("sql", {"query": "SELECT c0, c18, c36 FROM sample WHERE id < 2 ORDER BY id"}).data["rows"]
        assert found == [[BIG, "2031-04-03", [[1, 2], [3, None]]], [-1e-10, "infinity", []]]
        assert "DECIMAL(30,10)" in engine.call("describe", {"table": "sample"}).text


def test_the_pack_can_declare_what_a_text_column_holds(create_database, load):
    database = create_database(f"""
        CREATE TABLE visit (day text, kg text, code text, tag uuid);
        INSERT INTO visit VALUES ('03/04/2031', '7', '8', '{UUID}')
    """)
    loaded = load(dsn=database.dsn, tables={"visit": {"dateFormat": "%d/%m/%Y", "types": {"kg": "INTEGER"}}})
    assert loaded.rows("SELECT day::VARCHAR, kg, code, typeof(tag) FROM visit") == [("2031-04-03", 7, "8", "UUID")]
