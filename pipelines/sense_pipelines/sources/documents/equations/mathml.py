"""Reads MathML, in which web pages, EPUB books and OpenDocument files store equations."""

import re

from lxml import etree
from lxml.etree import _Element as Element

from sense_pipelines.sources.documents.equations import notation

# Function application, invisible times and their like.
_INVISIBLE_OPERATOR = re.compile("[\u2061-\u2064]")


def read_mathml(equation: Element) -> str:
    """Walks the tree without recursion, since a page's tags may nest deeper than Python recurses."""
    stack: list[list[str]] = [[]]
    for event, element in etree.iterwalk(equation, ("start", "end")):
        if event == "start":
            stack.append([])
        else:
            parts = stack.pop()
            stack[-1].append(_text(element, parts))
    return notation.finish(stack[0][0]) or equation.get("alttext", "")


def _text(element: Element, parts: list[str]) -> str:
    first, second, third = [*parts, "", "", ""][:3]
    match re.split("[}:]", str(element.tag))[-1]:
        case "annotation" | "annotation-xml" | "mphantom":
            return ""
        case "mfrac":
            return notation.fraction(first, second)
        case "msup" | "mover":
            return notation.scripts(first, upper=second)
        case "msub" | "munder" | "msubsup" | "munderover":
            return notation.scripts(first, second, third)
        case "msqrt":
            return notation.root("".join(parts))
        case "mroot":
            return notation.root(first, second)
        case "mfenced":
            separator = element.get("separators", ",").strip()[:1]
            return element.get("open", "(") + separator.join(parts) + element.get("close", ")")
        case "mtable":
            return "; ".join(parts)
        case "mtr" | "mlabeledtr":
            return notation.matrix([parts])
        case "mspace" | "mmultiscripts":
            return " ".join(["", *parts, ""])
        case "mtext":
            return f" {element.text or ''}{''.join(parts)} "
    return _INVISIBLE_OPERATOR.sub(" ", (element.text or "").strip()) + "".join(parts)
