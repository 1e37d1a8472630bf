"""Whatever is in a pack.json, it loads or is refused in words."""

import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sense_runtime import SenseError
from sense_runtime.pack.loading import load_pack
from sense_runtime.pack.model import Settings
from sense_runtime.releases.lookup import resolve_name
from tests.properties import ODD_TEXTS, TEXTS, json_values, mangled, seeded, unless_refused

TABLE = {"primaryKey": ["id"], "foreignKeys": {"a": "b.c"}, "types": {"zip": "VARCHAR"}, "dateFormat": "%d/%m/%Y"}
PACK = {
    "format": 1,
    "name": "shop",
    "description": "Orders",
    "license": {"name": "MIT", "redistributable": True},
    "sources": {
        "crm": {"type": "postgres", "dsn": "postgresql://me:${KEY}@localhost:5/db?a=b", "exclude": ["a.b"]},
        "store": {"type": "sqlite", "url": "file:///store.sqlite", "sha256": "0" * 64, "headers": {"A": "b"}},
        "sales": {"type": "tables", "path": "data/*.csv", "tables": {"orders": TABLE}},
        "notes": {"type": "records", "path": "notes.jsonl", "fields": {"id": "key"}},
    },
    "graph": {"relationCues": {"SUPPLIES": ["supplies"]}},
    "embedder": {"provider": "hash", "queryPrefix": "q: "},
    "chunking": {"tokens": 200, "overlap": 20},
    "routing": {"confidenceFloor": 2, "lexiconMaxPoints": 2},
    "expectations": {"orders": [{"type": "expect_column_to_exist", "kwargs": {"column": "id"}}]},
    "tools": {"vector_search": {"k": 5}},
    "gate": {"minEvidenceRecall": 0.8},
    "schedule": "0 2 * * *",
}


def places(value, above=()):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield (*above, key)
        if isinstance(inner, dict | list):
            yield from places(inner, (*above, key))


@st.composite
def edited_packs(draw):
    parent = pack = copy.deepcopy(PACK)
    *above, key = draw(st.sampled_from(list(places(PACK))))
    for step in above:
        parent = parent[step]
    value, edit = parent[key], draw(st.sampled_from(["replace", "replace", "insert", "rename", "remove"]))
    if edit == "insert" and isinstance(value, str):
        at = draw(st.integers(0, len(value)))
        parent[key] = value[:at] + draw(ODD_TEXTS) + value[at:]
    elif edit == "rename" and isinstance(parent, dict):
        parent[draw(TEXTS)] = parent.pop(key)
    elif edit == "remove":
        del parent[key]
    else:
        parent[key] = draw(json_values())
    return json.dumps(pack).encode()


SAVED = [json.dumps(PACK).encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16")]


@seeded(120)
@given(edited_packs() | edited_packs() | mangled(SAVED))
def test_a_pack_that_loads_can_be_stored_in_a_build_and_read_back(tmp_path, written):
    (tmp_path / "pack.json").write_bytes(written)
    with unless_refused():
        pack = load_pack(tmp_path / "pack.json").pack
        assert resolve_name(tmp_path) == pack.name
        pack.model_dump_json()
        assert Settings.model_validate_json(pack.settings().model_dump_json()) == pack.settings()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"description": "\ud800"}, r"\\ud800 is half of a character"),
        ({"\udc00": 1}, r"\\udc00 is half of a character"),
        ({"tools": {"vector_search": {"k": float("inf")}}}, "NaN or an infinite number"),
    ],
)
def test_what_a_build_could_not_hold_is_refused(tmp_path, change, message):
    (tmp_path / "pack.json").write_text(json.dumps(PACK | change))
    with pytest.raises(SenseError, match=message):
        load_pack(tmp_path / "pack.json")


def test_the_pack_that_is_edited_loads(tmp_path):
    (tmp_path / "pack.json").write_bytes(SAVED[0])
    assert list(load_pack(tmp_path / "pack.json").pack.sources) == list(PACK["sources"])
