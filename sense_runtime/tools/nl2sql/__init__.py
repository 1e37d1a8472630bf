"""Questions to SQL: linker → grammar → assembly → planner → render. docs/sql.md describes what it reads."""

from sense_runtime.tools.nl2sql.tool import Nl2Sql

__all__ = ["Nl2Sql"]
