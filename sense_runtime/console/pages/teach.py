"""The Teach page: turns a question into a verified query, a synonym or a gold case, and shows what that changes."""

import threading
from dataclasses import dataclass
from itertools import islice
from typing import Any

from starlette.responses import Response

from sense_runtime.console.page import Page
from sense_runtime.console.rows import Rows, rows_of, whole_result
from sense_runtime.console.teaching import changes, lessons
from sense_runtime.console.teaching.lessons import Lesson
from sense_runtime.errors import SenseError
from sense_runtime.evaluation.gold import GOLD_FILE
from sense_runtime.pack.loading import PACK_FILE
from sense_runtime.retrieval.ingested import current_corpus
from sense_runtime.sql.verified.template import SLOT

_TARGETS_OFFERED = 2_000
_DOCUMENTS_OFFERED = 5
_saving = threading.Lock()


@dataclass(frozen=True)
class Proposal:
    lessons: list[Lesson]
    rows: Rows | None = None
    """What its SQL gives in the live build."""


def teach(page: Page) -> Response:
    context: dict[str, Any] = {"kind": _kind(page), "kinds": _kinds(page), "proposal": None, "error": ""}
    if saved := [name for name in (PACK_FILE, GOLD_FILE) if name in page.texts("saved")]:
        return page.render("taught", saved=saved)
    if context["kind"] == "synonym":
        context["targets"] = list(islice(lessons.synonym_targets(page.stores), _TARGETS_OFFERED))
    elif context["kind"] == "gold":
        context |= {"documents": _documents(page), "scored_set": lessons.scored_set(page.pack_file())}
    try:
        if proposal := _propose(page):
            pack_file = page.pack_file()
            found = [lesson.change(pack_file) for lesson in proposal.lessons] if pack_file else []
            context |= {"proposal": proposal, "changes": found, "digest": changes.digest(found)}
    except SenseError as error:
        context["error"] = str(error)
    return page.render("teach", 400 if context["error"] else 200, **context)


def save(page: Page) -> Response:
    pack_file = page.writable_pack_file()
    with _saving:
        taught = (_propose(page) or Proposal([])).lessons
        found = [lesson.change(pack_file) for lesson in taught]
        if not found or changes.digest(found) != page.text("digest"):
            raise SenseError("Nothing was saved, since the file has changed since it was shown. Go back and reload.")
        changes.save(found)
    return page.redirect("teach", q=page.text("q"), saved=[lesson.file for lesson in taught])


def _kinds(page: Page) -> dict[str, str]:
    """The lessons that suit what the pack holds."""
    counts = page.build.header.counts
    kinds = {"query": "Verified query"} if counts.tables else {}
    return kinds | ({"synonym": "Synonym"} if counts.tables or counts.edges else {}) | {"gold": "Gold case"}


def _kind(page: Page) -> str:
    return page.text("kind") if page.text("kind") in _kinds(page) else next(iter(_kinds(page)))


def _propose(page: Page) -> Proposal | None:
    """None until the form has been filled in."""
    stores, pack_file, question, sql = page.stores, page.pack_file(), page.text("q"), page.text("sql")
    set_name = page.text("set") or lessons.scored_set(pack_file)
    facts = [line.strip() for line in page.text("facts").split("\n") if line.strip()]
    match _kind(page):
        case "synonym" if page.text("word") and page.text("target"):
            return Proposal([lessons.synonym(stores, pack_file, page.text("word"), page.text("target"))])
        case "query" if question and sql:
            lesson, example = lessons.verified_query(stores, pack_file, question, sql)
            proposal = Proposal([lesson], rows_of(whole_result(page, "sql", query=example), charted=False))
            is_known = pack_file and question in lessons.gold_questions(pack_file)
            if page.text("gold") and not (SLOT.search(question) or is_known):
                proposal.lessons.append(
                    lessons.gold_case(stores, pack_file, set_name, {"question": question, "sql": sql})
                )
            return proposal
        case "gold" if question and page.text("unanswerable"):
            return Proposal(
                [lessons.gold_case(stores, pack_file, set_name, {"question": question, "unanswerable": True})]
            )
        case "gold" if question and (sql or facts or page.texts("document")):
            fields = {"question": question, "sql": sql, "documents": page.texts("document"), "facts": facts}
            lesson = lessons.gold_case(stores, pack_file, set_name, fields)
            return Proposal([lesson], rows_of(whole_result(page, "sql", query=sql), charted=False) if sql else None)
    return None


def _documents(page: Page) -> list[str]:
    """Those that are chosen, and those that a search for the question finds."""
    found = []
    if page.text("q") and len(current_corpus(page.stores)):
        hits = page.call("vector_search", query=page.text("q")).result().data["hits"]
        found = list(dict.fromkeys(f"{hit['source']}:{hit['document']}" for hit in hits))[:_DOCUMENTS_OFFERED]
    return list(dict.fromkeys([*found, *page.texts("document")]))
