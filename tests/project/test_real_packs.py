"""The shipped packs, built by the command and asked through a real MCP client."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from sense_runtime import open_pack

ROOT = Path(__file__).parents[2]

pytestmark = [
    pytest.mark.anyio,
    pytest.mark.skipif(
        not os.environ.get("SENSE_TEST_REAL_PACKS"),
        reason="downloads public data and embeds for minutes; set SENSE_TEST_REAL_PACKS=1",
    ),
]


@pytest.fixture
def build_and_ask(sense_command, sense_home):
    def build(pack):
        environment = os.environ | {"SENSE_MIRROR": os.environ.get("SENSE_TEST_MIRROR", "")}
        done = subprocess.run(
            [sense_command, "build", ROOT / "packs" / pack, "--json"], env=environment, capture_output=True
        )
        assert done.returncode == 0, done.stderr.decode()
        return json.loads(done.stdout)

    async def run(pack, question):
        first, second = build(pack), build(pack)
        assert (second["build"], second["embedded"]) == (first["build"], 0)
        server = StdioServerParameters(command=sense_command, args=["serve", pack], env={"SENSE_HOME": str(sense_home)})
        async with Client(server) as client:
            result = await client.call_tool("ask", {"question": question, "budget": 600})
        assert len(result.content[0].text.encode()) <= 4 * 600
        assert result.structured_content["build"] == first["build"]
        return result.structured_content

    return run


async def test_chinook_counts_its_customers_in_brazil(build_and_ask):
    found = await build_and_ask("chinook", "How many customers are from Brazil?")
    sql = found["citations"][0]["location"]
    assert "FROM Customer WHERE Country = 'Brazil'" in sql
    assert found["context"].splitlines() == [sql, "count", "5"]


async def test_contoso_gives_the_section_of_a_manual_and_joins_customers_to_their_orders(build_and_ask):
    found = await build_and_ask("contoso", "How do I set up the TrailMaster X4 Tent?")
    assert found["citations"][0]["location"].startswith("product_info_1.md:68-")
    assert "Step 3: Assembling the Tent Poles" in found["context"]
    with open_pack("contoso") as contoso:
        assert contoso.ask("What is the total of Sarah Lee's orders?").text.splitlines()[2] == "425.0"
        buyers = contoso.call("knowledge_graph", {"question": "Which customers ordered the TrailMaster X4 Tent?"})
    assert set(buyers.data["answers"]) == {
        "Amanda Perez",
        "Emily Rodriguez",
        "John Smith",
        "Melissa Davis",
        "Sarah Lee",
    }


async def test_the_guide_gives_the_page_and_lines(build_and_ask):
    found = await build_and_ask("rustc-dev-guide", "What happens when queries form a cycle?")
    assert found["citations"][0]["location"].startswith("queries/query-evaluation-model-in-detail.md:158-")
    assert "to form a cyclic graph" in found["context"]
