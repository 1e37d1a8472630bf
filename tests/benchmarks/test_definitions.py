import dagster as dg

from benchmarks.definitions import defs
from benchmarks.registry import SUITES


def test_every_benchmark_is_an_asset_of_a_weekly_job():
    dg.Definitions.validate_loadable(defs)
    assets = {
        schedule.cron_schedule: {
            key.path[-1] for key in defs.resolve_job_def(schedule.job_name).asset_layer.executable_asset_keys
        }
        for schedule in defs.schedules
    }
    suites = {name.replace("-", "_") for name in SUITES}
    assert assets == {"0 3 * * 0": suites, "0 3 * * 6": {"speed_and_memory", "tools_and_commands"}}
