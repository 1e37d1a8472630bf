"""The `rows` artifact: table rows and graph nodes as keyword items, linked with the passages that they name."""

from sense_pipelines.steps.rows.build import build_rows

__all__ = ["build_rows"]
