import os
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import quote

import pyarrow.parquet as pq
import pytest
from tenacity import retry, retry_if_not_result, stop_after_delay, wait_fixed

from sense_pipelines.defs.run import build_pack
from sense_pipelines.maintenance.dagster_instance.storage import open_instance
from sense_runtime.errors import SenseError

LEDGER = """
CREATE TABLE account (id int PRIMARY KEY, owner text, pin text);
INSERT INTO account VALUES (1, 'Wilhelmina', 'zebrafinch'), (2, 'Bo', 'quokka');
CREATE TABLE payment (account_id int, total int); INSERT INTO payment VALUES (1, 5), (2, 7)
"""
LONG = "CREATE VIEW long AS SELECT n, repeat('x', 1000) AS filler FROM generate_series(1, 40000) n"


class OnRows:
    """Progress that runs a function when the first rows have come."""

    def __init__(self, action):
        self.action, self.batches = action, []

    @contextmanager
    def task(self, label, total, unit):
        def advance(rows):
            self.batches.append(rows)
            if len(self.batches) == 1:
                self.action()

        yield advance


def test_all_tables_are_read_as_of_one_moment(create_database, load):
    database = create_database(LEDGER)
    write = OnRows(lambda: database.run("INSERT INTO account VALUES (3); INSERT INTO payment VALUES (3, 9)"))
    assert load(write, dsn=database.dsn).rows("SELECT sum(total) FROM payment") == [(12,)]
    assert load(dsn=database.dsn).rows("SELECT sum(total) FROM payment") == [(21,)]


def test_a_table_cannot_be_truncated_under_the_snapshot(create_database, load):
    database = create_database(LEDGER)

    def truncate():
        with pytest.raises(SenseError, match="lock timeout"):
            database.run("SET lock_timeout = 1; TRUNCATE payment")

    assert load(OnRows(truncate), dsn=database.dsn).catalog.table("payment").rows == 2


@pytest.mark.parametrize(
    "clear",
    [
        "TRUNCATE payment",
        "DROP TABLE payment; CREATE TABLE payment (account_id int, total int); GRANT SELECT ON payment TO reader",
    ],
    ids=["truncated", "dropped"],
)
def test_a_table_that_is_being_reloaded_is_waited_for_and_not_seen_empty(create_database, load, clear):
    database = create_database(LEDGER)
    patiently = retry(retry=retry_if_not_result(bool), stop=stop_after_delay(60), wait=wait_fixed(0.02))
    with ThreadPoolExecutor(1) as pool, database.as_owner() as job:
        job.run(f"BEGIN; {clear}; INSERT INTO payment VALUES (1, 100)")
        loading = pool.submit(load, dsn=database.dsn)
        patiently(job.rows)("SELECT pid FROM pg_locks WHERE NOT granted")
        job.run("COMMIT")
    assert loading.result().rows("FROM payment") == [(1, 100)]


def test_rows_come_in_batches_and_a_lost_connection_is_no_short_table(create_database, snapshot):
    database = create_database(LONG)
    watch = OnRows(lambda: None)
    snapshot(progress=watch, dsn=database.dsn)
    assert (sum(watch.batches), max(watch.batches) < 10_000) == (40_000, True)
    end = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'reader'"
    with pytest.raises(SenseError, match=r"public\.long cannot be read: .*(terminating|closed)"):
        snapshot(progress=OnRows(lambda: database.run(end)), dsn=database.dsn)


def test_only_changed_values_change_the_snapshot(create_database, snapshot):
    database = create_database(LEDGER)
    source = {"dsn": database.dsn, "exclude": ["account.pin"]}
    first, fetched = snapshot(**source)
    assert pq.read_table(fetched.files[0].path).to_pydict() == {"id": [1, 2], "owner": ["Wilhelmina", "Bo"]}
    database.run("UPDATE account SET pin = 'new' WHERE id = 1; UPDATE payment SET total = 5 WHERE total = 5")
    assert snapshot(**source)[0] == first
    database.run("UPDATE payment SET total = 6 WHERE total = 5")
    changed = snapshot(**source)[0].files
    assert [name for name in changed if changed[name] != first.files[name]] == ["2-payment.parquet"]


@pytest.mark.parametrize(
    "dsn",
    [
        "postgresql://reader:{escaped}@{place}",
        "postgresql+psycopg://reader:{raw}@{place}?sslmode=disable",
        "postgres://{place}?user=reader&password={escaped}\r\n",
    ],
)
def test_a_whole_url_may_come_from_the_environment(create_database, snapshot, monkeypatch, dsn):
    database = create_database(LEDGER)
    spelled = {"raw": database.password, "escaped": quote(database.password, safe=""), "place": database.place}
    monkeypatch.setenv("URL", dsn.format(**spelled))
    assert list(snapshot(dsn="${URL}")[0].files) == ["1-account.parquet", "2-payment.parquet", "contents.json"]


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("postgresql://reader:hunter2%zz@{server}/postgres", 'password authentication failed for user "reader"'),
        ("postgresql://reader:x@hunter2/y@{server}/postgres", "password authentication failed"),
        ("postgresql://hunter2:hunter2@{server}/postgres", "password authentication failed"),
        ("postgresql://reader:{password}@{server}/absent", 'database "absent" does not exist'),
        ("postgresql://reader:{password}@{server}/postgres", "no table to read"),
        ("postgresql://reader:hunter2@{server}/postgres?colour=red", 'invalid connection option "colour"'),
        ("postgresql://reader:hunter2@127.0.0.1:{closed}/postgres", "Cannot connect to PostgreSQL: connection to"),
        ("postgresql://reader:hunter2", "port that is not a number"),
        ("hunter2", "must be a URL"),
        ("", "environment variable URL is not set"),
    ],
)
def test_a_failure_names_its_cause_and_no_password(owner_url, snapshot, monkeypatch, url, message):
    server = owner_url.partition("@")[2].partition("/")[0]
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        password = quote(os.environ["READER_PASSWORD"], safe="")
        monkeypatch.setenv("URL", url.format(server=server, password=password, closed=deaf.getsockname()[1]))
        with pytest.raises(SenseError, match=message) as refusal:
            snapshot(dsn="${URL}")
    assert "hunter2" not in str(refusal.value)


def test_the_build_id_stays_and_no_secret_is_kept_or_shown(create_database, write_pack, tmp_path, monkeypatch, capfd):
    database = create_database(LEDGER)
    pack = write_pack(sources={"db": {"type": "postgres", "dsn": database.dsn, "exclude": ["account.pin"]}})
    monkeypatch.setenv("SENSE_HOME", str(tmp_path))
    with open_instance() as instance:
        first, second = build_pack(pack.load(), instance=instance), pack.build()
        assert (second.manifest.id, second.changed) == (first.manifest.id, False)
        monkeypatch.setenv("READER_PASSWORD", "wrong-hunter2")
        with pytest.raises(SenseError, match="password authentication failed") as refusal:
            build_pack(pack.load(), instance=instance)
    kept = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert b"password authentication failed" in kept, "Dagster's log is among what is searched"
    everything = (kept + "".join([*capfd.readouterr(), str(refusal.value)]).encode()).lower()
    assert [word for word in (b"wilhelmina", b"hunter2", b"zebrafinch", b"quokka") if word in everything] == [
        b"wilhelmina"
    ]
