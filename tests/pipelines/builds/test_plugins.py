import sys

from sense_runtime import open_pack

MODULE = """
import numpy as np

from sense_pipelines.sources.base import Reader
from sense_runtime.chunking.document import Document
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


def test_a_reader_and_an_embedder_from_another_package_build_and_serve(write_pack, tmp_path, monkeypatch, request):
    (tmp_path / "farm_plugin.py").write_text(MODULE)
    info = tmp_path / "farm_plugin-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: farm-plugin\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(ENTRY_POINTS)
    monkeypatch.syspath_prepend(tmp_path)
    request.addfinalizer(lambda: sys.modules.pop("farm_plugin", None))

    sources = {"diary": {"type": "logs", "path": "logs", "separator": "|"}}
    pack = write_pack({"logs/a.log": "banana|voodoo|tsk"}, sources=sources, embedder={"provider": "vowels"})
    assert pack.build().manifest.embedder.dimension == 5
    with open_pack(pack.name) as engine:
        hit = engine.call("vector_search", {"query": "moon", "mode": "dense"}).data["hits"][0]
    assert (hit["text"], hit["location"]) == ("voodoo", "a.log, entry 2")
