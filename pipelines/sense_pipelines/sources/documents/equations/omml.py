"""Reads Office Math Markup, in which Word stores equations."""

from collections.abc import Callable

from lxml.etree import _Element as Element

from sense_pipelines.sources.documents.equations import notation

MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"


def read_omml(equation: Element, run_text: Callable[[Element], str]) -> str:
    """`run_text` gives the text of a run, which has the formatting of the format around it."""
    return notation.finish(_text(equation, run_text))


def _text(element: Element, run_text: Callable[[Element], str]) -> str:
    def parts(name: str, parent: Element = element) -> list[str]:
        return [_text(child, run_text) for child in parent.iterchildren(MATH + name)]

    def part(name: str) -> str:
        return "".join(parts(name))

    def setting(name: str, default: str) -> str:
        found = element.find(f"{element.tag!s}Pr/{MATH}{name}")
        return default if found is None else found.get(f"{MATH}val", "")

    match str(element.tag).rpartition("}")[2]:
        case "r":
            return run_text(element)
        case "del" | "moveFrom":
            return ""
        case "f" if setting("type", "") == "noBar":
            return notation.matrix([parts("num"), parts("den")])
        case "f":
            return notation.fraction(part("num"), part("den"))
        case "sSup" | "sSub" | "sSubSup":
            return notation.scripts(part("e"), part("sub"), part("sup"))
        case "sPre":
            return notation.scripts("", part("sub"), part("sup")) + part("e")
        case "limLow":
            return notation.scripts(part("e"), lower=part("lim"))
        case "limUpp":
            return notation.scripts(part("e"), upper=part("lim"))
        case "rad":
            return notation.root(part("e"), part("deg"))
        case "nary":
            return f"{notation.scripts(setting('chr', '∫'), part('sub'), part('sup'))} {part('e')}"
        case "func":
            is_bracketed = [child.tag for child in element.iterfind(f"{MATH}e/*")] == [f"{MATH}d"]
            return part("fName") + part("e") if is_bracketed else notation.function(part("fName"), part("e"))
        case "d":
            return setting("begChr", "(") + setting("sepChr", "|").join(parts("e")) + setting("endChr", ")")
        case "m":
            return notation.matrix(parts("e", row) for row in element.iterchildren(f"{MATH}mr"))
        case "eqArr":
            return "; ".join(parts("e")).replace("&", "")
        case "oMathPara":
            return "; ".join(parts("oMath"))
        case "acc":
            return part("e") + setting("chr", "\u0302")
        case "bar":
            return notation.function("bar", part("e"))
    return "".join(_text(child, run_text) for child in element)
