import json

import pytest

ODD = "O'Neil\"; -- <script>"
FILES = {
    "data/parts.csv": "id,name,price\n1,Anvil,120\n2,Bellows,45\n3,Chisel,18\n",
    "facts.tsv": f"subject\trelation\tobject\nAnvil\tMADE_BY\t{ODD}\nBellows\tMADE_BY\tWindworks\n",
    "docs/rust.md": "# Rust\n\nTo remove rust, soak the tool in vinegar overnight.\n",
    "docs/forge.md": "# Forge\n\n" + " ".join(f"Light forge {n} with dry charcoal and steady air." for n in range(12)),
    "asked.jsonl": '{"id": "q", "text": "Overheard", "question": "What do I soak a tool in to remove rust?"}\n',
}
SOURCES = {
    "shop": {"type": "tables", "path": "data/*.csv"},
    "facts": {"type": "triples", "path": "facts.tsv"},
    "docs": {"type": "documents", "path": "docs"},
    "asked": {"type": "records", "path": "asked.jsonl"},
}
GOLD = [
    {"question": "What is the total price of the parts?", "tool": "nl2sql", "sql": "SELECT sum(price) FROM parts"},
    {"question": "Who is Anvil made by?", "traversal": {"start": "Anvil", "relations": ["MADE_BY"]}},
    {"question": {"source": "asked", "index": 0}, "documents": ["rust.md"], "facts": ["vinegar"]},
    {"question": f"What is made by {ODD}?", "facts": ["Anvil", "![x](http://example.org/x.png)"]},
]
FORGE = [{"question": "How do I light the forge with charcoal?", "documents": ["forge.md"]}]
BROKEN = [
    {"question": "How many parts are there?", "sql": "SELECT count(*) FROM gone"},
    {"question": {"source": "asked", "index": 1}, "facts": ["a"]},
]


@pytest.fixture(scope="session")
def write_smithy(write_pack):
    gold = json.dumps({"sets": {"gold": GOLD, "broken": BROKEN, "forge": FORGE}})
    return lambda **pack_json: write_pack(FILES | {"gold.json": gold}, sources=SOURCES, **pack_json)


@pytest.fixture(scope="session")
def smithy(write_smithy):
    pack = write_smithy()
    pack.build()
    return pack
