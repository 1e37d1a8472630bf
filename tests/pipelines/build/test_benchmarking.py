import json
import re
from html.parser import HTMLParser

import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from sense_pipelines.build.benchmarking import bench_pack, sweep_pack
from sense_pipelines.progress import LoggedProgress
from sense_runtime.cli import main
from sense_runtime.home import pack_home
from sense_runtime.limits import Limit
from tests.loopback import serving

ODD = "O'Neil\"; -- <script>"
SYSTEMS = ["sense", "naive", "reranked", "iterative", "hybrid", "blind"]
QUIET = LoggedProgress(lambda line: None)


def sense(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


@pytest.fixture(scope="module")
def benched(smithy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench")
    result = sense("bench", smithy.folder, "--json", "--out", folder)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout), folder


def test_each_case_and_system_has_a_row_with_derived_facts(benched):
    rows = pq.read_table(benched[1] / "cases.parquet").to_pylist()
    assert [(row["case"], row["system"]) for row in rows] == [(n, system) for n in (1, 2, 3, 4) for system in SYSTEMS]
    ours = rows[:: len(SYSTEMS)]
    assert [row["expected"] for row in ours[:3]] == [["183"], [ODD], ["vinegar", "docs:rust.md"]]
    assert ours[2]["question"] == "What do I soak a tool in to remove rust?"
    assert [row["recall"] for row in ours] == [1, 1, 1, 0.5]


def test_baselines_see_the_rows_and_triples_but_cannot_add_up(benched):
    data, _ = benched
    recalls = {system: scores["recall"]["mean"] for system, scores in data["systems"].items()}
    assert recalls == dict.fromkeys(SYSTEMS, 2.5 / 4) | {"sense": 3.5 / 4}
    assert (data["lead"]["mean"], data["systems"]["sense"]["routing"]["mean"]) == (0.25, 1)
    assert [miss["case"] for miss in data["misses"]] == [4]


@pytest.mark.parametrize("budget", [1, 7, 50, 130])
def test_no_system_exceeds_the_budget(smithy, budget):
    sizes = [len(row.context.encode()) for row in bench_pack(smithy.load(), "gold", budget, QUIET).rows]
    assert 2 * budget < max(sizes) <= 4 * budget


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_reports_stand_alone_and_keep_users_text_as_text(benched):
    page = Page((benched[1] / "report.html").read_text(encoding="utf-8"))
    assert f"What is made by {ODD}?" in page.text
    assert "script" not in page.tags
    assert {address.partition(";")[0] for address in page.addresses} == {"data:image/svg+xml"}
    markdown = re.sub(r"(?s)```.*?```", "", (benched[1] / "report.md").read_text(encoding="utf-8"))
    assert r"\<script\>" in markdown
    assert "<script>" not in markdown
    assert re.findall(r"!\[[^\]]*\]\((.*?)\)", markdown) == ["scores.svg"]


def test_a_case_that_the_build_cannot_answer_scores_0_and_says_why(smithy):
    bench = bench_pack(smithy.load(), "broken", 200, QUIET)
    assert [row.recall for row in bench.rows] == [0] * 2 * len(SYSTEMS)
    assert re.match(r"2 cases had no answer.*Case 1:.*gone.*Case 2:.*no record 1", bench.notes[0], re.DOTALL)


def test_sampling_is_reported(smithy, monkeypatch):
    monkeypatch.setenv(Limit.BASELINE_CHUNKS.setting, "1")
    assert "a random 1 of the 2 chunks" in sense("bench", smithy.name).stdout


def test_one_case_can_be_inspected(smithy):
    shown = sense("bench", smithy.name, "--case", 1).stdout
    assert "Case 1, naive, recall 0.00" in shown
    assert "missing: 183" in shown
    assert "has no case 5" in sense("bench", smithy.name, "--case", 5).stderr


@pytest.mark.parametrize(("status", "recall"), [(200, 0.25), (403, None)])
def test_answers_are_scored_and_a_failed_model_leaves_the_evidence_scores(smithy, status, recall):
    with serving(lambda request: request.reply(b'{"message": {"content": "183"}}', status)) as server:
        result = sense("bench", smithy.name, "--json", "--answer", "--llm-url", server.url, "--llm-model", "m")
    ours = json.loads(result.stdout)["systems"]["sense"]
    assert (ours["recall"]["mean"], ours["answer_recall"] and ours["answer_recall"]["mean"]) == (0.875, recall)
    assert result.exit_code == (status != 200)


def test_the_sweep_scores_the_present_data_and_leaves_the_live_build_alone(write_smithy, tmp_path):
    pack = write_smithy()
    pack.build()
    home = pack_home(pack.name)

    def released():
        files = (file for file in home.rglob("*") if file.is_file() and not file.is_relative_to(home / "work"))
        return {file: file.read_bytes() for file in files if file.suffix != ".lock"}

    before = released()
    pack.write({"data/parts.csv": "id,name,price\n1,Anvil,100\n2,Bellows,11\n"})
    sweep = sweep_pack(pack.load(), "gold", 2_000, QUIET, [200], [1, 50])
    assert released() == before
    assert sweep.rows[200, 1][0].expected == ["111"]
    assert bench_pack(pack.load(), "gold", 200, QUIET, only=1).rows[0].expected == ["183"]
    assert sweep.recall["naive"][200, 50] == 2.5 / 4
    sweep.save(tmp_path)
    table = pq.read_table(tmp_path / "cases.parquet")
    assert table.group_by(["chunk_tokens", "k"]).aggregate([([], "count_all")])["count_all"].to_pylist() == [20] * 2


def test_each_setting_reaches_sense_and_the_baselines(smithy):
    rows = sweep_pack(smithy.load(), "forge", 2_000, QUIET, [20, 200], [1, 3]).rows
    for system in ("sense", "hybrid"):
        shown = {at: row.context.count("charcoal") for at in rows for row in rows[at] if row.system == system}
        assert 0 < shown[20, 1] < shown[20, 3] < shown[200, 1] == 12
