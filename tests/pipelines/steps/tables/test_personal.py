import pytest

from sense_pipelines.steps.tables.personal import personal_columns
from sense_runtime.artifacts.catalog import Column, Table


def flagged(table, *columns):
    found = personal_columns(Table(source="s", name=table, rows=1, columns=columns))
    return [name.rpartition(".")[2] for name in found]


@pytest.mark.parametrize(
    ("table", "personal", "other"),
    [
        ("Customer", "Name AddressLine1 PhoneNumber work_email DOB", "id Country company_name email_count has_phone"),
        ("orders", "customer_name ship_address billingEmail", "name age email_campaign_id pay microphone"),
        ("hr_2024", "lastname pay Gender base_salary", "department salary_band_id"),
    ],
)
def test_names_count_by_their_last_words_and_their_table(table, personal, other):
    columns = [Column(name=name, type="VARCHAR") for name in f"{personal} {other}".split()]
    assert flagged(table, *columns) == personal.split()


def test_values_give_away_a_column_of_any_name():
    values = {
        "kontakt": ("ana@example.org", "bo@example.co.uk", "none"),
        "konto": ("DE89 3704 0044 0532 0130 00", "GB29NWBK60161331926819"),
        "ruf": ("+49 (30) 123-4567",),
        "day": ("2024-01-02",),
        "change": ("+12.5", "+3"),
        "note": ("Write to ana@example.org", "ana@example.org"),
    }
    columns = [Column(name=name, type="VARCHAR", examples=examples) for name, examples in values.items()]
    assert flagged("t", *columns) == ["kontakt", "konto", "ruf"]


def test_init_points_them_out_and_the_load_report_does_until_they_are_excluded(cli, write_pack, tmp_path):
    pack = write_pack({"staff.csv": "id,email,team\n1,ana@example.org,Kilns\n"})
    assert "look like personal data: staff.email." in cli("init", pack.folder / "staff.csv", "--out", tmp_path)
    for exclude, personal in ([], ["s.staff.email"]), (["staff.email"], []):
        pack.write(sources={"s": {"type": "tables", "path": "staff.csv", "exclude": exclude}})
        assert pack.release().report.personal == personal
