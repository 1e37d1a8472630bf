import json
import random
import shutil
import tomllib

import pytest

from sense_runtime.engine.pack import leased_build, open_build

PUMP_MANUAL = "# Pump manual\n\n## Priming\n\n" + "\n".join(
    f"{step}. Turn the priming wheel to notch {step} and wait for the gauge to settle." for step in range(1, 41)
)
NOTES = [
    {"id": "n1", "text": "PUMP-0731 leaks at the seal.", "site": "north", "hours": 5, "seen": "2031-02-27"},
    {"id": "n2", "text": "PUMP-0732 leaks at the seal.", "site": "south", "hours": 40, "seen": "2031-03-15"},
    {"id": "n3", "text": "The boiler seal is sound.", "site": "east", "hours": 300, "seen": "2031-04-01"},
    {"id": "safety.md", "text": "Wear goggles near the boiler."},
]

# Four subjects with no word in common.
SUBJECTS = {
    "bread": "flour yeast dough oven crust knead loaf starter",
    "sailing": "mast keel rudder jib tack harbour anchor hull",
    "bees": "hive nectar pollen swarm comb drone wax honey",
    "stars": "telescope orbit comet nebula eclipse lens planet galaxy",
}
TITLED = {
    "film": ("Glass Meridian", "Glass Meridian is a silent film directed by Odile Varnak."),
    "director": ("Odile Varnak", "Odile Varnak, an actress and painter, was born in Tessaly Cove."),
    "town": ("Tessaly Cove", "Tessaly Cove is a fishing town on the river Umber."),
    "other-film": ("Paper Lantern", "Paper Lantern is a silent film directed by Bruno Keszt."),
    "other-director": ("Bruno Keszt", "Bruno Keszt, an actor and boxer, was born in Marrow Fen."),
    "honey-loaf": ("", "Knead honey from the hive into the dough, with flour and pollen."),
}
UNTITLED = {
    "novel": "Winter Ledger is a crime novel written by Ansel Drumov.",
    "writer": "Ansel Drumov studied law at Korvath College.",
    "other-novel": "Copper Orchard is a crime novel written by Petra Lindqvar.",
    "other-writer": "Petra Lindqvar studied medicine in Marrow Fen.",
}
MANUAL = {
    "deploy.md": "# Deploying\n\nA failed rollout is undone by [this procedure](ops/revert.md).",
    "ops/revert.md": "# Going back\n\nThe duty engineer must approve it, and then runs the script.",
    "alarms.md": "# Alarms\n\nThe freezer siren raises `ERR_COLD_17`.",
    "codes.md": "# Codes\n\n`ERR_COLD_17` is cleared by the night porter.\n",
    "printers.md": "# Printers\n\nWhen the plotter jams, follow Tray Realignment.",
    "care.md": "# Care\n\n## Tray Realignment\n\nIt takes a hex key.\n\n## Dusting\n\nIt takes a dry cloth.",
}


def make_atlas(make_pack, **pack_json):
    """Twelve records on each of four subjects, and chains of titled records, untitled ones and Markdown pages."""
    chance = random.Random(0)
    records = [
        {"id": f"{subject}{number}", "text": " ".join(chance.sample(words.split(), 5)), "subject": subject, "n": number}
        for subject, words in SUBJECTS.items()
        for number in range(12)
    ]
    records += [{"id": id_, "title": title, "text": text} for id_, (title, text) in TITLED.items()]
    records += [{"id": id_, "text": text} for id_, text in UNTITLED.items()]
    files = {"r.jsonl": "\n".join(map(json.dumps, records))} | {f"m/{name}": text for name, text in MANUAL.items()}
    sources = {"r": {"type": "records", "path": "r.jsonl"}, "m": {"type": "documents", "path": "m"}}
    return make_pack(files, sources=sources, **pack_json)


@pytest.fixture(scope="session")
def built_atlas(make_pack):
    return make_atlas(make_pack)


@pytest.fixture(scope="session")
def default_atlas(make_pack):
    """With the default model, for questions that share no word with their answer."""
    return make_atlas(make_pack, embedder={})


@pytest.fixture(scope="session")
def built_blank(make_pack):
    return make_pack({})


def with_new_state(engine):
    with leased_build(engine) as build:
        return open_build(build.folder)


@pytest.fixture
def atlas(built_atlas):
    """With no sessions, bookmarks or ingested items."""
    with with_new_state(built_atlas) as engine:
        yield engine


@pytest.fixture
def blank(built_blank):
    """A pack with no sources, and nothing ingested."""
    with with_new_state(built_blank) as engine:
        yield engine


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
