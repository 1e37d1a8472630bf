import pytest

from sense_pipelines.sources.base import Triple
from sense_runtime.errors import SenseError

FACTS = 'subject\trelation\tobject\n"Big" Saw\tCUTS\tOak\nRake\tCOSTS\t\nAxe\tCOSTS\t4\n'


@pytest.mark.parametrize(
    "files",
    [
        {"f.csv": "Object;RELATION;Subject;Subject Type\n1.50;COSTS;007;Tool\nNULL;COSTS;007;Tool\n"},
        {"f.json": '[{"subject": "007", "relation": "COSTS", "object": [1.50, "NULL"], "subjectType": "Tool"}]'},
    ],
)
def test_values_stay_as_written(read_files, files):
    assert read_files("triples", files) == [Triple("007", "COSTS", value, "Tool") for value in ("1.50", "NULL")]


def test_letter_case_makes_no_second_relation_nor_a_no_break_space_a_second_name(read_files):
    found = read_files("triples", {"f.csv": "subject,relation,object\nSaw,CUTS,Red oak\nSaw,cuts,Red\xa0oak\n"})
    assert found == [Triple("Saw", "CUTS", "Red oak")] * 2


def test_a_row_with_an_empty_part_is_dropped_and_counted(read_files, report):
    assert [triple.subject for triple in read_files("triples", {"f.tsv": FACTS})] == ['"Big" Saw', "Axe"]
    (dropped,) = report.dropped_edges
    assert (dropped.relation, dropped.count, dropped.examples) == ("COSTS", 1, ["Rake -> ? (f.tsv, line 3)"])


def test_patterns_select_relations(read_files, report):
    assert [triple.relation for triple in read_files("triples", {"f.tsv": FACTS}, exclude=["cost*"])] == ["CUTS"]
    assert report.dropped_edges == []
    with pytest.raises(SenseError, match="Did you mean 'CUTS'"):
        read_files("triples", {"f.tsv": FACTS}, include=["CUT"])


def test_a_missing_column_is_named(read_files):
    with pytest.raises(SenseError, match="has no column 'relation'; its columns are subject, verb, object"):
        read_files("triples", {"f.csv": "subject,verb,object\na,b,c\n"})
