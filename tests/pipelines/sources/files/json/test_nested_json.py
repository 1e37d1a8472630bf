import json

import pytest

ADA = {
    "id": 1,
    "name": "Ada",
    "contact": {"email": "ada@example.org", "home": {"city": "Oslo"}},
    "orders": [{"id": 10, "lines": [{"item": "rake"}, {"item": "hoe"}]}, {"id": 11, "lines": []}],
}
BO = {"id": 2, "name": "Bo", "contact": None, "orders": [{"id": 12, "lines": {"item": "axe"}}]}
TABLES = {
    "customers": [
        {"id": 1, "name": "Ada", "contact_email": "ada@example.org", "contact_home_city": "Oslo"},
        {"id": 2, "name": "Bo", "contact_email": None, "contact_home_city": None},
    ],
    "orders": [{"id": 10, "customer_id": 1}, {"id": 11, "customer_id": 1}, {"id": 12, "customer_id": 2}],
    "lines": [{"item": "rake", "order_id": 10}, {"item": "hoe", "order_id": 10}, {"item": "axe", "order_id": 12}],
}


@pytest.fixture
def tables(read_files):
    def run(files, **options):
        written = {name: value if isinstance(value, str) else json.dumps(value) for name, value in files.items()}
        return read_files("tables", written, **options)

    return run


@pytest.mark.parametrize(
    "files",
    [
        {"customers.json": [ADA, BO]},
        {"customers.json": {"results": [ADA, BO]}},
        {"customers.jsonl": f"{json.dumps(ADA)}\n{json.dumps(BO)}\n"},
        {"customers/1.json": ADA, "customers/2.json": BO},
    ],
)
def test_objects_become_columns_and_lists_become_tables(tables, files):
    assert tables(files) == TABLES


@pytest.mark.parametrize("ids", [(7, 7), (7, None), (7, "7")])
def test_rows_are_numbered_where_no_field_tells_them_apart(tables, ids):
    found = tables(
        {"sheds.json": [{"id": one, "tools": [tool]} for one, tool in zip(ids, ["rake", "hoe"], strict=True)]}
    )
    assert [row["row_id"] for row in found["sheds"]] == [1, 2]
    assert found["tools"] == [{"tool": "rake", "shed_row_id": 1}, {"tool": "hoe", "shed_row_id": 2}]


@pytest.mark.parametrize(
    ("own", "row"), [({"shedId": 7}, {"shedId": 7}), ({"shed_id": 8}, {"shed_id": 8, "parent_shed_id": 7})]
)
def test_a_child_s_own_field_is_the_link_only_if_it_holds_the_parent_s_key(tables, own, row):
    assert tables({"sheds.json": [{"id": 7, "tools": [own]}]})["tools"] == [row]


def test_a_level_without_values_still_joins_its_children_to_its_parent(tables):
    found = tables({"sheds.json": [{"id": 7, "racks": [{"tools": ["rake"]}]}]})
    assert (found["racks"], found["tools"]) == ([{"shed_id": 7, "row_id": 1}], [{"tool": "rake", "rack_row_id": 1}])


def test_an_object_of_lists_is_a_table_for_each(tables):
    files = {"sheds.json": {"sheds": [{"id": 1}], "tools": [{"id": 2}]}}
    assert tables(files) == {"sheds": [{"id": 1}], "tools": [{"id": 2}]}


USERS = [{"user_id": "u1", "name": "Ada"}, {"user_id": "u2", "name": "Bo"}]
LOANS = [{"user_id": "u1", "sum": 5}, {"user_id": "u1", "sum": 7}]
KEYED = {user["user_id"]: user for user in USERS}


@pytest.mark.parametrize(
    "value",
    [
        {"users": USERS, "loans": LOANS, "fines": []},
        {"users": KEYED, "loans": LOANS, "fines": {}},
        {name: {"data": data, "notes": ""} for name, data in (("users", KEYED), ("loans", LOANS), ("fines", {}))},
        {"tables": {"users": {"rows": USERS}, "loans": {"rows": LOANS}}},
        {"users": KEYED, "loans": {"columns": ["user_id", "sum"], "rows": [["u1", 5], ["u1", 7]]}},
    ],
)
def test_one_object_may_hold_many_tables(tables, value):
    assert tables({"db.json": value}) == {"users": USERS, "loans": LOANS}


def test_keys_that_the_records_lack_become_a_column(tables):
    found = tables({"db.json": {"users": {"1": {"name": "Ada"}, "2": {"name": "Bo"}}, "vans": {"1": {"kg": 9}}}})
    assert found == {
        "users": [{"key": "1", "name": "Ada"}, {"key": "2", "name": "Bo"}],
        "vans": [{"key": "1", "kg": 9}],
    }


