import dagster as dg

from benchmarks.definitions import defs
from benchmarks.registry import SUITES


def test_every_suite_is_an_asset_of_the_weekly_job():
    dg.Definitions.validate_loadable(defs)
    (schedule,) = defs.schedules
    assert schedule.cron_schedule == "0 3 * * 0"
    assets = defs.resolve_job_def(schedule.job_name).asset_layer.executable_asset_keys
    assert {key.path[-1] for key in assets} == {name.replace("-", "_") for name in SUITES}
