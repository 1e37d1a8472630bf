"""A made-up consultancy: CSV exports of its warehouse's marts, with keys declared in the pack. Held out."""

from pathlib import Path
from typing import Any

from benchmarks.business.databases.generator import write_csv

STAFF = "marts.dim_staff.staff_key"
PROJECT = "marts.dim_project.project_key"
TABLES = {
    "dim_client": {"primaryKey": ["client_key"]},
    "dim_staff": {"primaryKey": ["staff_key"], "foreignKeys": {"manager_key": STAFF}},
    "dim_skill": {"primaryKey": ["skill_key"]},
    "bridge_staff_skill": {
        "primaryKey": ["staff_key", "skill_key"],
        "foreignKeys": {"staff_key": STAFF, "skill_key": "marts.dim_skill.skill_key"},
    },
    "dim_project": {
        "primaryKey": ["project_key"],
        "foreignKeys": {"client_key": "marts.dim_client.client_key", "lead_staff_key": STAFF},
    },
    "fct_timesheet": {"primaryKey": ["entry_key"], "foreignKeys": {"staff_key": STAFF, "project_key": PROJECT}},
    "fct_invoice": {"primaryKey": ["invoice_key"], "foreignKeys": {"project_key": PROJECT}},
}


def write(folder: Path) -> dict[str, Any]:
    write_csv("agency", folder)
    return {"marts": {"type": "tables", "path": "*.csv", "tables": TABLES}}
