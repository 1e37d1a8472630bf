"""Rewrites the markup within a line of AsciiDoc: attributes, links, footnotes, and raised or struck-out text."""

import re

from sense_pipelines.sources.documents.inline import Look, mark, render

_BUILT_IN = {"nbsp": " ", "sp": " ", "empty": "", "zwsp": "", "plus": "+", "vbar": "|", "amp": "&", "cpp": "C++"}
_MAX_VALUE_CHARS = 2_000
_REFERENCE = re.compile(r"(?<!\\)\{([\w-]+)\}")
_MARKUP = re.compile(
    r"(?P<literal>`[^`]+`|(?:stem|latexmath|asciimath):\[[^\]]*\])"
    r"|\[\.?line-through\](?P<fence>##?|\*)(?P<struck>[^#*]+)(?P=fence)"
    r"|(?P<macro>xref|link|include|image|footnote|kbd|btn|pass|anchor)::?(?P<target>[^\s\[]{0,500})\[(?P<words>[^\]]*)\]"
    r"|(?P<url>https?://[^\s\[]++)(?:\[(?P<label>[^\]]*)\])?"
    r"|<<(?P<reference>[^\s<>,][^<>,]*)(?:,(?P<caption>[^<>]*))?>>"
    r"|\^(?P<raised>[^\s^]+)\^|~(?P<lowered>[^\s~]+)~|\[\[[\w:.-]+\]\]| \+$"
)


class InlineWriter:
    def __init__(self) -> None:
        self.attributes = dict(_BUILT_IN)
        self.links: list[str] = []

    def define(self, name: str, value: str) -> None:
        self.attributes[name.lower()] = self.expand(value)[:_MAX_VALUE_CHARS]

    def expand(self, text: str) -> str:
        return _REFERENCE.sub(lambda found: self.attributes.get(found[1].lower(), found[0]), text)

    def write(self, text: str) -> str:
        return render(_MARKUP.sub(self._markup, self.expand(text)))

    def _markup(self, found: re.Match[str]) -> str:
        if text := found["struck"] or found["raised"] or found["lowered"]:
            return mark(text, Look(bool(found["raised"]), bool(found["lowered"]), bool(found["struck"])))
        if found["url"]:
            return f"[{found['label'].rstrip('^')}]({found['url']})" if found["label"] else found["url"]
        if found["reference"]:
            return self._cross_reference(found["reference"], found["caption"] or "")
        match found["macro"]:
            case "xref":
                return self._cross_reference(found["target"], found["words"])
            case "link" | "include":
                self.links.append(found["target"])
                return (found["macro"] == "link" and found["words"]) or found["target"]
            case "footnote":
                return found["words"] and f" ({found['words']})"
            case "image" | "anchor":
                return ""
        return found["literal"] or found["words"] or ""

    def _cross_reference(self, target: str, words: str) -> str:
        if "#" in target or target.endswith(".adoc"):
            self.links.append(target)
        return words.strip() or target
