"""Finds the `[[links]]` of wikis and note apps, which name a page wherever it is instead of giving its path."""

import re
from urllib.parse import quote

SCHEME = "wiki"

_FENCED_CODE = re.compile(r"^[ \t>]*+(`{3,}+|~{3,}+)(?![^\n]*`).*?(?:^[ \t>]*+\1|\Z)", re.MULTILINE | re.DOTALL)
_INLINE_CODE = re.compile(r"(?<!`)(`++)[^`\n]++\1")
# `[[page#heading|words]]`. A table escapes the bar. `[[1]](url)` is an ordinary link, and `x[[1]]` an index.
_LINK = re.compile(r"(?<![\\A-Za-z0-9_\]](?=\[\[[\d\"']))(?<!\\)\[\[([^\[\]\n|#^]++)[^\[\]\n]*+\]\](?!\()")


def wiki_link(name: str) -> str:
    """A URL that stands for the page of this name."""
    return f"{SCHEME}:{quote(name.strip(), errors='replace')}"


def wiki_links(markdown: str) -> tuple[str, ...]:
    if "[[" not in markdown:
        return ()
    prose = _INLINE_CODE.sub("", _FENCED_CODE.sub("", markdown))
    return tuple(wiki_link(name) for found in _LINK.findall(prose) if (name := found.rstrip("\\").strip()))
