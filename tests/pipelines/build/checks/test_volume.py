import pytest
from click.testing import CliRunner

from sense_pipelines.build.checks.volume import losses
from sense_pipelines.build.publish import release
from sense_pipelines.defs.factory import pack_definitions
from sense_runtime.artifacts.manifest import read_manifest
from sense_runtime.artifacts.report import LoadReport, TableLoad
from sense_runtime.cli import main
from sense_runtime.releases.pointers import build_folder, live_pointer

SOURCES = {
    "stock": {"type": "tables", "path": "sheds.csv"},
    "notes": {"type": "records", "path": "notes.jsonl"},
    "facts": {"type": "triples", "path": "facts.tsv"},
}


def files(count):
    return {
        "sheds.csv": "id,name\n" + "".join(f"{n},Shed {n}\n" for n in range(count)),
        "notes.jsonl": "".join(
            f'{{"id": "n{n}", "title": "Valve V{n}", "text": "Note {n}."}}\n' for n in range(count + 1)
        ),
        "facts.tsv": "subject\trelation\tobject\n" + "".join(f"Part {n}\tFITS\tPump\n" for n in range(count + 2)),
    }


@pytest.fixture(scope="module")
def full(write_pack, run_steps):
    """A pack that was released with 40 rows, 41 documents and 42 edges, and that build's manifest."""
    pack = write_pack(files(40), sources=SOURCES)
    return pack, read_manifest(build_folder(pack.name, release(run_steps(pack))[0].build))


def test_a_collapse_is_stopped_until_it_is_accepted_from_the_command_line_or_in_dagster(full):
    pack, live = full
    pack.write(files(15))
    stopped = CliRunner().invoke(main, ["build", pack.name])
    assert stopped.exit_code == 1
    assert stopped.stderr.endswith(
        f"Build {live.id} is still live.\n"
        "The table stock.sheds has 15 rows, down from 40.\n"
        "The source 'notes' has 16 documents, down from 41.\n"
        "The source 'notes' has 16 passages, down from 41.\n"
        "The source 'facts' has 17 edges, down from 42.\n"
        f"If the loss is meant, run `sense build {pack.name} --accept-loss`, "
        "or the pack's accept_loss job in Dagster.\n"
    )
    assert "1 table (15 rows)" in CliRunner().invoke(main, ["build", pack.name, "--accept-loss"]).stdout

    job = pack_definitions(pack.write(files(0)).load()).resolve_job_def(f"accept_loss_{pack.name}")
    checks = {check.check_name: check.description for check in job.execute_in_process().get_asset_check_evaluations()}
    assert "accepts the loss.\nstock.sheds is empty" in checks["no_table_emptied"]
    assert "accepts the loss.\nThe table stock.sheds has 0 rows, down from 15." in checks["no_data_collapsed"]
    assert read_manifest(build_folder(pack.name, live_pointer(pack.name).build)).counts.rows == 0


def with_rows(manifest, rows):
    loads = [] if rows is None else [TableLoad(table="stock.sheds", rows_read=rows, rows_loaded=rows)]
    return manifest.model_copy(update={"report": LoadReport(tables=loads)})


@pytest.mark.parametrize(
    ("before", "after", "settings", "stopped"),
    [
        (40, 20, {}, False),
        (40, 19, {}, True),
        (40, None, {}, True),
        (10, 1, {}, False),
        (1000, 899, {"maxLoss": 0.1}, True),
        (1000, None, {"maxLoss": 1}, False),
        (
            40,
            1,
            {"sources": SOURCES | {"stock": SOURCES["stock"] | {"tables": {"sheds": {"mayBeEmpty": True}}}}},
            False,
        ),
    ],
)
def test_what_counts_as_a_collapse(full, write_pack, before, after, settings, stopped):
    pack, live = write_pack(**{"sources": SOURCES} | settings).load().pack, full[1]
    assert bool(losses(pack, with_rows(live, before), with_rows(live, after))) == stopped


def test_a_source_that_the_pack_drops_or_narrows_has_not_collapsed(full, write_pack, run_steps):
    signed = {"notes.jsonl": '{"id": "n0", "text": "Note 0.", "author": "Ann"}\n'}
    pack = write_pack(signed, sources={"notes": SOURCES["notes"] | {"exclude": ["author"]}})
    candidate = read_manifest(build_folder(pack.name, run_steps(pack).ref("candidate")))
    assert losses(pack.load().pack, full[1], candidate) == []
