import pytest

from sense_runtime.errors import SenseError

SHOP = """
CREATE TABLE customer (code int PRIMARY KEY, name text, email text,
    loud text GENERATED ALWAYS AS (upper(email)) STORED);
COMMENT ON TABLE customer IS 'Who''s buying'; COMMENT ON COLUMN customer.name IS 'As printed';
INSERT INTO customer VALUES (1, 'Ada', 'ada@example.org'), (2, 'Bo', 'bo@example.org');
CREATE SCHEMA sales; CREATE SCHEMA archive;
CREATE TABLE sales.orders (year int, number int, buyer int REFERENCES customer, PRIMARY KEY (number, year))
    PARTITION BY RANGE (year);
CREATE TABLE sales.orders_old PARTITION OF sales.orders FOR VALUES FROM (0) TO (2031) PARTITION BY HASH (number);
CREATE TABLE sales.orders_old_all PARTITION OF sales.orders_old FOR VALUES WITH (MODULUS 1, REMAINDER 0);
CREATE TABLE sales.orders_new PARTITION OF sales.orders DEFAULT;
INSERT INTO sales.orders VALUES (2030, 1, 1), (2031, 1, 2), (2031, 2, 2);
CREATE TABLE sales.line (y int, n int, FOREIGN KEY (n, y) REFERENCES sales.orders (number, year));
CREATE TABLE archive.customer (code int, email text); INSERT INTO archive.customer VALUES (9, 'old@example.org');
CREATE VIEW names AS SELECT code, name FROM customer; COMMENT ON VIEW names IS 'No addresses';
CREATE MATERIALIZED VIEW contacts AS SELECT name, email AS address FROM customer;
CREATE VIEW callers AS SELECT address FROM contacts;
CREATE VIEW dumps AS SELECT code, to_jsonb(customer) AS everything FROM customer;
CREATE FUNCTION lookup(int) RETURNS text STABLE AS 'SELECT email FROM customer WHERE code = $1' LANGUAGE sql;
CREATE VIEW looked_up AS SELECT lookup(1);
CREATE VIEW recent AS SELECT buyer FROM sales.orders_new;
CREATE EXTENSION pg_buffercache
"""


@pytest.fixture(scope="module")
def shop(create_database):
    return create_database(SHOP)


@pytest.fixture(scope="module")
def whole(shop, load):
    return load(dsn=shop.dsn)


def test_each_table_and_view_of_every_schema_appears_once(whole):
    tables = {"customer": 2, "archive_customer": 1, "orders": 3, "line": 0}
    views = {"names": 2, "contacts": 2, "callers": 2, "dumps": 2, "looked_up": 1, "recent": 2}
    assert {table.name: table.rows for table in whole.catalog.tables} == tables | views
    assert whole.report.notes == []


def test_a_role_that_may_only_select_sees_the_owners_keys_and_comments(whole, shop, snapshot, monkeypatch):
    customer = whole.catalog.table("customer")
    assert (customer.primary_key, customer.comment) == (("code",), "Who's buying")
    assert (customer.columns[1].comment, whole.catalog.table("names").comment) == ("As printed", "No addresses")
    assert whole.catalog.table("orders").primary_key == ("number", "year")
    assert whole.references("orders") == [(("buyer",), "db.customer", ("code",), False)]
    assert whole.references("line") == [(("n", "y"), "db.orders", ("number", "year"), False)]
    monkeypatch.setenv("OWNER_URL", shop.owner_url)
    assert snapshot(dsn="${OWNER_URL}")[0] == whole.snapshot


def test_schemas_limits_what_is_read(shop, load):
    assert list(load(dsn=shop.dsn, schemas=["ARCHIVE"]).columns()) == ["customer"]
    loaded = load(dsn=f"{shop.dsn}?schema=sales")
    assert list(loaded.columns()) == ["line", "orders"]
    assert "dropped the foreign key on buyer, because db.public.customer (code) is not in" in loaded.report.notes[0]


def test_include_names_tables_columns_and_schemas(shop, load):
    loaded = load(dsn=shop.dsn, include=["Sales.*", "public.customer.name", "archive_customer.code"], exclude=["l*"])
    assert loaded.columns() == {
        "archive_customer": ["code"],
        "customer": ["name"],
        "orders": ["year", "number", "buyer"],
    }


def test_an_excluded_column_is_never_asked_for_and_shows_through_nothing(shop, load):
    loaded = load(dsn=shop.dsn, exclude=["customer.email", "orders.buyer"])
    assert loaded.columns() == {
        "archive_customer": ["code"],
        "customer": ["code", "name"],
        "names": ["code", "name"],
        "line": ["y", "n"],
        "orders": ["year", "number"],
    }
    assert loaded.report.notes == [
        "db.callers is left out: it reads customer.email, which is excluded.",
        "db.contacts is left out: it reads customer.email, which is excluded.",
        "db.customer.loud is left out: it may be computed from an excluded column.",
        "db.dumps is left out: it may read customer.email, which is excluded.",
        "db.looked_up is left out: it calls lookup(), which may read what is excluded.",
        "db.recent is left out: it reads orders_new.buyer, which is excluded.",
    ]


