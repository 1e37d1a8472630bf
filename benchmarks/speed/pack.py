"""A generated maintenance company, with tables, reports and a graph that all grow with its size."""

import json
import random
from itertools import product
from pathlib import Path
from typing import Any

import duckdb

from sense_runtime.pack.loading import PACK_FILE

# For each site there are so many jobs, half a report of five passages, and ten facts.
JOBS_PER_SITE = 100
CHUNK_TOKENS = 48
_SYLLABLES = ["bal", "cor", "den", "fal", "gar", "hol", "kin", "lum", "mer", "nor", "pra", "ril", "sto", "tav", "wes"]
_PARTS = ["boiler", "compressor", "conveyor", "elevator", "generator", "pump", "transformer", "turbine", "valve"]
_FAULTS = ["a cracked seal", "a worn bearing", "overheating", "corrosion", "low pressure", "a blocked filter", "noise"]
_SECTIONS = {
    "Summary": "{who} inspected the {part} at {site} and found {fault}.",
    "Cause": "The {part} had run for {number} hours since {other} last serviced it, which led to {fault}.",
    "Repair": "A replacement from {supplier} was fitted in {number} minutes, and the {part} was tested under load.",
    "Cost": "{supplier} charged {number} euros for the {part}. {other} approved the invoice.",
    "Next steps": "{site} should check for {fault} every {number} days, and tell {who} if it returns.",
}
_STEMS = ["".join(parts).title() for parts in product(_SYLLABLES, repeat=4)]
random.Random(0).shuffle(_STEMS)


def site(number: int) -> str:
    return f"{_STEMS[number]} Works"


def technician(number: int) -> str:
    return f"{_STEMS[-1 - number][:6]} {_STEMS[-1 - number][::-1].title()}"


def supplier(number: int) -> str:
    return f"{_STEMS[len(_STEMS) // 2 + number]} Supply"


def topic(number: int) -> str:
    return f"{_FAULTS[number % len(_FAULTS)]} in a {_PARTS[number % len(_PARTS)]}"


def report(number: int) -> str:
    return f"report-{number}.md"


def write_pack(folder: Path, name: str, sites: int, **pack_json: Any) -> None:
    _write_tables(folder / "tables", sites)
    _write_reports(folder / "reports", sites)
    _write_facts(folder / "facts.tsv", sites)
    jobs = {"primaryKey": ["id"], "foreignKeys": {"site_id": "sites.id"}}
    pack = {
        "name": name,
        "sources": {
            "work": {"type": "tables", "path": "tables", "tables": {"sites": {"primaryKey": ["id"]}, "jobs": jobs}},
            "reports": {"type": "documents", "path": "reports"},
            "facts": {"type": "triples", "path": "facts.tsv"},
        },
        "chunking": {"tokens": CHUNK_TOKENS},
        "semantics": {
            "tables": {"jobs": {"time": "opened_on"}},
            "metrics": {"spend": {"table": "jobs", "sql": "sum(cost)"}},
        },
        "expectations": {"jobs": [{"type": "expect_column_values_to_not_be_null", "kwargs": {"column": "site_id"}}]},
    }
    (folder / PACK_FILE).write_text(json.dumps(pack | pack_json), "utf-8")
    gold = [{"question": f"What was found at {site(number)}?", "documents": [report(number)]} for number in range(5)]
    (folder / "gold.json").write_text(json.dumps({"sets": {"gold": gold}}), "utf-8")


def _write_tables(folder: Path, sites: int) -> None:
    folder.mkdir(parents=True)
    regions = ("North", "South", "East", "West", "Central")
    rows = "".join(f"{number},{site(number)},{regions[number % len(regions)]}\n" for number in range(sites))
    (folder / "sites.csv").write_text(f"id,name,region\n{rows}", "utf-8")
    jobs = f"""
        SELECT range AS id, hash(range) % {sites} AS site_id, DATE '2022-01-01' + (range % 1400)::INT AS opened_on,
            ['open', 'closed', 'cancelled'][1 + range % 3] AS status, hash(range, 1) % 90000 / 100 AS cost
        FROM range({sites * JOBS_PER_SITE})"""
    with duckdb.connect() as database:
        database.sql(jobs).write_csv(str(folder / "jobs.csv"))


def _write_reports(folder: Path, sites: int) -> None:
    folder.mkdir()
    for number in range(sites // 2):
        rng = random.Random(number)
        who, other = technician(number // 4), technician(rng.randrange(number // 4 + 1))
        words = {"site": site(number), "who": who, "other": other, "supplier": supplier(number // 10)}
        words |= {"part": rng.choice(_PARTS), "fault": rng.choice(_FAULTS)}
        sections = (
            f"## {heading}\n\n{text.format(**words, number=rng.randrange(10, 900))}\n"
            for heading, text in _SECTIONS.items()
        )
        (folder / report(number)).write_text("\n".join([f"# {site(number)}\n", *sections]), "utf-8")


def _write_facts(file: Path, sites: int) -> None:
    facts = ["subject\trelation\tobject"]
    for number in range(sites):
        facts.append(f"{technician(number // 4)}\tMAINTAINS\t{site(number)}")
        for part in _PARTS[:4]:
            facts.append(f"{site(number)}\tOPERATES\t{part.title()} {number}")
            facts.append(f"{supplier(number // 10)}\tSUPPLIES\t{part.title()} {number}")
        facts.append(f"{site(number)}\tBORDERS\t{site((number + 1) % sites)}")
    file.write_text("\n".join(facts) + "\n", "utf-8")
