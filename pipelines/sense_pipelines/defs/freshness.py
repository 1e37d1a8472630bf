"""The freshness policy of a pack's release."""

from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise

import dagster as dg

from sense_pipelines.dagster_internals import cron_string_iterator
from sense_runtime.pack.model import Pack

# Enough hourly ticks to pass a weekend, and enough daily ones to pass a year.
_TICKS = 400
_WARNING_SHARE = 0.75


def freshness_policy(pack: Pack) -> dg.FreshnessPolicy | None:
    """By default the release is overdue once two scheduled builds in a row have not released."""
    if pack.max_age_hours:
        limit = timedelta(hours=pack.max_age_hours)
    elif pack.schedule:
        limit = 2 * _longest_gap(pack.schedule)
    else:
        return None
    return dg.FreshnessPolicy.time_window(limit, _WARNING_SHARE * limit)


def _longest_gap(cron: str) -> timedelta:
    """It is an hour or more, since the minutes are left out."""
    _, *rest = cron.split()
    start = datetime(2024, 1, 1, tzinfo=UTC).timestamp()
    ticks = cron_string_iterator(start, " ".join(["0", *rest]) if rest else cron, "UTC")
    return max(later - earlier for earlier, later in pairwise(islice(ticks, _TICKS)))
