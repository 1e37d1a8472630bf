import importlib
import os
import sys

import pytest

from sense_pipelines.build import code_versions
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
CRM = """
import pyarrow as pa

from sense_pipelines import Document, Reader, SourceTable

NAMES = ["Ana"]


def tables(source, report):
    if source.spec.dsn != "crm://ana:p%40ss%2Fword@crm.example.org":
        raise ConnectionError(f"No way into {source.spec.dsn}")
    yield SourceTable("leads", pa.table({"name": NAMES, "phone": NAMES}).to_reader(1), len(NAMES))


TABLES = Reader("tables", frozenset(), tables)
PAGES = Reader("documents", frozenset(), lambda *_: [Document(name, "Text", name) for name in ("kilns", "hr/pay")])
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


def test_a_reader_with_a_dsn_is_read_in_every_build(write_pack, tmp_path, monkeypatch, request):
    (tmp_path / "crm_plugin.py").write_text(CRM)
    register(tmp_path, "[sense.sources]\ncrm = crm_plugin:TABLES\nwiki = crm_plugin:PAGES\n")
    monkeypatch.syspath_prepend(tmp_path)
    request.addfinalizer(lambda: sys.modules.pop("crm_plugin", None))
    server = importlib.import_module("crm_plugin")
    monkeypatch.setenv("CRM_PASSWORD", "p@ss/word")
    dsn = "crm://ana:${CRM_PASSWORD}@crm.example.org"
    sources = {
        "crm": {"type": "crm", "dsn": dsn, "exclude": ["leads.phone"]},
        "wiki": {"type": "wiki", "dsn": dsn, "exclude": ["hr/"]},
    }
    pack = write_pack(sources=sources)
    assert pack.release().id == pack.release().id
    server.NAMES.append("Bo")
    assert pack.release().counts.documents == 1
    with open_pack(pack.name) as engine:
        assert engine.call("sql", {"query": "SELECT * FROM leads"}).data["rows"] == [["Ana"], ["Bo"]]

    monkeypatch.setenv("CRM_PASSWORD", "hunter2!")
    with pytest.raises(SenseError, match=r"No way into crm://ana:\*\*\*@crm"):
        pack.release()
    with pytest.raises(SenseError, match="holds a password"):
        pack.write(sources={"crm": {"type": "crm", "dsn": "crm://ana:hunter2@crm.example.org"}}).load()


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


@pytest.mark.parametrize(
    ("name", "use"),
    [
        ("lazy_plugin", 'READ = deferred("lazy_plugin.reader:read")'),
        ("noted_plugin", "from .reader import (  # noqa: F401 (it is registered)\n    read,\n)"),
        ("commented_plugin", "# Note: import (lazily\nfrom . import reader\nprint()"),
        ("terse_plugin", "try: import os; from . import reader\nexcept ImportError: pass"),
    ],
)
def test_an_edit_to_any_module_that_a_plugin_names_changes_its_version(tmp_path, monkeypatch, name, use):
    (package := tmp_path / name).mkdir()
    (package / "__init__.py").write_text(use)
    monkeypatch.syspath_prepend(tmp_path)
    versions = set()
    for text in ("read = list", "read = tuple"):
        (package / "reader.py").write_text(text)
        code_versions._hash.cache_clear()
        versions.add(code_versions.code_version.__wrapped__(name))
    assert len(versions) == 2
