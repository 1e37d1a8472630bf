"""Rows that are not data are left out, and rows that only look so are loaded."""

import pytest

HEAD = "region,stall,amount / "
TAKINGS = [
    ("region", "stall", "amount"),
    *(("North", "Quay", 110), ("North", "Mill", 200), ("South", "Green", 350), ("South", "Bridge", 400)),
]
NORTH, SOUTH = "North,Quay,110 / North,Mill,200", "South,Green,350 / South,Bridge,400"
ONLY_SHEETS = pytest.mark.parametrize("tables", ["xlsx"], indirect=True)


@pytest.mark.parametrize(
    "body",
    [
        f"{NORTH} / North Total,,310 / {SOUTH} / South Total,,750 / Grand Total,,1060",
        f"{NORTH} / North,Subtotal,310 / {SOUTH} / South,Subtotal,750 / All,Total,1060",
        f"{NORTH} / ,Total for North,310 / / {SOUTH} / ,Total for South,750",
        f"{NORTH} / ,,310 / {SOUTH} / ,,750 / ,,1060",
        f"{NORTH} / North,,310 / {SOUTH} / South,,750 / All regions,,1060",
        f"{NORTH} / Zwischensumme,,310 / {SOUTH} / Zwischensumme,,750 / Gesamt,,1060",
        f"{NORTH} / North小計,,310 / {SOUTH} / South小計,,750 / 合計,,1060",
        f"{NORTH} / {SOUTH} / Yhteensä,,1060",
        f"{NORTH} / {SOUTH} / Total,,1060 / Average,,265 / Max,,400",
        f"{NORTH} / {SOUTH} / Total takings,4 stalls,1060",
        f"{NORTH} / {SOUTH} / Total,,1060 / / * Before tax,, / Figures for the bridge stall are estimates,,",
        f"{NORTH} / {SOUTH} / Total,Every stall,1060",
        "North,Quay,110 / ,Mill,200 / North Total,,310 / South,Green,350 / ,Bridge,400 / South Total,,750",
        f"{NORTH} / Note: the mill closed early,, / {SOUTH}",
        f"{NORTH} / Page 1 of 2,, / REGION,STALL,AMOUNT / {SOUTH}",
    ],
)
def test_totals_and_notes_are_left_out(tables, report, body):
    assert tables(HEAD + body) == {"t": TAKINGS}
    assert sum(one.count for one in report.left_out) == len([line for line in body.split("/") if line.strip()]) - 4


@pytest.mark.parametrize(
    "written",
    [
        "firm,land,sales / Shell,Britain,100 / Eni,Italy,200 / Total,France,300 / Equinor,Norway,50",
        "firm,land,sales / Shell,Britain,100 / Eni,Italy,200 / Total,France,250",
        "item,kind,price / Mat,Yoga,10 / Rope,Cardio,20 / Total Gym,Strength,30",
        "item,price / Mat,10 / Total Gym,300 / Rope,20",
        "name,age / / Ann,20 / / Bo,30 / / Max,25",
        "id,item,price / 1,Mat,10 / 2,Rope,20 / 3,Total Gym,300",
        "name,team,pay / Anna,Red,10 / Suma,,25 / Carl,Red,20",
        "owner,van,loss,cost / Anna,Blue,Partial,10 / Boris,,Total,25 / Carl,Red,Partial,20",
        "name,team,score / Ann,Red,10 / Bo,Blue,20 / Cy,,30",
        "name,team,score / Ann,Red,1 / Bo,Blue,2 / Cy,,3 / Di,Red,6",
        "name,score / Ann, / Bo,2 / Cy, / Di,4",
        "part,cost,stock / P1,, / P2,4,5 / P3,, / P4,6,7",
        "name,city,phone / Ann,Oslo,x1 / Bo,, / Cy,Rome,x2",
        "name,born / Ann,1990 / Bo,1991 / / Cy,1992 / Di,1993",
        "name,in,out / Ann,tbd,tbd / Bo,1,2 / Cy,3,4",
    ],
)
def test_data_that_only_looks_like_something_else_is_loaded(tables, written):
    assert [str(row[0]) for row in tables(written)["t"]] == [
        line.split(",")[0].strip() for line in written.split("/") if line.strip()
    ]


@ONLY_SHEETS
def test_a_formula_shows_a_total_whatever_its_label(tables):
    found = tables(
        "item,kg / Ash,1 / Elm,2 / Wood,=SUM(B2:B3) / Tin,4 / Zinc,5 / Metal,=SUBTOTAL(9;B5:B6) / All,=B4+B7"
    )
    assert found["t"][1:] == [("Ash", 1), ("Elm", 2), ("Tin", 4), ("Zinc", 5)]
    found = tables("day,in,sum / a,1,=SUM(B$2:B2) / b,2,=C2+B3 / c,3,=SUM(B$2:B4) / d,=B2*2,=C4")
    assert len(found["t"][1:]) == 4


@pytest.mark.parametrize("tables", ["csv"], indirect=True)
def test_a_pivot_table_s_headings_are_found_by_its_grand_total(tables):
    found = tables("label,sum / North,310 / Quay,110 / Mill,200 / South,750 / Green,350 / Bridge,400 / Total,1060")
    assert found["t"][1:] == [(stall, amount, region) for region, stall, amount in TAKINGS[1:]]


