"""Finds the files of definitions among a user's data, which a pack imports and does not load."""

import os
from dataclasses import replace
from pathlib import Path

from sense_pipelines.scaffold.draft import Draft
from sense_pipelines.sources.definitions.dbt import MANIFEST_FILE, SEMANTIC_MANIFEST_FILE
from sense_pipelines.sources.definitions.files import SUFFIXES, holds_definitions, read_file
from sense_pipelines.sources.fetch.live import list_files
from sense_pipelines.sources.fetch.selection import FileSelection
from sense_pipelines.sources.loading import reader_for
from sense_runtime.artifacts.report import LoadReport
from sense_runtime.errors import SenseError
from sense_runtime.pack.sources import Source

DBT_PROJECT_FILE = "dbt_project.yml"


def add_definitions(draft: Draft, root: Path, left_out: set[Path]) -> set[Path]:
    """Imports the files in a folder that hold definitions. Returns them, and the folders of any dbt projects."""
    spec = Source(type="documents", path=".")
    selection = FileSelection("definitions", spec, replace(reader_for(spec), suffixes=SUFFIXES), LoadReport())
    files = sorted(list_files(root, selection, left_out).values())
    projects = {file.parent for file in files if file.name == DBT_PROJECT_FILE}
    projects = {folder for folder in projects if projects.isdisjoint(folder.parents)}  # Those inside are packages.
    found = [file for file in files if projects.isdisjoint(file.parents) and holds_definitions(file)]
    for folder in sorted(projects):
        manifests = [folder / "target" / name for name in (SEMANTIC_MANIFEST_FILE, MANIFEST_FILE)]
        if not (written := list(filter(os.path.isfile, manifests))):
            draft.notes.append(f"The dbt project {folder} has no target/{MANIFEST_FILE} to import. Run `dbt parse`.")
        found += written
    for file in found:
        if file.name != MANIFEST_FILE or file.with_name(SEMANTIC_MANIFEST_FILE) not in found:
            try:
                read_file(file, file.name)
                draft.add_import(file)
            except SenseError as error:
                draft.notes.append(f"Left out a file that does not load. {error}")
    return {*projects, *(file for file in found if projects.isdisjoint(file.parents))}
