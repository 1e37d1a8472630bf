import os
import subprocess
from contextlib import nullcontext

import pytest

from sense_pipelines.cli import precompile
from sense_pipelines.progress import LoggedProgress

NOTES = {
    "notes/ada.md": "# Ada Byrne\n\nAda Byrne keeps the lighthouse at Skerry Point.",
    "notes/skerry.md": "# Skerry Point\n\nSkerry Point lies north of the harbour.",
    "lamps.csv": "lamp,place\nFresnel,Skerry Point\n",
}
SOURCES = {"notes": {"type": "documents", "path": "notes"}, "kit": {"type": "tables", "path": "lamps.csv"}}


def test_after_a_first_build_no_question_compiles_a_kernel(write_pack, sense_command, tmp_path):
    pack, environment = write_pack(NOTES, sources=SOURCES), os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}

    def sense(*arguments):
        return subprocess.run([sense_command, *arguments], env=environment, capture_output=True, text=True, check=True)

    assert "compiling search kernels" in sense("build", pack.folder).stderr
    compiled = sorted(tmp_path.rglob("*.nbc"))
    assert "north of the harbour" in sense("ask", pack.name, "Where is the lighthouse that Ada Byrne keeps?").stdout
    assert "Ada Byrne" in sense("call", pack.name, "sense_look", '{"query": "lighthouse"}').stdout
    assert sorted(tmp_path.rglob("*.nbc")) == compiled


@pytest.mark.parametrize(("fails", "starts"), [(False, 1), (True, 2)])
def test_it_is_done_once_unless_the_build_fails_first(fails, starts, monkeypatch, tmp_path):
    started, popen = [], subprocess.Popen
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))

    def start(command, **options):
        started.append(popen([command[0], "-c", f"import time; time.sleep({600 * fails})"], **options))
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", start)
    for _ in range(2):
        with pytest.raises(KeyError) if fails else nullcontext(), precompile.precompiling(LoggedProgress(print)):
            {False: "built"}[fails]
    assert len(started) == starts
    assert all(process.returncode is not None for process in started)
