"""The status of a search's passages and rows, and the caveat that goes before them."""

from sense_runtime.retrieval.pipeline import SearchResult
from sense_runtime.routing.evidence import MIN_STRENGTH, Status

# Rows are an answer if they and the passages that they name cover this much. Alone, they never do.
_SURE_ROWS = 0.6


def search_status(result: SearchResult) -> Status:
    if (verdict := result.verdict) is None:
        return "partial" if result.relevance >= MIN_STRENGTH else "not_found"
    if verdict.is_covered or (result.rows.relevance >= _SURE_ROWS and not verdict.absent):
        return "found"
    return "partial" if verdict.is_related or result.rows.relevance >= MIN_STRENGTH else "not_found"


def search_caveat(result: SearchResult) -> tuple[str, bool]:
    """What the evidence lacks of the question, if anything, and whether that is a name, which must be said first."""
    if (verdict := result.verdict) is None or search_status(result) == "found":
        return "", False
    kinds = " and ".join(["passages"] * bool(result.hits) + ["rows"] * bool(result.rows.tables))
    if verdict.absent:
        return f"None of these {kinds} mentions {' or '.join(verdict.absent)}.", True
    if verdict.elsewhere:
        return f"These {kinds} may not answer it: the first does not mention {' or '.join(verdict.elsewhere)}.", True
    if verdict.unknown:
        return f"These {kinds} may not answer it: none mentions {' or '.join(map(repr, verdict.unknown))}.", False
    return "These passages may not answer it." if verdict.is_related else "", False


def absence_notes(result: SearchResult) -> tuple[str, ...]:
    names = result.verdict.absent if result.verdict and result.hits else ()
    return (f"None of the nearest passages mentions {' or '.join(names)}.",) if names else ()
