"""`sense signals`: explains how questions are routed to tools."""

from typing import Any

import click

from sense_runtime.cli.output import json_option, print_result
from sense_runtime.engine.arguments import parse_arguments
from sense_runtime.engine.build import Build
from sense_runtime.engine.pack import leased_build, open_pack
from sense_runtime.routing.router import signal_phrases
from sense_runtime.text.budget import counted

_PHRASES_SHOWN = 15


@click.command()
@click.argument("pack")
@click.argument("question", required=False)
@json_option
def signals(pack: str, question: str | None, as_json: bool) -> None:
    """Show what each tool learned, or why a question goes where it goes."""
    with open_pack(pack) as engine, leased_build(engine) as build:
        data = _learned(build) if question is None else _routed(build, question)
        lines = _learned_lines(data) if question is None else _routed_lines(data)
        print_result(as_json, data | {"build": build.manifest.id}, "\n".join(lines))


def _learned(build: Build) -> dict[str, Any]:
    return {
        "tools": [
            {
                "tool": tool.name,
                "signals": [{"form": s.form, "points": s.points, "phrases": signal_phrases(s)} for s in tool.signals],
                "lexicon_weight": tool.lexicon_weight,
                "lexicon_size": len(build.router.lexicon(tool)),
                "lexicon_sample": build.router.lexicon(tool).sample(_PHRASES_SHOWN),
            }
            for tool in build.router.tools
        ]
    }


def _learned_lines(data: dict[str, Any]) -> list[str]:
    lines = []
    for tool in data["tools"]:
        lines.append(tool["tool"])
        lines += [f"  {s['points']:+g} {s['form']}: {', '.join(s['phrases'])}" for s in tool["signals"]]
        learned = f"  {tool['lexicon_weight']:+g} for each word of {counted(tool['lexicon_size'], 'learned phrase')}"
        lines.append(f"{learned}, such as: {', '.join(tool['lexicon_sample'])}" if tool["lexicon_size"] else learned)
    return lines


def _routed(build: Build, question: str) -> dict[str, Any]:
    checked = parse_arguments(build.tool("ask"), {"question": question})[0].model_dump()["question"]
    scores = build.router.score(checked)
    outcomes = {outcome.tool.name: outcome for outcome in build.router.dispatch(checked)}
    first = [tool.name for tool in build.router.candidates(scores)]
    return {
        "leader": first[0] if len(first) == 1 else None,
        "candidates": first,
        "tools": [
            {
                "tool": score.tool.name,
                "points": score.points,
                "phrasing": dict(score.phrasing),
                "lexicon_hits": score.lexicon_hits,
                "lexicon_words": score.lexicon_words,
                "lexicon_points": score.lexicon_points,
                "strength": round(outcome.strength, 2) if (outcome := outcomes.get(score.tool.name)) else None,
                "failure": outcome.failure if outcome else "",
            }
            for score in scores
        ],
    }


def _routed_lines(data: dict[str, Any]) -> list[str]:
    lines = []
    best = max(tool["lexicon_words"] for tool in data["tools"])
    for tool in data["tools"]:
        outcome = "not run" if tool["strength"] is None else tool["failure"] or f"found {tool['strength']:g} of 1"
        lines.append(f"{tool['tool']}: {tool['points']:g} points, {outcome}")
        lines += [f"  {points:+g} phrasing: {phrase}" for phrase, points in tool["phrasing"].items()]
        if tool["lexicon_hits"]:
            known = f" ({counted(tool['lexicon_words'], 'word')} to the best lexicon's {best})"
            known = known if tool["lexicon_words"] < best else ""
            lines.append(f"  {tool['lexicon_points']:+g} lexicon: {', '.join(tool['lexicon_hits'])}{known}")
    if data["leader"] is None:
        return [*lines, f"No tool leads clearly, so these run in parallel: {', '.join(data['candidates'])}."]
    return [*lines, f"{data['leader']} leads clearly, so it runs first; the others run only if it finds no answer."]
