"""`sense ask`: prints the evidence for one question, and optionally a language model's answer."""

from typing import TYPE_CHECKING

import click

from sense_runtime.cli.options import llm_options
from sense_runtime.cli.output import json_option, print_result
from sense_runtime.cli.startup import short_lived
from sense_runtime.errors import SenseError
from sense_runtime.limits import DEFAULT_BUDGET

if TYPE_CHECKING:
    from sense_runtime.engine import Result


@click.command()
@click.argument("pack")
@click.argument("question")
@click.option("--budget", type=int, help=f"The most tokens of evidence.  [default: {DEFAULT_BUDGET}]")
@click.option("--answer", is_flag=True, help="Have the configured language model answer from the evidence.")
@llm_options
@json_option
@short_lived()
def ask(
    pack: str,
    question: str,
    budget: int | None,
    answer: bool,
    llm_url: str | None,
    llm_model: str | None,
    as_json: bool,
) -> None:
    """Ask one question, and print the evidence."""
    from sense_runtime.engine import open_pack

    with open_pack(pack) as engine:
        result = engine.ask(question, budget=budget)
    if answer:
        try:
            result = _answered(question, result, llm_url, llm_model)
        except SenseError as error:
            print_result(as_json, result.data | {"answer": None, "answer_error": str(error)}, result.text)
            raise
    print_result(as_json, result.data, result.text)


def _answered(question: str, evidence: "Result", url: str | None, model: str | None) -> "Result":
    from sense_runtime.engine import Result
    from sense_runtime.models.llm.client import Llm
    from sense_runtime.models.llm.generation import generate_answer

    llm = Llm.configured(url, model)
    if not evidence.data["route"]:  # With no evidence, an answer could only be made up.
        return Result(evidence.text, evidence.data | {"answer": None, "answer_citations": []})
    answer = generate_answer(llm, question, evidence.text, evidence.data["citations"])
    if not answer.text:
        raise SenseError(f"The language model '{llm.model}' gave an empty answer. Try another model.")
    sources = "\n".join(f"- {cited['location']}" for cited in answer.citations) or "The model cited none."
    data = evidence.data | {"answer": answer.text, "answer_citations": list(answer.citations)}
    return Result(f"{answer.text}\n\nSources:\n{sources}\n\nEvidence:\n{evidence.text}", data)
