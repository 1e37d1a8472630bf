import pytest

from sense_pipelines.build.step_table import checks_for
from sense_runtime import SenseError
from sense_runtime.pack.semantics import Semantics

FILES = {
    "data/crews.csv": "id,name,rate,password\n1,North,9,hunter2hunter2\n2,South,7,swordfish99\n",
    "data/shifts.csv": "id,crew_id,day,hours,rate\n1,1,2031-01-05,8,20\n2,2,2031-02-06,6,25\n",
    "data/vault.csv": "id,bars\n1,3\n",
}
TABLES = {"crews": {"primaryKey": ["id"]}, "shifts": {"primaryKey": ["id"], "foreignKeys": {"crew_id": "crews.id"}}}
SOURCE = {"type": "tables", "path": "data", "tables": TABLES}
HOURS = {"table": "shifts", "sql": "sum(hours)"}


def check(work):
    return next(one for one in checks_for(work.pack) if one.name == "definitions_run").run(work)


def stored(work):
    return Semantics.model_validate_json((work.output("semantics").folder / "semantics.json").read_bytes())


def test_the_check_names_each_broken_definition_and_why(write_pack, run_steps):
    semantics = {
        "tables": {"shifts": {"time": "hours"}, "crew": {}, "vault": {"columns": {"bar": {}}}, "crews": {}},
        "metrics": {
            "hours": HOURS,
            "typo": {"table": "shifts", "sql": "sum(hors)"},
            "at_run_time": {"table": "crews", "sql": "sum(name::INT)"},
            "uses_typo": {"formula": "typo / hours"},
        },
        "segments": {"long": {"table": "shifts", "where": "hours > 7"}, "odd": {"table": "shifts", "where": "no(day)"}},
        "queries": [
            {"questions": ["Hours of {crew}"], "sql": "SELECT 1 FROM crews WHERE name = $crew"},
            {"questions": ["Gold"], "sql": "SELECT ounces FROM vault"},
            {"questions": ["Hours of {crew}"], "sql": "SELECT 1"},
        ],
    }
    result = check(run_steps(write_pack(FILES, sources={"s": SOURCE}, semantics=semantics), "s", "tables", "semantics"))
    reasons = dict(line.split(": ", 1) for line in result.message.splitlines() if line.startswith("semantics."))
    expected = {
        "semantics.tables.shifts": "Name a column of dates",
        "semantics.tables.crew": "Did you mean 'crews'?",
        "semantics.tables.vault": "Did you mean 'bars'?",
        "semantics.metrics.typo": "Did you mean 'hours'?",
        "semantics.metrics.at_run_time": "North",
        "semantics.segments.odd": "no does not exist",
        "semantics.queries.1": "ounces",
        "semantics.queries.2": "the SQL has no $crew",
    }
    assert not result.passed and reasons.keys() == expected.keys()
    assert {place: reason for place, reason in reasons.items() if expected[place] not in reason} == {}


def test_a_broken_definition_stops_the_release_of_a_pack_with_no_tables(write_notes):
    with pytest.raises(SenseError, match=r"semantics\.metrics\.hours: There is no table 'shifts'"):
        write_notes(semantics={"metrics": {"hours": HOURS}}).build()


def test_what_reads_an_excluded_or_withheld_column_is_left_out(write_pack, run_steps):
    semantics = {
        "tables": {"vault": {}, "shifts": {"time": "day", "columns": {"rate": {"description": "Secret"}, "hours": {}}}},
        "metrics": {
            "hours": HOURS,
            "pay": {"table": "shifts", "sql": "sum(hours * rate)"},  # `crews` has a rate too.
            "pay_per_hour": {"formula": "pay / hours"},
            "bars": {"table": "vault", "sql": "count(*)"},
        },
        "segments": {"locked": {"table": "shifts", "where": "password IS NULL"}},
        "queries": [
            {"questions": ["Rates"], "sql": "SELECT s.rate FROM shifts s"},
            {"questions": ["Crew rates"], "sql": "SELECT rate FROM crews"},
        ],
    }
    pack = write_pack(FILES, sources={"s": SOURCE | {"exclude": ["shifts.rate", "vault"]}}, semantics=semantics)
    work = run_steps(pack, "s", "tables", "semantics")
    assert stored(work).model_dump(exclude_defaults=True) == {
        "tables": {"shifts": {"time": "day", "columns": {"hours": {}}}},
        "metrics": {"hours": HOURS},
        "queries": semantics["queries"][1:],
    }
    notes = work.output("semantics").record.report.notes
    assert "The metric 'pay_per_hour' is left out: it reads shifts.rate, which is not loaded." in notes
    assert len(notes) == 5 and check(work).passed


def test_editing_definitions_redoes_only_them_and_the_lexicons(farm, run_steps):
    before = run_steps(farm)
    names = ["tables", "chunks", "embeddings", "index", "graph", "rows", "semantics", "lexicons"]
    fingerprints = {name: before.ref(name) for name in names}
    after = run_steps(farm.write(semantics={"metrics": {"sheds": {"table": "sheds", "sql": "count(*)"}}}))
    assert [name for name in names if after.ref(name) != fingerprints[name]] == ["semantics", "lexicons"]
