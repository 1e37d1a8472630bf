"""A made-up employer's HR system, exported to CSV, with abbreviated names."""

from pathlib import Path
from typing import Any

from benchmarks.business.databases.generator import write_csv

_KEYS = {
    "employee": {"dept_cd": "dept.dept_cd", "mgr_emp_no": "employee.emp_no"},
    "payslip": {"emp_no": "employee.emp_no"},
    "expense_claim": {"emp_no": "employee.emp_no"},
    "leave_req": {"emp_no": "employee.emp_no"},
    "emp_training": {"emp_no": "employee.emp_no", "course_cd": "course.course_cd"},
}


def write(folder: Path) -> dict[str, Any]:
    write_csv("payroll", folder)
    tables = {table: {"foreignKeys": keys} for table, keys in _KEYS.items()}
    return {"payroll": {"type": "tables", "path": "*.csv", "tables": tables}}
