import pytest

from sense_pipelines.sources.databases.postgres.parameters import for_libpq
from sense_runtime.errors import SenseError
from sense_runtime.pack.dsn import parse_dsn


@pytest.fixture(scope="module")
def shop(create_database):
    return create_database("CREATE TABLE tools AS SELECT 1 AS id")


def test_the_time_outs_of_an_application_do_not_end_a_snapshot(load, create_database):
    slow = create_database("""
        CREATE VIEW slow AS SELECT 1 AS id, current_setting('idle_in_transaction_session_timeout') AS idle
        FROM pg_sleep(0.6)
    """)
    for setting in ("statement_timeout = 500", "idle_in_transaction_session_timeout = 9000"):
        slow.run(f"ALTER ROLE reader IN DATABASE {slow.name} SET {setting}")
    assert load(dsn=slow.dsn).rows("FROM slow") == [(1, "0")]


@pytest.mark.parametrize(
    "form",
    [
        "{}?pgbouncer=true&connection_limit=1&pool_timeout=20&schema=public&supa=base-pooler.x",
        "jdbc:{}?ssl=false&currentSchema=public&ApplicationName=shop&prepareThreshold=0&connectTimeout=9",
    ],
)
def test_the_urls_of_other_drivers_connect(load, shop, form):
    assert load(dsn=form.format(shop.dsn)).rows("FROM tools") == [(1,)]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("ssl=true", "does not support SSL, but SSL was required"),
        ("sslaccept=strict", "does not support SSL, but SSL was required"),
        ("sslmod=verify-full", "sslmod"),
    ],
)
def test_a_wish_for_tls_is_never_passed_over(load, shop, query, message):
    with pytest.raises(SenseError, match=message):
        load(dsn=f"{shop.dsn}?{query}")


@pytest.mark.parametrize(
    ("dsn", "variable", "mode"),
    [
        ("postgresql://h/d?ssl=true", "", "require"),
        ("postgresql://h/d?ssl=true&sslmode=verify-ca", "", "verify-ca"),
        ("postgresql://h/d?sslmode=require&ssl=false", "", "require"),
        ("postgresql://h/d?sslmode=require&sslaccept=strict", "", "verify-full"),
        ("postgresql://h/d?sslmode=no-verify", "", "require"),
        ("postgresql://h/d?ssl=true", "verify-full", None),
        ("postgresql://h/d?ssl=false", "", None),
        ("jdbc:postgresql://h/d?ssl=true", "", "verify-full"),
        ("jdbc:postgresql://h/d?ssl=true&sslfactory=org.postgresql.ssl.NonValidatingFactory", "", "require"),
    ],
)
def test_the_strongest_tls_that_is_asked_for_holds(monkeypatch, dsn, variable, mode):
    monkeypatch.setenv("PGSSLMODE", variable)
    assert for_libpq(parse_dsn(dsn)).get("sslmode") == mode
