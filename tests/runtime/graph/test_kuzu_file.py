"""What Kùzu's file holds besides the graph."""

import platform

import pyarrow as pa
import pytest

from sense_runtime.graph.store import kuzu_database


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc can be told to clear what it allocates")
def test_memory_that_the_process_has_freed_is_not_written(tmp_path):
    ids = pa.array([0, 1], pa.int32())
    nodes = pa.table({"id": ids, "type": ["person", "boat"]})
    edges = pa.table({"from": ids[:1], "to": ids[1:], "relation": ["OWNS"], "source": ["facts"]})
    for number in range(3):
        # Some are kept, or the heap would go back to the system.
        kept = [b"hunter2!" * (100 + size % 8_000) for size in range(0, 40_000, 37)][::50]
        kuzu_database.load(file := tmp_path / str(number), nodes, edges)
        assert file.read_bytes().count(kept[0][:8]) == 0
