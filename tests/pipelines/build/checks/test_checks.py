import json

import pyarrow as pa
import pytest

from sense_pipelines.build.publish import release
from sense_pipelines.build.step_table import checks_for
from sense_pipelines.sources.decoding import ENCODING_ADVICE
from sense_runtime.artifacts.arrow import map_arrow, write_arrow


def failures(work, only=""):
    results = {check.name: check.run(work) for check in checks_for(work.pack) if check.name.startswith(only)}
    return {name: result.message for name, result in results.items() if not result.passed}


def rewrite(file, change):
    table = change(pa.table(map_arrow(file)))
    write_arrow(file.with_suffix(".new"), table)
    file.with_suffix(".new").replace(file)


def test_a_lost_row_is_noticed(farm, run_steps):
    work = run_steps(farm)
    record_file = work.output("tables").folder.parent / "step.json"
    record = json.loads(record_file.read_bytes())
    record["report"]["tables"][0]["rows_read"] = 4
    record_file.write_text(json.dumps(record))
    assert failures(work) == {"every_row_loaded": "stock.sheds has 4 rows in its source, but 3 were loaded."}


def test_a_table_whose_file_is_now_blank_is_noticed_but_a_deleted_one_is_not(farm, run_steps):
    release(run_steps(farm.write({"data/tools.csv": "tool,kg\nrake,2\n"})))
    work = run_steps(farm.write({"data/tools.csv": ""}), "stock", "tables")
    assert "stock.tools is empty, but has 1 row" in failures(work, "no_table")["no_table_emptied"]
    (farm.folder / "data/tools.csv").unlink()
    assert failures(run_steps(farm, "stock", "tables"), "no_table") == {}


def test_a_source_without_text_is_noticed(farm, run_steps):
    farm.json["sources"]["scans"] = {"type": "documents", "path": "a.txt"}
    assert failures(run_steps(farm.write({"a.txt": b"\x89PNG\r\n\x1a\n" + bytes(range(32))}))) == {
        "every_source_has_text": "The source 'scans' gave no text at all. a.txt: it holds binary data, not text; "
        f"if it is text, {ENCODING_ADVICE}."
    }


@pytest.mark.parametrize(
    ("rows", "message"), [([0, 2, 1], "vector of valve.md:1-3 is not the one"), ([0, 1], "3 passages but 2 vectors")]
)
def test_vectors_that_slipped_against_their_passages_are_noticed(farm, run_steps, rows, message):
    work = run_steps(farm)
    rewrite(work.output("index").folder / "vectors.arrow", lambda table: table.take(rows))
    assert message in failures(work)["vectors_match_passages"]


def test_an_edge_that_the_engine_lacks_is_noticed(farm, run_steps):
    work = run_steps(farm)
    rewrite(
        work.output("graph").folder / "edges.arrow",
        lambda edges: edges.set_column(edges.column_names.index("object"), "object", edges["subject"]),
    )
    assert "Kùzu lacks a HOLDS edge" in failures(work)["engine_holds_edges"]


def test_a_changed_file_is_noticed_though_it_passed_in_an_earlier_run(farm, run_steps):
    assert failures(run_steps(farm)) == {}
    work = run_steps(farm)
    file = work.candidate_folder / "chunks/documents.arrow"
    file.write_bytes(file.read_bytes().replace(b"Monday", b"Friday"))
    assert failures(work) == {"files_match_manifest": "chunks/documents.arrow is missing or does not have its hash."}


@pytest.fixture(scope="module")
def expect(write_farm, run_steps):
    pack = write_farm().write({"data/prices.csv": "id,price,stock\n1,2.50,4\n2,19.99,\n"})

    def expect(table, kind, **kwargs):
        pack.write(expectations={table: [{"type": f"expect_{kind}", "kwargs": kwargs}]})
        return "".join(failures(run_steps(pack, "stock", "facts", "tables"), "expectations").values())

    return expect


@pytest.mark.parametrize(
    ("table", "kind", "kwargs"),
    [
        ("stock.sheds", "column_values_to_not_be_null", {"column": "opened", "mostly": 0.6}),
        ("sheds", "column_values_to_be_between", {"column": "opened", "min_value": "2031-01-01"}),
        ("sheds", "table_columns_to_match_ordered_list", {"column_list": ["id", "name", "opened"]}),
        ("sheds", "compound_columns_to_be_unique", {"column_list": ["id", "name"]}),
        ("prices", "column_values_to_be_in_set", {"column": "price", "value_set": [2.5, 19.99]}),
        ("prices", "column_values_to_match_regex", {"column": "stock", "regex": "^[0-9]$"}),
        ("prices", "column_pair_values_a_to_be_greater_than_b", {"column_A": "price", "column_B": "id"}),
    ],
)
def test_an_expectation_that_holds_passes(expect, table, kind, kwargs):
    assert expect(table, kind, **kwargs) == ""


@pytest.mark.parametrize(
    ("table", "kind", "kwargs", "message"),
    [
        ("sheds", "column_values_to_not_be_null", {"column": "opened"}, "to not be null, but 1 of 3 rows failed."),
        (
            "sheds",
            "table_row_count_to_equal",
            {"value": 4},
            "expected table row count to equal (value 4), but found 3.",
        ),
        ("prices", "column_values_to_be_between", {"column": "price", "max_value": 10}, "failed, such as: 19.99."),
        ("sheds", "column_to_exist", {"column": "size"}, "expected column 'size' to exist, but it is not so."),
        ("sheds", "column_mean_to_be_between", {"column": "name", "min_value": 1}, "that could not be checked"),
        ("shed", "table_row_count_to_equal", {"value": 3}, "There is no table 'shed'. Did you mean 'sheds'?"),
        ("sheds", "column_values_to_be_unique", {"column": "nam"}, "no column 'nam'. Did you mean 'name'?"),
        ("sheds", "column_values_to_be_uniq", {"column": "id"}, "Did you mean 'expect_column_values_to_be_unique'?"),
        ("sheds", "column_values_to_be_unique", {"colum": "id"}, "kwargs of expect_column_values_to_be_unique are not"),
        ("sheds", "column_values_to_be_between", {"column": "id"}, "are not valid"),
        ("sheds", "column_values_to_match_regex", {"column": "name", "regex": "("}, "that could not be checked"),
        ("sheds", "column_values_to_be_unique", {"column": "id", "row_condition": "name =="}, "could not be checked"),
    ],
)
def test_an_expectation_that_fails_or_cannot_run_says_why(expect, table, kind, kwargs, message):
    assert message in expect(table, kind, **kwargs)