def test_records_by_key_that_each_have_a_list_are_one_table(tables):
    found = tables({"t.json": {name: {"age": 3, "items": [{"kg": 1}]} for name in ("ada", "bo")}})
    assert ([row["key"] for row in found["t"]], len(found["items"])) == (["ada", "bo"], 2)


def test_an_object_of_records_by_key_is_a_table(tables):
    assert tables({"t.json": {"a7": {"n": 1}, "b2": {"n": 2}}}) == {"t": [{"key": "a7", "n": 1}, {"key": "b2", "n": 2}]}


def test_what_has_no_columns_stays_json(tables):
    record = {"vector": [1, 2.5], "grid": [[1]], "mixed": {"a": 1}, "map": {f"k{n}": n for n in range(300)}}
    first, second = tables({"t.json": [record, {"mixed": "none"}]})["t"]
    assert ({name: json.loads(text) for name, text in first.items()}, second["mixed"]) == (record, "none")


def test_a_list_takes_its_parent_s_name_where_its_own_is_taken(tables):
    files = {"customers.json": [ADA], "orders.csv": "n\n1\n", "trees.json": [{"kids": [{"n": 1, "kids": [{"n": 2}]}]}]}
    assert list(tables(files)) == ["customers", "customers_orders", "lines", "orders", "trees_kids", "trees_kids_kids"]


@pytest.mark.parametrize(
    ("files", "names"),
    [
        ({"1.json": {"id": 1}, "2.json": {"id": 2}}, ["shop"]),
        ({"shed_1.json": {"id": 1}, "shed_2.json": {"id": 2}, "t.csv": "n\n1\n"}, ["t", "shed"]),
        ({"a.json": {"id": 1, "name": "x", "kg": 2}, "b.json": {"id": 1, "name": "y", "city": "z"}}, ["a", "b"]),
        ({"a.json": {"data": [{"id": 1}]}, "b.json": {"data": [{"id": 2}]}}, ["a", "b"]),
    ],
)
def test_only_files_that_are_records_of_one_kind_are_one_table(tables, files, names):
    assert list(tables(files)) == names


def test_records_without_an_id_keep_the_name_of_their_file(tables):
    found = tables({f"people/{name}.json": {"name": name.title(), "pets": [{"kind": "cat"}]} for name in ("ada", "bo")})
    assert found["people"] == [{"name": "Ada", "file": "ada", "row_id": 1}, {"name": "Bo", "file": "bo", "row_id": 2}]


@pytest.mark.parametrize(
    ("pattern", "gone", "left"),
    [
        ("*.email", "ada@", ["customers", "orders", "lines"]),
        ("customers.contact", "Oslo", ["customers", "orders", "lines"]),
        ("customers.contact.home", "Oslo", ["customers", "orders", "lines"]),
        ("customers.orders", "rake", ["customers"]),
        ("orders", "rake", ["customers"]),
        ("lines", "rake", ["customers", "orders"]),
        ("orders.id", "12", ["customers", "orders", "lines"]),
        ("customers", "rake", []),
    ],
)
def test_what_is_excluded_takes_what_is_in_it_along(tables, pattern, gone, left):
    found = tables({"customers.json": [ADA, BO]}, exclude=[pattern])
    assert (list(found), gone in json.dumps(found)) == (left, False)


def test_a_child_table_can_be_included_alone(tables):
    assert tables({"customers.json": [ADA, BO]}, include=["lines"]) == {
        "lines": [{"item": "rake"}, {"item": "hoe"}, {"item": "axe"}]
    }


def test_files_of_one_record_with_a_list_keep_their_own_fields(tables):
    found = tables({f"orders/o{n}.json": {"order_number": n, "total": 5, "lines": [{"item": "hoe"}]} for n in (1, 2)})
    assert [(row["order_number"], row["total"]) for row in found["orders"]] == [(1, 5), (2, 5)]


def test_the_id_of_an_inner_object_is_not_taken_for_the_parents(tables):
    customers = [{"id": n, "account": {"id": 3 - n, "orders": [{"customer_id": 3 - n, "buyer": n}]}} for n in (1, 2)]
    [orders] = [rows for name, rows in tables({"customers.json": customers}).items() if "orders" in name]
    [link] = orders[0].keys() - {"customer_id", "buyer"}
    assert [row[link] for row in orders] == [row["buyer"] for row in orders]


def test_an_excluded_field_is_taken_out_of_a_value_that_stays_json_text(read_files):
    records = '[{"id": 1, "contact": "none"}, {"id": 2, "contact": {"email": "a@b.c", "city": "Oslo"}}]'
    [rows] = read_files("tables", {"t.json": records}, exclude=["*.email"]).values()
    assert [row["contact"] for row in rows] == ["none", '{"city": "Oslo"}']
