import os
import subprocess
import sys

SHOW = """
from sense_runtime.artifacts import duckdb_connection
with duckdb_connection.connect() as database:
    print(database.sql("SELECT to_timestamp(0)::VARCHAR").fetchall()[0][0])
"""


def test_a_moment_reads_the_same_wherever_a_pack_is_built_or_scored():
    done = subprocess.run([sys.executable, "-c", SHOW], env=os.environ | {"TZ": "Asia/Tokyo"}, capture_output=True)
    assert done.stdout.strip() == b"1970-01-01 00:00:00+00"