def test_the_server_never_computes_an_excluded_column(create_database, load):
    database = create_database("CREATE VIEW trap AS SELECT n, 1 / (n - n) AS secret FROM generate_series(1, 2) n")
    assert load(dsn=database.dsn, exclude=["*.secret"]).rows("FROM trap") == [(1,), (2,)]
    with pytest.raises(SenseError, match=r"^Source 'db': public\.trap cannot be read: division by zero\. Build again"):
        load(dsn=database.dsn)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exclude": ["customer.emial"]}, "exclude pattern 'customer.emial' matches nothing.*'customer.email'"),
        ({"exclude": ["pub*"]}, r"exclude pattern 'pub\*' matches nothing"),
        ({"include": ["orders_new"]}, "include pattern 'orders_new' matches nothing"),
        ({"schemas": ["sale"]}, "no schema 'sale'.*'sales'"),
        ({"exclude": ["*"]}, "no table to read"),
    ],
)
def test_a_selection_that_misses_stops_the_build(shop, snapshot, options, message):
    with pytest.raises(SenseError, match=message):
        snapshot(dsn=shop.dsn, **options)


def test_what_the_role_cannot_read_is_left_out_and_reported(create_database, load):
    database = create_database("""
        CREATE TABLE staff (name text, pay int); INSERT INTO staff VALUES ('Ada', 1), ('Bo', 2);
        CREATE TABLE vault (code int); CREATE SCHEMA closed; CREATE TABLE closed.staff (code int);
        CREATE VIEW peek WITH (security_invoker) AS SELECT code FROM vault;
        CREATE MATERIALIZED VIEW later AS SELECT 1 AS n WITH NO DATA;
        CREATE FOREIGN DATA WRAPPER nowhere; CREATE SERVER far FOREIGN DATA WRAPPER nowhere;
        CREATE FOREIGN TABLE remote (n int) SERVER far;
        ALTER TABLE staff ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON staff USING (name = 'Bo')
    """)
    database.run("REVOKE ALL ON staff, vault FROM reader; GRANT SELECT (name) ON staff TO reader")
    database.run("REVOKE ALL ON SCHEMA closed FROM reader")
    loaded = load(dsn=database.dsn)
    assert (loaded.columns(), loaded.rows("FROM staff")) == ({"staff": ["name"]}, [("Bo",)])
    assert loaded.report.notes == [
        "db.later is left out: it is a materialized view that has not been refreshed.",
        "db.remote is left out: it is a foreign table, whose rows lie outside the database. "
        "A view of it would be read.",
        "db: left out closed.staff, public.staff.pay, public.vault, which the role may not read.",
        "db.peek is left out: permission denied for table vault.",
        "db.staff has row-level security: it holds the rows that the role may see.",
    ]


def test_a_child_is_loaded_only_if_it_adds_columns(create_database, load):
    database = create_database("""
        CREATE TABLE town (name text PRIMARY KEY, size int); CREATE TABLE town_2031 () INHERITS (town);
        CREATE TABLE capital (land text) INHERITS (town);
        INSERT INTO town VALUES ('Ely', 1); INSERT INTO town_2031 VALUES ('Ely', 2);
        INSERT INTO capital VALUES ('Oslo', 3, 'NO')
    """)
    loaded = load(dsn=database.dsn, exclude=["capital.size"])
    assert loaded.columns() == {"capital": ["name", "land"], "town": ["name"]}
    assert (loaded.rows("FROM town"), loaded.catalog.table("town").primary_key) == ([("Ely",), ("Ely",), ("Oslo",)], ())


def test_any_name_stays_a_name(create_database, load):
    database = create_database("""
        CREATE SCHEMA "a b"; CREATE TABLE nothing ();
        CREATE TABLE "a b"."O'Neil""; --/x.y" ("select" int PRIMARY KEY, "Size" int, size int, "$1 %s ?" text, t date);
        INSERT INTO "a b"."O'Neil""; --/x.y" VALUES (1, 2, 3, 'x');
        CREATE TABLE "Twin" ("two  words" int PRIMARY KEY); CREATE TABLE twin (up int REFERENCES "Twin")
    """)
    loaded = load(dsn=database.dsn)
    assert loaded.rows("""SELECT "select", size, size_2, "$1 %s ?" FROM "O'Neil""; --/x.y" """) == [(1, 2, 3, "x")]
    assert loaded.references("twin_2") == [(("up",), "db.Twin", ("two words",), False)]
