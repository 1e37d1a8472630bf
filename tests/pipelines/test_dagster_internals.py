import re
from pathlib import Path

import sense_pipelines

PRIVATE = re.compile(r"\b(dagster|dg)\._(?!_)|\bdagster_(shared|webserver|graphql)\b|from dagster import .*\b_")


def test_one_module_holds_every_use_of_dagsters_private_modules():
    package = Path(sense_pipelines.__file__).parent
    users = [file for file in package.rglob("*.py") if PRIVATE.search(file.read_text(encoding="utf-8"))]
    assert users == [package / "dagster_internals.py"]
