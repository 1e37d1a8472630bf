"""What the definitions show of a pack that cannot be built."""

import os
from datetime import UTC, datetime

import dagster as dg
import pytest

from sense_pipelines.definitions import defs
from sense_runtime.releases.pointers import live_pointer

pytestmark = pytest.mark.usefixtures("own_home")


@pytest.fixture
def load(monkeypatch):
    def load(*packs):
        monkeypatch.setenv("SENSE_PACKS", os.pathsep.join(str(pack.folder) for pack in packs))
        dg.Definitions.validate_loadable(definitions := defs())
        return definitions

    return load


def descriptions(definitions, group):
    nodes = definitions.resolve_asset_graph().asset_nodes
    return {node.key.to_user_string(): node.description for node in nodes if node.group_name == group}


def sensor_tick(definitions, name, cursor=None):
    context = dg.build_sensor_context(dg.DagsterInstance.ephemeral(), cursor, definitions=definitions)
    return definitions.resolve_sensor_def(f"build_{name}_on_change").evaluate_tick(context)


def schedule_tick(definitions, name):
    context = dg.build_schedule_context(scheduled_execution_time=datetime(2031, 1, 1, 2, tzinfo=UTC))
    return definitions.resolve_schedule_def(f"build_{name}_schedule").evaluate_tick(context)


def cause_of_failure(definitions, name):
    result = definitions.resolve_job_def(f"build_{name}").execute_in_process(raise_on_error=False)
    return result.get_step_failure_events()[0].step_failure_data.user_failure_data.description


@pytest.mark.parametrize(
    ("break_it", "cause"),
    [
        (lambda pack: pack.write(sourcs={}), "Did you mean 'sources'?"),
        (lambda pack: pack.write(schedule="nightly"), "'nightly' is not a cron line"),
        (lambda pack: (pack.folder / "pack.json").write_text("{,}"), "line 1"),
        (lambda pack: pack.folder.rename(pack.folder.with_suffix(".old")), "There is no"),
    ],
)
def test_a_pack_that_breaks_keeps_its_place_with_the_cause_and_stops_no_other(write_notes, load, break_it, cause):
    broken, sound = write_notes(schedule="0 2 * * *"), write_notes(name="my-notes")
    before = load(broken, sound)
    break_it(broken)
    after = load(broken, sound)

    assert descriptions(after, "my_notes") == descriptions(before, "my_notes")
    assert descriptions(after, broken.name).keys() == descriptions(before, broken.name).keys()
    said = [
        *descriptions(after, broken.name).values(),
        descriptions(after, "BROKEN_PACKS")[f"{broken.name}/pack_json"],
        sensor_tick(after, broken.name).skip_message,
        cause_of_failure(after, broken.name),
    ]
    assert all(cause in text and str(broken.folder) in text for text in said)
    assert len(schedule_tick(after, broken.name).run_requests) == 1


def test_the_sensor_of_a_renamed_folder_starts_the_run_that_will_name_it(write_notes, load):
    notes = write_notes()
    notes.build()
    definitions = load(notes)
    notes.folder.rename(notes.folder.with_suffix(".old"))
    waiting = sensor_tick(definitions, notes.name)
    assert len(sensor_tick(definitions, notes.name, waiting.cursor).run_requests) == 1


def test_a_pack_that_never_loaded_is_shown_with_the_cause(write_pack, load):
    definitions = load(write_pack(name="shop", sourcs={}))
    assert "Did you mean 'sources'?" in descriptions(definitions, "shop")["shop/release"]


def test_a_trial_copy_releases_nothing_and_its_sensor_and_schedule_say_why(write_notes, load):
    real, trial = (write_notes(text, name="shop", schedule="0 2 * * *") for text in ("Monday", "A trial"))
    live = real.build().manifest.id
    alone = load(trial)
    ticks = [sensor_tick(alone, "shop"), schedule_tick(alone, "shop")]
    assert not any(tick.run_requests for tick in ticks)
    for text in [*(tick.skip_message for tick in ticks), alone.sensors[0].description, cause_of_failure(alone, "shop")]:
        assert f"belongs to the pack in {real.folder}" in text
    assert live_pointer("shop").build == live

    both = load(trial, real)
    assert "No file has changed" in sensor_tick(both, "shop").skip_message
    assert f"{trial.folder}/pack.json has the name of another pack" in sensor_tick(both, "shop_2").skip_message
