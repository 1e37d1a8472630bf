import pyarrow as pa
import pytest

from sense_pipelines.sources.credentials.scanner import PREFILTER
from sense_pipelines.sources.text_columns import may_contain


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()])
def test_a_secret_is_seen_whatever_values_are_beside_it(kind):
    text = pa.array(["é", None, "AKIA" + "Q7" * 8, "abc", "plain"], kind)
    assert [may_contain(text[start:stop], PREFILTER) for start, stop in [(0, 5), (2, 4), (0, 2), (3, 5), (5, 5)]] == [
        *(True, True),
        *(False, False, False),
    ]


def test_the_prefilter_has_no_assertion_that_a_neighbouring_value_could_fail():
    plain = PREFILTER.replace(r"\$", "").replace("[^", "[").replace(r"[\w$", "[")
    assert not any(assertion in plain for assertion in ("^", "$", r"\B", r"\A", r"\z"))
