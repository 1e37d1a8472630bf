"""Runs `sense demo` from the given command, and asks its questions through the MCP configuration that it prints."""

import json
import os
import subprocess
import sys
from tempfile import TemporaryDirectory

import anyio
from mcp import Client, StdioServerParameters, types

ANSWERS = {
    "How many orders were cancelled?": "count\n9",
    "How do I store a battery over the winter?": "Charge or ride it to about 60%",
    "Who supplies the Tern 700 Battery?": "Nordkapp Energy",
}


async def answers_of(server: StdioServerParameters) -> list[str]:
    with anyio.fail_after(300):
        async with Client(server) as client:
            results = [await client.call_tool("ask", {"question": question}) for question in ANSWERS]
    return ["".join(part.text for part in result.content if isinstance(part, types.TextContent)) for result in results]


def main(sense: str) -> None:
    with TemporaryDirectory() as folder:
        environment = os.environ | {"SENSE_HOME": f"{folder}/home"}
        printed = subprocess.check_output([sense, "demo"], cwd=folder, env=environment, text=True)
        entry = json.loads(printed[printed.index('{"mcpServers"') :].splitlines()[0])["mcpServers"]["sense"]
        served = anyio.run(answers_of, StdioServerParameters(**entry, cwd=folder))
    for (question, expected), answer in zip(ANSWERS.items(), served, strict=True):
        for place, text in (("the demo", printed), ("an MCP client", answer)):
            if expected not in text:
                sys.exit(f"For '{question}', {place} got no {expected!r}:\n{text}")
    print(f"The demo of {sense} runs, and an MCP client gets its {len(served)} answers.")


if __name__ == "__main__":
    main(sys.argv[1])
