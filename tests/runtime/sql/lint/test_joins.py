import pytest


@pytest.mark.parametrize(
    ("sql", "condition", "keys"),
    [
        ("FROM orders o JOIN customers c ON o.id = c.id", "o.id = c.id", "orders.customer_id = customers.id"),
        ("FROM orders JOIN (FROM customers) c USING (id)", "orders.id = c.id", "orders.customer_id = customers.id"),
        (
            "FROM orders o, products p WHERE o.id = p.id",
            "o.id = p.id",
            "orders.id = lines.order_id AND lines.product_id = products.id",
        ),
        (
            "FROM orders JOIN customers c ON status = name",
            "orders.status = c.name",
            "orders.customer_id = customers.id",
        ),
    ],
)
def test_a_join_off_the_keys_is_flagged_with_the_keys(notes, sql, condition, keys):
    assert notes(sql) == [f"The join on {condition} follows no key. Join on {keys}."]


@pytest.mark.parametrize(
    ("sql", "keys"),
    [
        ("FROM orders a, customers b WHERE freight > 10", "orders.customer_id = customers.id"),
        ("FROM orders a JOIN customers b ON b.id = b.id", "orders.customer_id = customers.id"),
        ("FROM customers a, customers b", "customers.referrer_id = customers.id"),
    ],
)
def test_a_missing_join_condition_is_flagged_with_the_keys(notes, sql, keys):
    [note] = notes(sql)
    assert note.startswith("No condition joins a and b")
    assert note.endswith(f"Join on {keys}.")


def test_tables_that_no_key_relates_are_judged_by_their_values(notes):
    assert notes("FROM orders JOIN shippers s ON carrier = s.id") == []
    assert notes("FROM orders JOIN shippers s ON freight = s.id") == [
        "The join on orders.freight = s.id follows no key. Call `describe` for the tables' keys."
    ]


@pytest.mark.parametrize(
    "sql",
    [
        "FROM orders JOIN tickets USING (customer_id)",
        "FROM orders JOIN tickets USING (customer_id) JOIN rates USING (customer_id)",
        "FROM customers a JOIN customers b ON a.country = b.country",
        "FROM orders o JOIN customers c ON ship_to = country AND customer_id = c.id",
        "FROM orders CROSS JOIN products",
        "FROM orders POSITIONAL JOIN products",
        "FROM orders, customers c WHERE c.id = 1",
        "FROM orders JOIN rates ON placed BETWEEN starts AND ends",
        "FROM orders, range(3)",
        "FROM orders o, LATERAL (FROM lines WHERE order_id = o.id)",
        "FROM orders o, (FROM lines WHERE order_id = o.id)",
        "FROM (orders o JOIN lines ON order_id = o.id) JOIN products p ON p.id = product_id",
        "WITH customers AS (SELECT id FROM orders) FROM orders JOIN customers USING (id)",
    ],
)
def test_a_sound_or_deliberate_join_is_not_flagged(notes, sql):
    assert notes(sql) == []
