import os
import sys

import pytest

from sense_runtime import SenseError, open_pack, plugins
from sense_runtime.pack.model import Settings
from sense_runtime.tools.loading import load_tools

MODULE = """
import numpy as np

from sense_pipelines import Document, Reader
from sense_runtime import Embedder, EmbedderIdentity


def read(source, report):
    for file in source.files:
        for number, entry in enumerate(file.path.read_text().split(source.spec.separator), 1):
            yield Document(f"entry-{number}", entry, file.name, place=f"entry {number}")


READER = Reader("documents", frozenset({".log"}), read)


class Vowels(Embedder):
    @classmethod
    def from_spec(cls, spec, pack_folder):
        return cls(EmbedderIdentity(provider="vowels", model="aeiou", digest="../v1", dimension=5))

    def encode(self, texts):
        return np.array([[text.count(vowel) for vowel in "aeiou"] for text in texts])
"""
ENTRY_POINTS = "[sense.sources]\nlogs = farm_plugin:READER\n[sense.embedders]\nvowels = farm_plugin:Vowels\n"


def register(site, entry_points):
    (info := site / "farm_plugin-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: farm-plugin\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(entry_points)


def test_a_reader_and_an_embedder_from_another_package_build_and_serve(write_pack, tmp_path, monkeypatch, request):
    (tmp_path / "farm_plugin.py").write_text(MODULE)
    register(tmp_path, ENTRY_POINTS)
    monkeypatch.syspath_prepend(tmp_path)
    request.addfinalizer(lambda: sys.modules.pop("farm_plugin", None))

    sources = {"diary": {"type": "logs", "path": "logs", "separator": "|"}}
    pack = write_pack({"logs/a.log": "banana|voodoo|tsk"}, sources=sources, embedder={"provider": "vowels"})
    assert pack.build().manifest.embedder.dimension == 5
    with open_pack(pack.name) as engine:
        hit = engine.call("vector_search", {"query": "moon", "mode": "dense"}).data["hits"][0]
    assert (hit["text"], hit["location"]) == ("voodoo", "a.log, entry 2")


def test_a_plugin_keeps_a_name_that_sense_has_too(tmp_path, monkeypatch):
    register(tmp_path, "[sense.sources]\nsqlite = farm_plugin:READER\n")
    for order in ([*sys.path, str(tmp_path)], [str(tmp_path), *sys.path]):
        monkeypatch.setattr(sys, "path", order)
        assert plugins.installed("sources")["sqlite"].module == "farm_plugin"


def test_a_running_process_finds_a_plugin_as_soon_as_it_is_installed(tmp_path, monkeypatch):
    os.utime(tmp_path, (0, 0))  # A file system's clock may not have moved on since the folder was made.
    monkeypatch.syspath_prepend(tmp_path)
    assert "logs" not in plugins.installed("sources")
    register(tmp_path, ENTRY_POINTS)
    assert "logs" in plugins.installed("sources")


def test_but_tools_cannot_take_the_prefix_of_senses_own():
    with pytest.raises(SenseError, match="needs another name"):
        load_tools(["sense_logs"], Settings(name="farm"))
