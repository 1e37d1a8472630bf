"""Starts builds that stop in their first step and stay there: `python held_builds.py PACK_JSON COUNT`.

They are forked, which spares each the imports, and each prints a line once it is held. Every second one is run as
Sense 0.1 ran it, with no run lock.
"""

import os
import signal
import sys
from pathlib import Path

from sense_pipelines.defs.factory import pack_definitions
from sense_pipelines.defs.run import build_pack
from sense_pipelines.maintenance.dagster_instance.storage import open_instance
from sense_runtime.pack.loading import load_pack


class Held:
    def step(self, name):
        os.write(sys.stdout.fileno(), b"held\n")
        signal.pause()


def build(pack_file, as_released):
    with open_instance() as instance:
        if as_released:
            definitions = pack_definitions(pack_file, Held())
            quiet = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
            definitions.resolve_job_def(f"build_{pack_file.pack.name}").execute_in_process(quiet, instance)
        else:
            build_pack(pack_file, Held(), instance)


if __name__ == "__main__":
    open_instance().dispose()
    for number in range(int(sys.argv[2])):
        if os.fork() == 0:
            build(load_pack(Path(sys.argv[1])), as_released=number % 2)
            os._exit(1)
    os.wait()
