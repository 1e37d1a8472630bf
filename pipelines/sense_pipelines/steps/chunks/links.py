"""Resolves the links between the documents of one source."""

import json
import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from sense_pipelines.sources.documents import wikilinks
from sense_pipelines.sources.documents.formats import PAGE_SUFFIXES
from sense_runtime.artifacts.report import DroppedEdges, LoadReport

_EXAMPLES = 3
# A page's name may have a dot in it, so a wiki's link is taken for one to a picture or the like only by these.
_ATTACHMENTS = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp", ".mp3", ".mp4", ".m4a", ".canvas", ".excalidraw")


def page_names(row: Mapping[str, Any]) -> list[str]:
    """What a wiki's link may call a document besides its file name: its title, and its front matter's aliases."""
    aliases = json.loads(row["metadata"]).get("aliases") if '"aliases"' in row["metadata"] else None
    return [row["title"], *map(str, aliases if isinstance(aliases, list) else filter(None, [aliases]))]


def resolve_links(
    source: str,
    rows: Mapping[str, int],
    links: Mapping[str, Sequence[str]],
    names: Mapping[str, Sequence[str]],
    report: LoadReport,
) -> list[tuple[int, int]]:
    """Pairs of document rows. `rows`, `links` and `names` are by document id."""
    pages = _Pages(names)
    pairs: dict[tuple[int, int], None] = {}
    broken: dict[str, None] = {}
    for origin, targets in links.items():
        for path, page in filter(None, (pages.follow(origin, target) for target in targets)):
            if page is None:
                broken[f"{source}:{origin} -> {path}"] = None
            elif page != origin:
                pairs[rows[origin], rows[page]] = None
    if broken:
        reason = "the linked page is not in the source"
        dropped = DroppedEdges(relation="LINKS_TO", count=len(broken), reason=reason, examples=list(broken)[:_EXAMPLES])
        report.dropped_edges.append(dropped)
    return list(pairs)


class _Pages:
    def __init__(self, names: Mapping[str, Sequence[str]]) -> None:
        self._names = names
        self._any_case = {page.lower(): page for page in names}

    def follow(self, origin: str, link: str) -> tuple[str, str | None] | None:
        """What a link names, and that page if it is there. None for a link to another site, an image or the like."""
        try:
            parts = urlsplit(link)
        except ValueError:
            return None
        target = unquote(parts.path)
        if parts.scheme == wikilinks.SCHEME:
            return None if target.lower().endswith(_ATTACHMENTS) else (target, self._by_name(origin, target))
        path = _beside(origin, target)
        if (
            parts.scheme
            or parts.netloc
            or not target
            or posixpath.splitext(path)[1].lower() not in ("", *PAGE_SUFFIXES)
        ):
            return None
        # A link from the site's root may mean any folder above the page, since a source can hold more than the site.
        roots = reversed(PurePosixPath(origin).parents) if target.startswith("/") else [PurePosixPath()]
        found = (self._by_path(str(root / path)) for root in roots)
        return path, next(filter(None, found), None)

    def _by_path(self, path: str) -> str | None:
        found = (page if page in self._names else self._any_case.get(page.lower()) for page in _candidate_pages(path))
        return next(filter(None, found), None)

    def _by_name(self, origin: str, name: str) -> str | None:
        """Of several pages with one name, the one beside the link is meant, or else the one nearest the top."""
        by_file, by_title = self._index
        found = by_file.get(_key(name.lstrip("/"))) or by_title.get(_key(name), [])
        return self._by_path(_beside(origin, name)) or min(found, key=lambda page: page.count("/"), default=None)

    @cached_property
    def _index(self) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
        by_file, by_title = defaultdict(list), defaultdict(list)
        for page, names in self._names.items():
            for parts in (page.split("/"), posixpath.splitext(page)[0].split("/")):
                for start in range(len(parts)):
                    by_file[_key("/".join(parts[start:]))].append(page)
            for name in names:
                by_title[_key(name)].append(page)
        return by_file, by_title


def _key(name: str) -> str:
    """macOS decomposes the accents in a file's name, and some wikis write its spaces as hyphens."""
    return unicodedata.normalize("NFC", name).casefold().replace("-", " ").replace("_", " ")


def _beside(origin: str, target: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(origin), target)).lstrip("/") or "."


def _candidate_pages(path: str) -> list[str]:
    """Sites built from markup link to a page by its rendered name, or to a folder for its front page."""
    bare = path.removesuffix(".html")
    pages = [bare, *(posixpath.normpath(f"{bare}/{front}") for front in ("README", "index"))]
    return [path, *(page + suffix for page in pages for suffix in (".md", ".rst", ".html", ".adoc"))]
