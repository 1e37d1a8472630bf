import json

import pytest

from sense_runtime.errors import SenseError
from sense_runtime.evaluation.gold import load_cases


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ({}, "say what answers it"),
        ({"facts": ["a"], "question": None}, "valid string"),
        ({"fact": ["a"]}, "unknown key 'fact'.*facts"),
        ({"facts": [" "]}, "not blank"),
        ({"facts": [True]}, "must be a number"),
        ({"facts": ["a"], "tool": "nl2SQL"}, "no tool 'nl2SQL'.*nl2sql"),
    ],
)
def test_a_faulty_case_is_refused_with_its_place(tmp_path, case, message):
    (tmp_path / "gold.json").write_text(json.dumps({"sets": {"gold": [{"question": "Why?", **case}]}}))
    with pytest.raises(SenseError, match=rf"sets\.gold\.0.*{message}"):
        load_cases(tmp_path, "gold")


def test_a_missing_file_or_set_says_what_to_do(tmp_path):
    with pytest.raises(SenseError, match="Write one like"):
        load_cases(tmp_path, "gold")
    (tmp_path / "gold.json").write_text('{"sets": {"holdout": []}}')
    with pytest.raises(SenseError, match=r"no set 'holdot'.*holdout"):
        load_cases(tmp_path, "holdot")
    with pytest.raises(SenseError, match="has no cases"):
        load_cases(tmp_path, "holdout")


def test_a_later_format_says_to_upgrade(tmp_path):
    (tmp_path / "gold.json").write_text('{"format": 2, "aKeyOfTheFuture": 1}')
    with pytest.raises(SenseError, match="format 2, and this Sense reads up to 1"):
        load_cases(tmp_path, "gold")
