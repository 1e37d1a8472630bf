"""A server imports its engines on first use, so the warm-up and the first calls import them side by side."""

import subprocess
import sys

# Each thread stops where it is about to load the package, until the other has come as far.
SIDE_BY_SIDE = """
import sys, threading
from concurrent.futures import ThreadPoolExecutor
from importlib import _bootstrap, import_module

package, *modules = sys.argv[1:]
both, load = threading.Barrier(len(modules), timeout=120), _bootstrap._find_and_load
waited = set()

def load_together(name, *rest):
    if name == package and threading.get_ident() not in waited:
        waited.add(threading.get_ident())
        both.wait()
    return load(name, *rest)

_bootstrap._find_and_load = load_together
with ThreadPoolExecutor(len(modules)) as threads:
    list(threads.map(import_module, modules))
assert len(waited) == len(modules)
"""


def test_two_calls_can_each_be_the_first_to_need_a_part_of_the_sql_compiler():
    package = "sense_runtime.sql.compiler"
    command = [sys.executable, "-c", SIDE_BY_SIDE, package, f"{package}.quoting", f"{package}.external"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