def test_totals_may_stand_above_their_rows(tables):
    assert tables(f"{HEAD}Total,,1060 / North,,310 / {NORTH} / South,,750 / {SOUTH}") == {"t": TAKINGS}


def test_a_doubtful_total_is_loaded_and_the_pack_settles_it(tables, report):
    written = "shed,qty / north,3 / east,5 / Total,9 / west,1"
    assert len(tables(written)["t"][1:]) == 4
    assert "4 looks like a subtotal" in report.notes[0] and "'totals' to 'drop' or 'keep'" in report.notes[0]
    assert tables(written, totals="drop")["t"][1:] == [("north", 3), ("east", 5), ("west", 1)]
    assert tables("shed,qty / north,3 / east,5 / Total,8", totals="keep")["t"][-1] == ("Total", 8)


SECTIONS = [
    ("item", "kg", "cost", "section"),
    *(("Pear", 1, 15, "Fruit"), ("Plum", 2, 20, "Fruit"), ("Leek", 4, 40, "Greens"), ("Kale", 7, 50, "Greens")),
]
FRUIT, GREENS = "Pear,1,15 / Plum,2,20", "Leek,4,40 / Kale,7,50"


@pytest.mark.parametrize(
    "written",
    [
        f"item,kg,cost / Fruit,, / {FRUIT} / Greens,, / {GREENS}",
        f"item,kg,cost / Fruit / {FRUIT} / / Greens / {GREENS}",
        f"item,kg,cost / Fruit:,, / {FRUIT} / Total fruit,3,35 / Greens:,, / {GREENS} / Total greens,11,90",
        f"Fruit,, / item,kg,cost / {FRUIT} / / Greens,, / item,kg,cost / {GREENS}",
    ],
)
def test_section_titles_become_a_column(tables, written):
    assert tables(written) == {"t": SECTIONS}


@ONLY_SHEETS
def test_a_bold_title_needs_no_other_sign(tables):
    assert tables("item,kg / **Fruit / Pear,1 / Fig / **Greens / Leek,4")["t"][1:] == [
        *(("Pear", 1, "Fruit"), ("Fig", None, "Fruit"), ("Leek", 4, "Greens"))
    ]


def test_a_doubtful_title_is_loaded_and_the_pack_settles_it(tables, report):
    written = "item,kg / Fruit, / Pear,1 / Greens, / Leek,4"
    assert len(tables(written)["t"][1:]) == 4
    assert "may be a section title" in report.notes[0] and "'titles'" in report.notes[0]
    assert tables(written, titles="drop")["t"][1:] == [("Pear", 1, "Fruit"), ("Leek", 4, "Greens")]


def test_the_titles_in_an_excluded_column_stay_out(tables):
    found = tables(f"item,kg,cost / Fruit,, / {FRUIT} / Greens,, / {GREENS}", {"exclude": ["t.item"]})
    assert found["t"][0] == ("kg", "cost")


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (",Sales,,Cost, / shed,2030,2031,2030,2031", ["Sales 2030", "Sales 2031", "Cost 2030", "Cost 2031"]),
        (",2030,,2031, / shed,in,out,in,out", ["2030 in", "2030 out", "2031 in", "2031 out"]),
        ("shed,May,May,June,June / ,in,out,in,out", ["May in", "May out", "June in", "June out"]),
        ("shed,Flow,,, / ,May,,June, / ,in,out,in,out", ["May in", "May out", "June in", "June out"]),
        ("shed,a,b,c,d / Schuppen,Eins,Zwei,Drei,Vier", ["a", "b", "c", "d"]),
    ],
)
def test_a_header_of_several_rows_gives_no_row(tables, header, names):
    found = tables(f"{header} / north,1,2,3,4 / east,5,6,7,9 / {header} / west,2,2,2,2")
    assert found == {"t": [("shed", *names), ("north", 1, 2, 3, 4), ("east", 5, 6, 7, 9), ("west", 2, 2, 2, 2)]}


def test_the_pack_can_say_how_many_rows_the_header_has(tables):
    assert tables("shed,Staff, / ,first,last / north,Ann,Lee", headerRows=2)["t"] == [
        *(("shed", "first", "last"), ("north", "Ann", "Lee"))
    ]
    assert tables("a,b / c,d", headerRows=0)["t"][1:] == [("a", "b"), ("c", "d")]
    assert tables("size,10,20 / s,1,2", headerRows=1)["t"][0] == ("size", "10", "20")


def test_a_long_file_is_repaired_to_its_end(read_files, report):
    lines = ["region,stall,amount"]
    for region in range(12):
        lines += [f"R{region},S{stall},{stall}" for stall in range(1_000)] + [f"R{region} total,,499500", lines[0]]
    lines += ["", "picker,wage", "Ines,900", "Tom,800"]
    found = read_files("tables", {"t.csv": "\n".join(lines)})
    assert (len(found["t"]), sum(row["amount"] for row in found["t"]), len(found["t_2"])) == (12_000, 12 * 499_500, 2)
