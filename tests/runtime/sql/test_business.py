"""Business questions with nothing declared: each convention gives the right figure, and is stated."""

import pytest

FILES = {
    "t/customers.csv": """id,name,region,deleted_at
1,Oak Inn,North,
2,Elm Cafe,North,
3,Ash Bar,South,
4,Fir Deli,,
5,Yew Hall,South,2031-06-01 09:00:00
""",
    "t/products.csv": "id,name,category,units_on_order\n1,Rye,Bread,0\n2,Bun,Bread,20\n3,Tart,Cake,0\n",
    "t/orders.csv": """id,customer_id,order_date,shipped_date,freight
1,1,2030-01-10,2030-01-12,5
2,1,2030-02-10,2030-02-14,5
3,2,2031-01-20,2031-01-26,10
4,3,2031-02-20,,20
""",
    "t/order_lines.csv": """id,order_id,product_id,unit_price,quantity
1,1,1,2,10
2,1,3,10,3
3,2,1,2,25
4,3,2,1,40
5,3,3,10,2
6,4,3,10,9
""",
    "t/complaints.csv": "id,opened_on,closed_on\n1,2031-01-05,2031-01-06\n2,2031-02-01,\n3,2031-02-02,2031-02-09\n",
    "t/vouchers.csv": "id,code,amount_cents\n1,A1,250\n2,B2,900\n3,C3,4000\n",
}
KEYS = {
    "customers": {},
    "products": {},
    "vouchers": {},
    "complaints": {},
    "orders": {"customer_id": "customers.id"},
    "order_lines": {"order_id": "orders.id", "product_id": "products.id"},
}


@pytest.fixture(scope="module")
def bakery(make_pack):
    tables = {name: {"primaryKey": ["id"], "foreignKeys": keys} for name, keys in KEYS.items()}
    return make_pack(FILES, sources={"bakery": {"type": "tables", "path": "t", "tables": tables}})


def ask(engine, question):
    return engine.call("nl2sql", {"question": question}).data


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What is our total revenue?", [[250]]),
        ("revenue by year", [[2030, 100], [2031, 150]]),
        ("revnue by year", [[2030, 100], [2031, 150]]),
        ("top 2 customers by revenue", [["Oak Inn", 100], ["Ash Bar", 90]]),
        ("total units sold by category", [["Bread", 75], ["Cake", 14]]),
        ("What's the average order value?", [[62.5]]),
        ("How many orders were not shipped?", [[1]]),
        ("How many customers are not only in the North but also have an order with freight over 7?", [[1]]),
        ("average days to ship", [[4]]),
        # Freight is an order's, so its lines must not repeat it.
        ("total revenue and total freight by year", [[2030, 100, 10], [2031, 150, 30]]),
        ("cumulative revenue by year", [[2030, 100, 100], [2031, 150, 250]]),
        ("What percentage of revenue comes from Cake?", [[56]]),
        ("revenue growth from 2030 to 2031", [[150, 100, 50, 50]]),
    ],
)
def test_gives_the_figure(bakery, question, expected):
    data = ask(bakery, question)
    assert data["reason"] is None
    assert data["rows"] == [pytest.approx(row) for row in expected]


def test_one_total_of_many_rows_is_their_sum_though_a_column_has_that_name(make_pack):
    orders = {"t/orders.csv": "id,city,total\n1,Leeds,100\n2,Leeds,75\n3,York,9\n"}
    shop = make_pack(orders, sources={"shop": {"type": "tables", "path": "t"}})
    assert ask(shop, "What is the total of the orders in Leeds?")["rows"] == [[175]]


@pytest.mark.parametrize(
    ("question", "figure", "note"),
    [
        ("total revenue in 2031", 150, "unit_price * quantity"),
        ("How many orders in 2031?", 2, "order_date"),
        ("How many customers are there?", 4, "deleted_at"),
        ("How many customers are there today?", 4, "deleted_at"),
        ("How many customers are not in the North region?", 2, "no region are included"),
        ("How many complaints are still open?", 1, "closed_on"),
        ("How many vouchers have an amount over $5?", 2, "divided by 100"),
    ],
)
def test_states_what_it_assumed(bakery, question, figure, note):
    data = ask(bakery, question)
    assert data["rows"] == [[figure]]
    assert note in " ".join(data["notes"])


@pytest.mark.parametrize(
    "question", ["total profit of orders in 2031", "How many repeat customers?", "churn by region"]
)
def test_a_word_that_needs_a_definition_gets_the_schema_and_no_rows(bakery, question):
    data = ask(bakery, question)
    assert (data["sql"], data["rows"]) == (None, [])
    assert "explains" in data["reason"]
