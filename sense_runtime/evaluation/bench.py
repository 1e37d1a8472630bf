"""The results of benchmarking one build, and the report on them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from sense_runtime.evaluation.report import Chart, Detail, Heading, Paragraph, Part, Report, Table
from sense_runtime.evaluation.runner import CaseResult, as_table, save_cases, with_answers
from sense_runtime.evaluation.summary import Estimate, Summary, estimate, summarize
from sense_runtime.evaluation.systems import SENSE
from sense_runtime.text.budget import clip, counted

_FACTS_TOKENS = 100
_METHOD = (
    "Evidence recall is the share of a case's gold facts that appear in the context, as whole words or numbers. "
    "A wrong answer has the status found, though it holds none of the facts or the question is unanswerable. A false "
    "refusal has the status not_found, though the question has an answer. "
    "Routing is the share of cases whose expected tool came first. naive is cosine top-k; reranked adds word "
    "overlap; iterative refines the query from its first hits; hybrid is Sense's keyword and vector search with no "
    "routing, links or curation. They see rows and triples written out as text. blind is a control that ignores the "
    "question: where it scores well the data fits the budget, and a smaller --budget tells more."
)


@dataclass(frozen=True)
class Bench:
    pack: str
    build: str
    set_name: str
    budget: int
    rows: Sequence[CaseResult]
    notes: Sequence[str]
    llm_error: str = ""

    @cached_property
    def summary(self) -> Summary:
        return summarize(self.rows)

    @property
    def misses(self) -> list[CaseResult]:
        return [row for row in self.rows if row.system == SENSE and (row.recall < 1 or row.routed is False)]

    @property
    def _run(self) -> dict[str, Any]:
        return {"pack": self.pack, "build": self.build, "set": self.set_name, "budget": self.budget}

    def as_json(self) -> dict[str, Any]:
        summary = asdict(self.summary)
        summary["systems"] = {system.pop("system"): system for system in summary["systems"]}
        fields = ("case", "question", "recall", "missing", "tool", "route", "status", "problem")
        misses = [{name: getattr(row, name) for name in fields} for row in self.misses]
        return self._run | summary | {"misses": misses, "notes": list(self.notes)}

    def save(self, folder: Path) -> None:
        save_cases(folder, as_table(self.rows), self._run)
        self.report.save(folder)

    @cached_property
    def report(self) -> Report:
        summary = self.summary
        parts: list[Part] = [
            Paragraph(
                f"Build {self.build}, set '{self.set_name}': {counted(summary.cases, 'case')}, "
                f"{counted(self.budget, 'token')} for each system. Ranges are 95% bootstrap intervals."
            ),
            self._scores(),
            Paragraph(f"Sense's lead over the best baseline, {summary.best_baseline}: {summary.lead:+.3f}."),
            Paragraph(
                f"Wrong answers: {summary.wrong_answers:,} of {summary.cases:,}. False refusals: "
                f"{summary.false_refusals:,} of {summary.cases - summary.unanswerable:,} that have an answer."
            ),
            *map(Paragraph, self.notes),
            self._chart(),
            Heading("Misses"),
            Paragraph(
                f"{counted(len(self.misses), 'case')} lacked a fact, got a wrong answer or went to another tool."
            ),
            *map(self.detail, self.misses),
            Heading("Every case"),
            self._cases(),
            Heading("Method"),
            Paragraph(_METHOD),
        ]
        return Report(f"Benchmark of {self.pack}", parts)

    def detail(self, row: CaseResult) -> Detail:
        lines = [f"expected: {clip(', '.join(row.expected), _FACTS_TOKENS)}"] if row.expected else []
        lines += [f"missing: {clip(', '.join(row.missing), _FACTS_TOKENS)}"] if row.missing else []
        lines += [f"problem: {row.problem}"] if row.problem else []
        if row.system == SENSE:
            lines.append(f"route: {', '.join(row.route) or 'none'}" + (f"; expected {row.tool}" if row.tool else ""))
            lines.append(f"status: {row.status}. {row.fault}".strip())
        lines += [f"answer: {row.answer}"] if row.answer else []
        misrouted = f", not routed to {row.tool}" if row.routed is False else ""
        fault = f", {row.fault.lower().rstrip('.')}" if row.fault else ""
        question = " ".join(row.question.split())
        summary = f"Case {row.case}, {row.system}, recall {row.recall:.2f}{misrouted}{fault}: {question}"
        return Detail(summary, lines, row.context)

    def _scores(self) -> Table:
        answered = any(system.answer_recall for system in self.summary.systems)
        recalls = ["evidence recall", "answer recall"] if answered else ["evidence recall"]
        header = ["system", *recalls, "routing", "tokens", "median ms", "p95 ms"]
        rows = [
            [
                system.system,
                _share(system.recall),
                *([_share(system.answer_recall)] if answered else []),
                _share(system.routing),
                f"{system.tokens.mean:,.0f}",
                f"{system.median_ms:,.1f}",
                f"{system.p95_ms:,.1f}",
            ]
            for system in self.summary.systems
        ]
        return Table(header, rows)

    def _chart(self) -> Chart:
        from sense_runtime.evaluation.charts import bar_panels

        measures = {
            "Evidence recall": "recall",
            "Answer recall": "answer_recall",
            "Tokens": "tokens",
            "Mean latency, ms": "milliseconds",
        }
        panels = {
            title: {
                system.system: found
                for system in self.summary.systems
                if (
                    found := estimate(
                        getattr(row, field) for row in with_answers(self.rows) if row.system == system.system
                    )
                )
            }
            for title, field in measures.items()
        }
        shown = {title: panel for title, panel in panels.items() if panel}
        return Chart("scores", "Recall, tokens and latency of each system", bar_panels(shown, per_row=4))

    def _cases(self) -> Table:
        cases: dict[int, list[str]] = {}
        for row in self.rows:
            cases.setdefault(row.case, [str(row.case), row.question]).append(f"{row.recall:.2f}")
        return Table(["case", "question", *(system.system for system in self.summary.systems)], list(cases.values()))


def _share(value: Estimate | None) -> str:
    return "" if value is None else f"{value:.3f}"
