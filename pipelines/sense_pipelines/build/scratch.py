"""Scratch builds, which exist only to be scored. They run a release's steps, and never touch the live build."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from sense_pipelines.build.candidate import seal_scratch
from sense_pipelines.build.locks import cache_read_lock
from sense_pipelines.build.step_table import run_steps
from sense_pipelines.build.workspace import Workspace, end_run
from sense_pipelines.progress import Progress
from sense_runtime.engine.pack import Engine, open_build
from sense_runtime.pack.loading import PackFile


@contextmanager
def scratch_build(pack_file: PackFile, progress: Progress) -> Iterator[Engine]:
    work = Workspace(pack_file, uuid.uuid4().hex, progress, private=True)
    try:
        with cache_read_lock():
            run_steps(work)
            folder = seal_scratch(work)
        with open_build(folder) as engine:
            yield engine
    finally:
        end_run(work.pack.name, work.run_folder.name)
