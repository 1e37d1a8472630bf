import json
import shutil
import tomllib

import pytest

PUMP_MANUAL = "# Pump manual\n\n## Priming\n\n" + "\n".join(
    f"{step}. Turn the priming wheel to notch {step} and wait for the gauge to settle." for step in range(1, 41)
)
NOTES = [
    {"id": "n1", "text": "PUMP-0731 leaks at the seal.", "site": "north", "hours": 5, "seen": "2031-02-27"},
    {"id": "n2", "text": "PUMP-0732 leaks at the seal.", "site": "south", "hours": 40, "seen": "2031-03-15"},
    {"id": "n3", "text": "The boiler seal is sound.", "site": "east", "hours": 300, "seen": "2031-04-01"},
    {"id": "safety.md", "text": "Wear goggles near the boiler."},
]


@pytest.fixture(scope="session")
def plant(make_pack):
    """A small pack with tables, documents, records and a graph."""
    files = {
        "parts.csv": "id,name,colour,price\n1,Gasket,red,4\n2,Impeller,blue,90\n3,Flange,red,12\n",
        "docs/pump.md": PUMP_MANUAL,
        "docs/safety.md": "# Safety\n\nShut the inlet first.\nDrain the casing.\nLock the switch.\n",
        "docs/ko.md": "창고에서 밸브를 교체했다",
        "docs/zh.md": "我们昨天在仓库更换了阀门。" * 30,
        "docs/ja.md": "倉庫でバルブを交換しました",
        "notes.jsonl": "\n".join(map(json.dumps, NOTES)),
        "facts.tsv": "subject\trelation\tobject\nAcme\tSUPPLIES\tGasket\nAcme\tSUPPLIES\tFlange\n",
    }
    sources = {
        "stock": {"type": "tables", "path": "parts.csv"},
        "docs": {"type": "documents", "path": "docs"},
        "notes": {"type": "records", "path": "notes.jsonl"},
        "facts": {"type": "triples", "path": "facts.tsv"},
    }
    return make_pack(files, sources=sources, description="A pumping station")


@pytest.fixture(scope="session")
def install_package(tmp_path_factory):
    """Lays out a project's modules and metadata as an installer would, in a folder to put on the import path."""

    def install(project_folder):
        site = tmp_path_factory.mktemp("site")
        project = tomllib.loads((project_folder / "pyproject.toml").read_text())["project"]
        for module in project_folder.glob("*.py"):
            shutil.copy(module, site)
        info = site / f"{project['name'].replace('-', '_')}-{project['version']}.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(
            f"Metadata-Version: 2.1\nName: {project['name']}\nVersion: {project['version']}\n"
        )
        (info / "entry_points.txt").write_text(
            "".join(
                f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in entries.items())
                for group, entries in project["entry-points"].items()
            )
        )
        return site

    return install
