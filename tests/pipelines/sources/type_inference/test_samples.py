"""Typing a column by samples of its batches gives what reading every value gives."""

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sense_pipelines.sources.type_inference import parsers, profile
from sense_pipelines.sources.type_inference.inference import UntypedRows, infer_types
from sense_runtime.pack.sources import TableSpec
from tests.properties import seeded

# Each `#` is a digit, and each `@` is 0, 1 or 2.
NUMBERS = ["#", "####", "-###", "#.#", "#.##", "###.###", "#,###", "##,##", "#.###,#", "$#.##", "##%", "(##)", " ##"]
LONG = ["#" * 16, "922337203685477580#", "0." + "#" * 17, "#.#e+###", "#e-@#", "#" * 14 + "." + "#" * 5]
CLOCKS = [
    "",
    " @#:##",
    " @#:@#:##",
    "T@#:@#:@#.######",
    "T@#:@#:@#Z",
    " @#:@#+@#",
    "T@#:@#:@#.#-@#:#0",
    "T@#:@#+@#:##",
    " 0#:##:##",
]
DATES = [*(f"@###-0#-@#{clock}" for clock in CLOCKS), "20##-02-2#", "20##0#@#", "@#/0#/20##", "0@00-00-00"]
OTHERS = ["n/a", "", "true", "@#:##:##", "x#"]


def written(form):
    choices = {"#": "1234567890", "@": "120"}
    return st.tuples(*(st.sampled_from(choices.get(one, one)) for one in form)).map("".join)


@st.composite
def batches(draw):
    usual, other = draw(st.sampled_from(NUMBERS + LONG + DATES)), draw(st.sampled_from(OTHERS + NUMBERS + LONG + DATES))
    plain = st.lists(written(usual), min_size=1, max_size=6)
    return draw(st.lists(plain | plain | st.lists(written(usual) | written(other) | st.none(), max_size=4), max_size=3))


def typed(values, name, allowed, spec):
    schema = pa.schema([(name, pa.large_string())])
    rows = UntypedRows(schema, [pa.record_batch([["pad", *one]], schema)[1:] for one in values], {name: allowed}, True)
    with infer_types("t", rows, spec, "t", notes := []) as table:
        return table.rows.schema, table.rows.read_all()[name].to_pylist(), table.column_comments, notes


@seeded(300)
@given(
    batches(),
    st.sampled_from(["v", "version"]),
    st.sampled_from([parsers.ALL, parsers.ALL, parsers.ALL, (parsers.POINT,), parsers.DATES]),
    st.sampled_from([{}, {}, {}, {"dateFormat": "%Y%m%d"}, {"dateFormat": "%Y-%d-%m"}, {"types": {"v": "DOUBLE"}}]),
)
def test_samples_stand_for_their_batches(values, name, allowed, declared):
    spec = TableSpec.model_validate(declared)
    quick = typed(values, name, allowed, spec)
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(profile.ColumnProfile, "_add_by_sample", lambda *given: False)
        assert quick == typed(values, name, allowed, spec)


def test_a_long_column_is_parsed_only_in_samples(monkeypatch):
    sizes, read = [], profile.ColumnProfile._read
    monkeypatch.setattr(profile.ColumnProfile, "_read", lambda self, some: sizes.append(len(some)) or read(self, some))
    for form, kind in (("1{:04}.5", pa.float64()), ("2031-03-04T10:00:00.{:04}Z", pa.timestamp("us"))):
        schema, *_ = typed([[form.format(n) for n in range(10_000)]] * 3, "v", parsers.ALL, TableSpec())
        assert schema.types == [kind]
    assert sizes == [3, 1]
