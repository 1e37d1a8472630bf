import json
import runpy
import shutil
import subprocess
from importlib.metadata import Distribution
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
check = runpy.run_path(str(ROOT / ".ci/licences.py"))


@pytest.mark.parametrize(
    ("name", "declared", "fault"),
    [
        ("plain", "License-Expression: MIT", None),
        ("tqdm", "License-Expression: MPL-2.0 AND MIT", None),
        ("other", "License-Expression: MPL-2.0", "copyleft"),
        ("tqdm", "License-Expression: LGPL-3.0-only", "copyleft"),
        ("mixed", "License: MIT\nClassifier: License :: OSI Approved :: GNU General Public License v3", "copyleft"),
        ("silent", "Summary: Says nothing", "no licence"),
    ],
)
def test_a_dependency_must_be_permissive_or_a_named_exception(tmp_path, name, declared, fault):
    (tmp_path / "METADATA").write_text(f"Metadata-Version: 2.4\nName: {name}\nVersion: 1\n{declared}\n")
    faults = list(check["dependency_faults"]([Distribution.at(tmp_path)]))
    assert [fault in found for found in faults] == ([True] if fault else [])


def test_a_declaration_that_disagrees_is_named(tmp_path):
    for name in ("pyproject.toml", "LICENSE", "NOTICE", "README.md", "packs/demo/pack.json"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    assert list(check["declaration_faults"](tmp_path)) == []
    (tmp_path / "LICENSE").write_text("MIT License")
    assert list(check["declaration_faults"](tmp_path)) == ["LICENSE does not declare Apache-2.0"]


@pytest.mark.parametrize(("redistributable", "faults"), [(True, []), (False, ["data/rows.csv", "pack/notes.md"])])
def test_data_that_may_not_be_shared_must_not_be_tracked(tmp_path, redistributable, faults):
    pack = {
        "name": "private",
        "license": {"name": "Proprietary", "redistributable": redistributable},
        "sources": {"rows": {"type": "tables", "path": "../data/*.csv"}},
    }
    files = {
        "pack/pack.json": json.dumps(pack),
        "pack/gold.json": "",
        "pack/notes.md": "",
        "data/rows.csv": "",
        "a.py": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    subprocess.run(["git", "add", "."], cwd=tmp_path, check=True)
    assert [fault.split()[0] for fault in check["data_faults"](tmp_path)] == faults
