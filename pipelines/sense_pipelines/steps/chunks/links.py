"""Resolves the links between the documents of one source."""

import posixpath
from collections.abc import Mapping, Sequence
from urllib.parse import unquote, urlsplit

from sense_runtime.artifacts.report import DroppedEdges, LoadReport

_PAGE_SUFFIXES = ("", ".md", ".markdown", ".mdx", ".rst", ".html", ".htm", ".xhtml", ".txt", ".pdf", ".docx")
_EXAMPLES = 3


def resolve_links(
    source: str, rows: Mapping[str, int], links: Mapping[str, Sequence[str]], report: LoadReport
) -> list[tuple[int, int]]:
    """Pairs of document rows. `rows` and `links` are by document id."""
    any_case = {name.lower(): row for name, row in rows.items()}
    pairs: dict[tuple[int, int], None] = {}
    broken: dict[str, None] = {}
    for name, targets in links.items():
        for path in filter(None, (_page_path(name, target) for target in targets)):
            found = (rows.get(page, any_case.get(page.lower())) for page in _candidate_pages(path))
            if (row := next((row for row in found if row is not None), None)) is None:
                broken[f"{source}:{name} -> {path}"] = None
            elif row != rows[name]:
                pairs[rows[name], row] = None
    if broken:
        reason = "the linked page is not in the source"
        dropped = DroppedEdges(relation="LINKS_TO", count=len(broken), reason=reason, examples=list(broken)[:_EXAMPLES])
        report.dropped_edges.append(dropped)
    return list(pairs)


def _page_path(origin: str, link: str) -> str | None:
    """The path within the source that a link points at, unless it is to another site, an image or the like."""
    try:
        parts = urlsplit(link)
    except ValueError:
        return None
    if parts.scheme or parts.netloc or not parts.path:
        return None
    path = posixpath.normpath(posixpath.join(posixpath.dirname(origin), unquote(parts.path))).lstrip("/") or "."
    return path if posixpath.splitext(path)[1].lower() in _PAGE_SUFFIXES else None


def _candidate_pages(path: str) -> list[str]:
    """Sites built from markup link to a page by its rendered name, or to a folder for its front page."""
    bare = path.removesuffix(".html")
    pages = [bare, *(posixpath.normpath(f"{bare}/{front}") for front in ("README", "index"))]
    return [path, *(page + suffix for page in pages for suffix in (".md", ".rst", ".html"))]
