import pytest

JOINED = "orders o JOIN lines l ON l.order_id = o.id"


def test_the_note_names_the_sum_the_join_and_the_remedy(notes):
    assert notes(f"SELECT sum(freight) FROM {JOINED}") == [
        "sum(o.freight) counts rows of orders more than once: the join to lines repeats them. "
        "Unless that is meant, aggregate lines in a subquery before joining, or filter with EXISTS."
    ]


@pytest.mark.parametrize(
    ("sql", "counted", "repeater"),
    [
        ("SELECT avg(freight) FROM lines, shop.Orders WHERE orders.id = order_id", "orders", "lines"),
        (f"SELECT status, count(o.id) FROM {JOINED} GROUP BY ALL", "orders", "lines"),
        (f"SELECT o.id, sum(freight) FROM {JOINED} JOIN products p ON p.id = product_id GROUP BY 1", "orders", "lines"),
        (f"SELECT sum(CASE WHEN quantity > 0 THEN freight END) FROM {JOINED}", "orders", "lines"),
        (f"SELECT sum(freight) OVER () FROM {JOINED}", "orders", "lines"),
        (f"WITH j AS (SELECT freight * 2 AS f FROM {JOINED}), k AS (FROM j) SELECT sum(f) FROM k", "orders", "lines"),
        (f"SELECT 1 FROM shippers WHERE id < (SELECT sum(freight) FROM {JOINED})", "orders", "lines"),
        ("SELECT sum(minutes) FROM tickets JOIN orders USING (customer_id)", "tickets", "orders"),
        ("SELECT sum(minutes) FROM tickets NATURAL JOIN rates", "tickets", "rates"),
        (
            "SELECT sum(a.credit) FROM customers a JOIN customers b ON b.referrer_id = a.id",
            "customers a",
            "customers b",
        ),
        (
            "WITH t(who, total) AS (SELECT customer_id, sum(minutes) FROM tickets GROUP BY 1) "
            "SELECT sum(total) FROM t JOIN orders ON customer_id = who",
            "t",
            "orders",
        ),
        (
            "SELECT sum(total) FROM (SELECT customer_id, sum(minutes) AS total FROM tickets GROUP BY 1) t "
            "JOIN orders USING (customer_id)",
            "t",
            "orders",
        ),
        (
            "SELECT sum(credit) FROM customers c "
            "JOIN (SELECT DISTINCT customer_id, ship_to FROM orders) s ON s.customer_id = c.id",
            "customers",
            "s",
        ),
        (
            "SELECT sum(credit) FROM customers c JOIN "
            "(SELECT customer_id FROM orders UNION ALL SELECT customer_id FROM tickets) u ON u.customer_id = c.id",
            "customers",
            "u",
        ),
    ],
)
def test_an_aggregate_of_repeated_rows_is_flagged(notes, sql, counted, repeater):
    [note] = notes(sql)
    assert f" counts rows of {counted} more than once: the join to {repeater} repeats them." in note


def test_both_sides_of_a_chasm_trap_are_flagged(notes):
    found = notes(
        "SELECT name, sum(freight), sum(minutes) FROM customers c "
        "LEFT JOIN orders o ON o.customer_id = c.id LEFT JOIN tickets t ON t.customer_id = c.id GROUP BY name"
    )
    assert [note.split()[0] for note in found] == ["sum(o.freight)", "sum(t.minutes)"]


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT sum(quantity), count(*), max(freight), count(DISTINCT o.id), sum(DISTINCT freight) FROM {JOINED}",
        "SELECT sum(price * quantity) FROM products p JOIN lines ON product_id = p.id",
        f"SELECT sum(CASE WHEN status = 'open' THEN 1 ELSE 0 END), sum(sum(quantity)) OVER () FROM {JOINED}",
        f"SELECT o.id, count(o.id), avg(freight) FROM {JOINED} GROUP BY o.id",
        f"SELECT sum(freight) FROM {JOINED} WHERE position = 1",
        f"SELECT position, sum(freight) FROM {JOINED} GROUP BY position",
        "SELECT sum(freight) FROM orders o SEMI JOIN lines ON order_id = o.id",
        "SELECT sum(freight) FROM orders JOIN (SELECT order_id AS id, count(*) FROM lines GROUP BY 1) USING (id)",
        "SELECT sum(credit) FROM customers c JOIN (SELECT DISTINCT customer_id FROM orders) ON customer_id = c.id",
        "SELECT sum(credit) FROM customers c JOIN "
        "(SELECT DISTINCT ON (customer_id) * FROM orders) o ON o.customer_id = c.id",
        "WITH o AS (SELECT *, row_number() OVER (PARTITION BY customer_id ORDER BY placed) AS n FROM orders) "
        "SELECT sum(credit) FROM customers c JOIN o ON customer_id = c.id WHERE n = 1",
        "SELECT sum(credit) FROM customers c JOIN "
        "(FROM orders QUALIFY row_number() OVER (PARTITION BY customer_id) = 1) o ON customer_id = c.id",
        "SELECT sum(freight / total) FROM orders, (SELECT sum(freight) AS total FROM orders)",
        "SELECT sum(freight) FROM orders o ASOF JOIN rates r ON r.customer_id = o.customer_id AND placed >= starts",
        "SELECT sum(x) FROM orders, unnest([freight, 1]) u(x)",
    ],
)
def test_the_keys_alone_clear_a_sound_aggregate(notes, monkeypatch, sql):
    monkeypatch.setenv("SENSE_MAX_SQL_CHECK_MS", "1")
    assert notes(sql) == []


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT sum(freight) FROM orders JOIN rates USING (customer_id) WHERE placed BETWEEN starts AND ends",
        f"SELECT product_id, sum(freight) FROM {JOINED} GROUP BY 1",
        f"SELECT sum(freight) FILTER (position = 1) FROM {JOINED}",
        f"SELECT sum(CASE WHEN position = 1 THEN freight ELSE 0 END) FROM {JOINED}",
        "SELECT sum(freight) FROM orders o, LATERAL (SELECT count(*) FROM lines WHERE order_id = o.id) n",
    ],
)
def test_the_data_clears_what_the_keys_cannot_and_without_it_the_note_is_hedged(notes, monkeypatch, sql):
    assert notes(sql) == []
    monkeypatch.setenv("SENSE_MAX_SQL_CHECK_MS", "1")
    [note] = notes(sql)
    assert " may count rows of orders more than once" in note
