"""A lesson adds one item to a file, and keeps the rest of it as it was."""

import json
import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sense_runtime import SenseError
from sense_runtime.console.teaching import changes, json_edit, lessons
from sense_runtime.engine.pack import leased_build
from sense_runtime.evaluation.gold import load_cases
from sense_runtime.pack.loading import load_pack, read_json
from tests.properties import seeded

TEXTS = st.text('ab"\\[]{},: \né밸', max_size=4)
VALUES = st.recursive(
    TEXTS | st.integers() | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=6,
)


@seeded(150)
@given(
    st.dictionaries(TEXTS, VALUES),
    st.none() | st.lists(VALUES, max_size=2),
    VALUES,
    st.sampled_from([None, 0, 4, "\t"]),
)
def test_appending_gives_the_right_json_and_removes_no_character(others, existing, item, indent):
    data = {"outer": others | ({} if existing is None else {"list": existing}), **others}
    before = json.dumps(data, indent=indent, ensure_ascii=False)
    after = json_edit.append(before, ["outer", "list"], item)
    assert json.loads(after) == data | {"outer": others | {"list": [*(existing or []), item]}}
    split = next(at for at, (old, new) in enumerate(zip(before, after, strict=False)) if old != new)
    assert after.endswith(before[split:])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('{"a": ["x" ]}', '{"a": ["x", "é" ]}'),
        ('{\n\t"a": [\n\t\t"x"\n\t]\n}\n', '{\n\t"a": [\n\t\t"x",\n\t\t"é"\n\t]\n}\n'),
        ('{\r\n  "n": 1.50\r\n}', '{\r\n  "n": 1.50,\r\n  "a": ["é"]\r\n}'),
        ("{ }", '{"a": ["é"]}'),
    ],
)
def test_the_item_is_written_in_the_files_style(before, after):
    assert json_edit.append(before, ["a"], "é") == after


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "cp1252"])
def test_a_file_keeps_its_encoding_its_permissions_and_its_link(tmp_path, encoding):
    start = ("" if encoding == "cp1252" else "\ufeff") + '{"a": ["café"'
    (real := tmp_path / "real.json").write_bytes((start + "]}").encode(encoding))
    real.chmod(0o640)
    (link := tmp_path / "pack.json").symlink_to(real)
    changes.save([changes.appending(link, (["a"], "밸브"))])
    assert read_json(real) == {"a": ["café", "밸브"]}
    assert real.read_bytes().startswith(start.encode(encoding))
    assert (link.is_symlink(), stat.S_IMODE(real.stat().st_mode)) == (True, 0o640)


@pytest.mark.parametrize(("text", "cause"), [('{"a": 1}', "a should be a list"), ('{"a": [],}', "not valid JSON")])
def test_a_file_of_another_shape_is_refused(tmp_path, text, cause):
    (file := tmp_path / "pack.json").write_text(text)
    with pytest.raises(SenseError, match=cause):
        changes.appending(file, (["a"], "x"))


@pytest.fixture
def taught(pottery, tmp_path):
    """Gives a lesson to a copy of the pack's file, and returns the pack that results."""
    declared = pottery.json["semantics"] | {"tables": {"SHOP.Potters": {"columns": {"TOWN": {"synonyms": ["home"]}}}}}
    (file := tmp_path / "pack.json").write_text(json.dumps(pottery.json | {"semantics": declared}, indent=2))

    def teach(make, *arguments):
        with leased_build(pottery.engine) as build:
            lesson = make(build.stores, file, *arguments)
        changes.save([(lesson[0] if isinstance(lesson, tuple) else lesson).change(file)])
        return load_pack(file).pack

    return teach


def test_a_synonym_goes_to_the_entry_that_the_file_already_has(taught):
    for word, target in [("village", "potters.town"), ("maker", "table potters"), ("takings", "Revenue")]:
        taught(lessons.synonym, word, target)
    pack = taught(lessons.synonym, "comes from", "~SUPPLIES")
    [(name, table)] = pack.semantics.tables.items()
    assert (name, table.synonyms, table.columns["TOWN"].synonyms) == ("SHOP.Potters", ["maker"], ["home", "village"])
    assert pack.semantics.metrics["revenue"].synonyms == ["takings"]
    assert pack.graph.relation_cues == {"~SUPPLIES": ["comes from"]}


def test_another_wording_joins_the_verified_query_that_has_its_sql(taught):
    sql = "SELECT name FROM potters WHERE town = $town"
    taught(lessons.verified_query, "Who works in {town}?", sql)
    [query] = taught(lessons.verified_query, "Who throws pots in {town}?", sql).semantics.queries
    assert query.questions == ["Who works in {town}?", "Who throws pots in {town}?"]


def test_a_pack_that_extends_another_keeps_what_it_inherited(taught, tmp_path):
    base = json.loads((file := tmp_path / "pack.json").read_text()) | {"gate": {"set": "core", "minEvidenceRecall": 1}}
    base["semantics"]["queries"] = [{"questions": ["Any sales?"], "sql": "FROM sales"}]
    (tmp_path / "base.json").write_text(json.dumps(base))
    file.write_text('{"name": "public", "extends": "base.json"}')
    taught(lessons.verified_query, "Sold any?", "FROM sales")
    taught(lessons.synonym, "village", "potters.town")
    taught(lessons.synonym, "takings", "revenue")
    pack = taught(lessons.gold_case, lessons.scored_set(file), {"question": "Who is king?", "unanswerable": True})
    assert [query.questions for query in pack.semantics.queries] == [["Any sales?", "Sold any?"]]
    assert pack.semantics.tables["SHOP.Potters"].columns["TOWN"].synonyms == ["home", "village"]
    assert (pack.semantics.metrics["revenue"].sql, pack.semantics.metrics["revenue"].synonyms) == (
        "sum(amount)",
        ["takings"],
    )
    assert [case.unanswerable for case in load_cases(tmp_path, pack.gate.set)] == [True]


@pytest.mark.parametrize(
    ("lesson", "cause"),
    [
        ((lessons.synonym, "Home", "potters.town"), "already a word"),
        ((lessons.synonym, "x", "column potters.twon"), "Did you mean 'column potters.town'"),
        ((lessons.verified_query, "Who?", "DROP TABLE sales"), "one SELECT"),
        ((lessons.verified_query, "Who in {town}?", "SELECT 1"), r"no \$town"),
        ((lessons.gold_case, "gold", {"question": "Who?", "documents": ["gone.md"]}), "could not be scored"),
        ((lessons.gold_case, "gold", {"question": "Who?"}), "say what answers it"),
    ],
)
def test_a_lesson_that_would_break_the_pack_or_add_nothing_is_refused(taught, lesson, cause):
    with pytest.raises(SenseError, match=cause):
        taught(*lesson)
