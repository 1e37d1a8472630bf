import dagster as dg
import pytest

from sense_pipelines.build.benchmarking import sweep_pack
from sense_pipelines.defs.factory import pack_definitions
from sense_runtime import open_pack
from sense_runtime.errors import SenseError


def test_the_gate_blocks_a_release_and_lists_the_questions_lost(write_smithy):
    pack = write_smithy(gate={"minEvidenceRecall": 0.875})
    live = pack.build().manifest.id
    pack.write({"docs/rust.md": "# Rust\n\nTo remove rust, soak the tool in oil.\n"})
    with open_pack(pack.name) as engine:
        with pytest.raises(SenseError) as failure:
            pack.build()
        served = engine.ask("How do I remove rust?")
    first, heading, lost, _ = str(failure.value).splitlines()
    assert f"Build {live} is still live" in first
    assert "is 0.750, under the gate of 0.875" in heading
    assert lost == (
        "- What do I soak a tool in to remove rust? (recall 0.50, down from 1.00 in the live build) Missing: vinegar"
    )
    assert served.data["build"] == live
    assert "vinegar" in served.text


def test_a_gate_without_its_questions_releases_nothing(write_pack):
    with pytest.raises(SenseError, match=r"(?s)Nothing was released.*gold\.json to score against"):
        write_pack(gate={"minEvidenceRecall": 0.5}).build()


def test_scores_are_numbers_that_the_ui_can_plot(smithy, monkeypatch):
    monkeypatch.setattr(
        "sense_pipelines.build.benchmarking.sweep_pack", lambda *arguments: sweep_pack(*arguments, [200], [10])
    )
    result = pack_definitions(smithy.load()).resolve_job_def(f"score_{smithy.name}").execute_in_process()
    shown = {
        event.asset_key.path[-1]: event.step_materialization_data.materialization.metadata
        for event in result.get_asset_materialization_events()
    }
    assert shown["benchmark"]["evidence recall"] == dg.MetadataValue.float(0.875)
    assert shown["benchmark"]["evidence recall: naive"] == dg.MetadataValue.float(0.625)
    assert shown["sweep"]["spread: sense"] == dg.MetadataValue.float(0.0)
    assert (shown["benchmark"]["questions missed"].value, shown["benchmark"]["missed cases"].value) == (1, "4")
    (miss,) = shown["benchmark"]["misses"].value.splitlines()[2:]
    assert miss.startswith("| 4 | What is made by O'Neil") and "| 0.50 | Missing:" in miss and "![x](" not in miss


@pytest.mark.parametrize(
    ("settings", "crons"), [({}, ["0 4 * * 1"]), ({"schedule": "5 * * * *"}, ["5 * * * *"]), ({"schedule": None}, [])]
)
def test_scoring_has_the_packs_schedule(write_smithy, settings, crons):
    schedules = pack_definitions(write_smithy(benchmark=settings).load()).schedules
    assert [schedule.cron_schedule for schedule in schedules] == crons


def test_the_schedule_waits_for_a_first_build(smithy, write_smithy):
    def runs(pack):
        (schedule,) = pack_definitions(pack.load()).schedules
        return len(schedule.evaluate_tick(dg.build_schedule_context()).run_requests)

    assert (runs(write_smithy()), runs(smithy)) == (0, 1)


def test_a_faulty_schedule_is_explained(write_smithy):
    with pytest.raises(SenseError, match="'weekly' is not a cron line"):
        pack_definitions(write_smithy(benchmark={"schedule": "weekly"}).load())
