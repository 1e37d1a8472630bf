from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sense_runtime.console.drawing.charts import charts_for
from sense_runtime.console.drawing.layered import Box, lay_out
from sense_runtime.console.rows import rows_of
from tests.properties import seeded


@pytest.mark.parametrize(
    ("columns", "rows", "kinds"),
    [
        (["town", "sales"], [["Leek", 3], ["Stone", -1]], ["bars"]),
        (["year", "sales", "costs"], [[2021, 3, 1], [2022, 4, None], [2023, 2, 1]], ["lines", "bars"]),
        (["month", "town", "sales"], [[f"2024-0{n}", town, n] for n in (1, 2, 3) for town in "ab"], ["lines"]),
        (["day", "amount"], [["2024-01-01", 1], ["2024-01-01", 2], ["2024-01-02", 2], ["2024-01-03", 2]], []),
        (["name", "CustomerId"], [["Ada", 1], ["Bram", 2]], []),
        (["town", "sales"], [["Leek", 3], ["Leek", 4]], []),
        (["town", "sales"], [["Leek", 3]], []),
        (["name", "town"], [["Ada", "Leek"], ["Bram", None]], []),
    ],
)
def test_only_totals_by_category_or_time_get_a_chart(columns, rows, kinds):
    assert [chart.kind for chart in charts_for(columns, rows)] == kinds


def test_marks_are_in_proportion_to_their_values_and_times():
    [bars] = charts_for(["town", "sales"], [["Leek", 3], ["Stone", -1]])
    assert [(bar.start, bar.length) for bar in bars.bars] == [(25, 75), (0, 25)]
    [lines] = charts_for(["day", "sales"], [["2024-01-05", 40], ["2024-01-01", 0], ["2024-01-02", 10]])
    assert [point[:2] for point in lines.lines[""]] == [(0, 100), (25, 75), (100, 0)]


@seeded(60)
@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), max_size=16))
def test_boxes_never_overlap_and_links_without_cycles_lead_right(links):
    for chosen in (links, [tuple(sorted(link)) for link in links]):
        boxes = {key: Box(40 + key, 20 + 5 * key) for key in range(8)}
        layout = lay_out(boxes, chosen, 30, 10)
        for a, b in combinations(boxes.values(), 2):
            assert a.x + a.width < b.x or b.x + b.width < a.x or a.y + a.height < b.y or b.y + b.height < a.y
        assert all(0 < box.x < layout.width - box.width and 0 < box.y < layout.height for box in boxes.values())
    assert all(boxes[a].x < boxes[b].x for a, b in chosen if a != b)


@pytest.mark.parametrize(
    ("name", "values", "shown"),
    [
        ("total", [1234.5, 0.1 + 0.2, 7, 0.25], ["1,234.50", "0.30", "7.00", "0.25"]),
        ("latitude", [53.104512, None], ["53.104512", None]),
        ("mean", [100 / 3, 2000 / 3], ["33.33", "666.67"]),
        ("share", [1 / 3, 1e-9 / 3], ["0.3333", "3.333e-10"]),
        ("count", [2**62 + 1], ["4,611,686,018,427,387,905"]),
        ("customer_id", [104233], ["104233"]),
        ("born", [1984, 2001], ["1984", "2001"]),
    ],
)
def test_a_columns_numbers_line_up_and_keep_their_digits(name, values, shown):
    assert rows_of({"columns": [name], "rows": [[value] for value in values]}).cells == [[cell] for cell in shown]
