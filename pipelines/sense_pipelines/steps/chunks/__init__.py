"""Documents, the passages cut from them, and the links between them."""

from sense_pipelines.steps.chunks.writing import build_chunks

__all__ = ["build_chunks"]
