"""Several tables on one sheet."""

import pytest

from sense_runtime.errors import SenseError

ORCHARDS = [("Orchard", "Crates"), ("Ash", 10), ("Birch", 20), ("Cedar", 35)]
PICKERS = [("Picker", "Wage"), ("Ines", 900), ("Tom", 800)]
ABOVE, BELOW = "Orchard,Crates / Ash,10 / Birch,20 / Cedar,35", "Picker,Wage / Ines,900 / Tom,800"
PEOPLE = "Name,Role / Ann,Cook / Bo,Porter / Cy,Clerk / / / Room,Use / Hall,Dances / Loft,Stores"


@pytest.mark.parametrize(
    "written",
    [
        f"{ABOVE} / / {BELOW}",
        f"Harvest / {ABOVE} / Total,65 / / / Wages / / {BELOW} / Total,1700",
        f"{ABOVE} / Wages, / {BELOW}",
        f"{ABOVE} / Total,65 / {BELOW}",
        f"{ABOVE} / / ,,,Picker,Wage / ,,,Ines,900 / ,,,Tom,800",
        "Orchard,Crates,,Picker,Wage / Ash,10,,Ines,900 / Birch,20,,Tom,800 / Cedar,35,,,",
        "Harvest,,,, / Orchard,Crates,,Wages, / Ash,10,,Picker,Wage / Birch,20,,Ines,900 / Cedar,35,,Tom,800",
    ],
)
def test_two_tables_are_told_apart(tables, report, written):
    assert tables(written) == {"t": ORCHARDS, "t_2": PICKERS}
    assert "it holds 2 tables" in report.notes[0]


def test_tables_may_differ_in_width_and_kind(tables):
    found = tables(f"{ABOVE} / / Day,Van,Km / 2031-04-03,Blue,7 / 2031-04-04,Red,9 / / Room,Use / Hall,Dances")
    assert [rows[0] for rows in found.values()] == [("Orchard", "Crates"), ("Day", "Van", "Km"), ("Room", "Use")]
    assert tables(f"{ABOVE} / / Farm,2030,2031 / Lea,5,6")["t_2"] == [("Farm", "2030", "2031"), ("Lea", 5, 6)]


def test_two_side_by_side_above_a_wide_one(tables):
    found = tables("a,n,,b,m / x,1,,p,3 / y,2,,q,4 / / c,d,e,f,g / z,1,2,3,4 / w,5,6,7,8")
    assert [rows[0] for rows in found.values()] == [("a", "n"), ("b", "m"), ("c", "d", "e", "f", "g")]


@pytest.mark.parametrize(
    "written",
    [
        "Shed,Q1,Q2,,Q3,Q4 / north,1,2,,3,4 / east,5,6,,7,8",
        "Shed,Kind,,Keeper,Town / north,hay,,Ann,Oslo / east,oats,,Bo,Rome",
        "Site:,Lea / Made by:,Ann / / Shed,Qty / north,1 / east,2",
        "Site,Lea / Day,2031-04-03 / Rows,2 / / Shed,Kind,Qty / north,hay,1 / east,oats,2",
    ],
)
def test_spacers_and_preambles_make_no_further_table(tables, written):
    assert {name: [row[0] for row in rows] for name, rows in tables(written).items()} == {
        "t": ["Shed", "north", "east"]
    }


def test_tables_of_text_alone_are_reported_and_the_pack_settles_them(tables, report):
    assert list(tables(PEOPLE)) == ["t"]
    assert "7 may be the header of another table" in report.notes[0] and "'ranges'" in report.notes[0]
    found = tables(PEOPLE, ranges=["A1:B4", "a7:b"])
    assert (len(found["t"]), found["t_2"]) == (4, [("Room", "Use"), ("Hall", "Dances"), ("Loft", "Stores")])
    with pytest.raises(SenseError, match="the range F1:G9 is empty"):
        tables(PEOPLE, ranges=["F1:G9"])


@pytest.mark.parametrize("tables", ["xlsx"], indirect=True)
def test_bold_headers_settle_tables_of_text(tables):
    written = PEOPLE.replace("Name,Role", "**Name,**Role").replace("Room,Use", "**Room,**Use")
    assert [rows[0] for rows in tables(written).values()] == [("Name", "Role"), ("Room", "Use")]


def test_patterns_reach_each_table(tables):
    written = f"{ABOVE} / / {BELOW}"
    assert tables(written, {"include": ["t_2"]}) == {"t_2": PICKERS}
    assert tables(written, {"exclude": ["t_2"]}) == {"t": ORCHARDS}
    assert tables(written, {"exclude": ["t.wage"]})["t_2"][0] == ("Picker",)
