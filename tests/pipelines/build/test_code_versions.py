"""A step is made again when its own code or libraries change, and only then."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import sense_pipelines
import sense_runtime
from sense_pipelines.build.step_table import STEPS

# In a process of its own, which imports a copy of Sense that the test can edit.
BUILD = """
import json, sys
from pathlib import Path
from sense_pipelines.build.step_table import STEPS
from sense_pipelines.progress import LoggedProgress
from sense_pipelines.build.cache import StepResult, fingerprint_of
from sense_pipelines.build.step import fetch_source
from sense_pipelines.build.workspace import Workspace
from sense_runtime.pack.loading import load_pack

class Planning(Workspace):
    "Works out each step's fingerprint, and makes nothing but the sources."
    planned = {}
    def run_cached(self, name, inputs, key, build):
        if name.startswith("source-"):
            return self.planned.setdefault(name, super().run_cached(name, inputs, key, build))
        return self.planned.setdefault(name, StepResult(name, fingerprint_of(name, inputs, key), Path(), None, False))
    def output(self, name):
        return self.planned[name]

work = Planning(load_pack(Path(sys.argv[1])), "run", LoggedProgress(print))
for name in work.pack.sources:
    fetch_source(work, name)
found = {name: STEPS[name].run(work).fingerprint for name in STEPS}
print(json.dumps(found | {f"{name} memo": str(STEPS[name].context(work).memos) for name in ("chunks", "index")}))
"""
AFTER_TABLES = {"tables", "graph", "rows", "semantics", "lexicons"}
AFTER_CHUNKS = set(STEPS) - {"tables", "semantics"} | {"chunks memo"}


class Installation:
    def __init__(self, folder, pack):
        self.folder, self._pack = folder, pack
        for package in (sense_runtime, sense_pipelines):
            shutil.copytree(Path(package.__file__).parent, folder / package.__name__)
        self._versions = self._plan()

    def edit(self, *files):
        for file in files:
            (self.folder / file).write_bytes((self.folder / file).read_bytes() + b"\n")
        return self._redone()

    def upgrade(self, *libraries):
        for library in libraries:
            (info := self.folder / f"{library.replace('-', '_')}-99.dist-info").mkdir()
            (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {library}\nVersion: 99\n")
        return self._redone()

    def _redone(self):
        before, self._versions = self._versions, self._plan()
        return {step for step, version in self._versions.items() if version != before[step]}

    def _plan(self):
        command = [sys.executable, "-P", "-c", BUILD, self._pack]
        environment = {"PYTHONPATH": os.pathsep.join([str(self.folder), os.environ["PYTHONPATH"]])}
        return json.loads(subprocess.check_output(command, env=os.environ | environment))


@pytest.fixture(scope="module")
def installed(write_farm, tmp_path_factory):
    return Installation(tmp_path_factory.mktemp("site"), write_farm().folder / "pack.json")


@pytest.mark.parametrize("library", ["duckdb", "polars", "python-calamine"])
def test_a_library_of_tables_redoes_the_tables(installed, library):
    redone = installed.upgrade(library)
    assert redone >= AFTER_TABLES and not redone & {"chunks", "chunks memo", "embeddings"}


def test_a_parser_redoes_the_documents_and_their_memo(installed):
    assert installed.upgrade("pypdfium2") == AFTER_CHUNKS


def test_the_server_the_commands_and_their_libraries_redo_nothing(installed):
    files = ["sense_runtime/server/http/app.py", "sense_runtime/cli/ask.py", "sense_pipelines/cli/build.py"]
    assert installed.edit(*files, "sense_pipelines/sources/databases/postgres/export.py") == set()
    assert installed.upgrade("mcp", "uvicorn", "click") == set()


def test_a_data_file_and_a_module_imported_at_a_distance_count(installed):
    assert installed.edit("sense_pipelines/sources/languages/en.json") >= AFTER_TABLES
    assert installed.edit("sense_pipelines/sources/documents/pdf/layout.py") == AFTER_CHUNKS
