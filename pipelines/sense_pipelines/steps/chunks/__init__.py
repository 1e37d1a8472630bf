"""Documents, the passages cut from them, and the links between them."""

from sense_pipelines.steps.chunks.build import build_chunks
from sense_pipelines.steps.chunks.files import memo_of_files, read_ahead, unread_files

__all__ = ["build_chunks", "memo_of_files", "read_ahead", "unread_files"]
