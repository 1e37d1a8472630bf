"""An example Sense tool: finds the lines of a log that hold a code such as E042.

Install this folder, then enable the tool in pack.json: "tools": {"log_search": {"source": "logs"}}
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from pydantic import BaseModel

from sense_runtime import Citation, DataTool, Evidence, Finding, SenseError, Signal, Stores

CODE = re.compile(r"\b[A-Z]\d{3}\b")
BYTES_PER_TOKEN = 4


class Options(BaseModel, extra="forbid"):
    source: str


class Params(BaseModel):
    codes: list[str]


class Line(NamedTuple):
    document: str
    location: str
    text: str


class LogSearch(DataTool[Params, list[Line]]):
    name = "log_search"
    description = "Find the log lines that hold any of these codes."
    params = Params
    signals = (Signal("logs", 2, phrases=("in the logs", "logged")),)

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.source = Options.model_validate(options).source

    def bootstrap(self, stores: Stores) -> Iterable[str]:
        if not (lines := self._lines(stores)):
            raise SenseError(f"tools.log_search.source is '{self.source}', but no documents come from that source.")
        return sorted({code for line in lines for code in CODE.findall(line.text)})

    def to_params(self, question: str) -> Params:
        return Params(codes=CODE.findall(question.upper()))

    def run(self, stores: Stores, params: Params) -> Finding[list[Line]]:
        found = [line for line in self._lines(stores) if set(params.codes) & set(CODE.findall(line.text))]
        return Finding(found, strength=1.0 if found else 0.0)

    def curate(self, found: list[Line], budget: int) -> Evidence:
        shown, rows = [], []
        room = budget * BYTES_PER_TOKEN - len(f"{len(found)} of {len(found)} lines")
        for line in found:
            row = f"\n{line.location} {line.text}"
            if (room := room - len(row.encode())) < 0:
                break
            shown.append(line)
            rows.append(row)
        return Evidence(
            text=f"{len(shown)} of {len(found)} lines" + "".join(rows),
            citations=tuple(Citation(line.document, line.location) for line in shown),
            data={"lines": [line._asdict() for line in shown]},
        )

    def _lines(self, stores: Stores) -> list[Line]:
        return [
            Line(document["id"], f"{document['file']}:{number}", text)
            for document in stores.documents.documents.to_pylist()
            if document["source"] == self.source
            for number, text in enumerate(document["text"].splitlines(), start=1)
        ]
