"""A question's canonical form: its terms in no order, each with what it depends on, as in a shallow dependency parse.

"Top customers by revenue" and "customers with the highest revenue" have one form. "Orders per customer" and "customers
per order" have two. Where a dependency is in doubt, the order of the words counts too.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from sense_runtime.sql.verified.terms import LITERALS, NOUNS, WORDS, Term

Form = Counter[tuple[object, ...]]

_GROUPING = ("by", "per")
_FIGURES = ("metric", "amount")
# With more tables than this, a noun's place in the question may be all that tells its part.
_MAX_FREE_TABLES = 2


@dataclass(eq=False)
class _Node:
    term: Term
    markers: list[str]
    link: str
    """The function word before it, if any."""
    chunk: list["_Node"] = field(default_factory=list)
    """Its noun phrase: any modifiers, and then any nouns."""

    @property
    def kind(self) -> str:
        return self.term.kind

    @property
    def is_group(self) -> bool:
        return any(one in self.markers for one in _GROUPING)

    @property
    def head(self) -> "_Node | None":
        return self.chunk[-1] if self.chunk[-1].kind in NOUNS else None


def form_of(terms: Sequence[Term], directed: Collection[str]) -> Form:
    """`directed` holds the tables that several keys of one table lead to, for which "from" means one of those."""
    return _Parse(terms, directed).form()


class _Parse:
    def __init__(self, terms: Sequence[Term], directed: Collection[str]) -> None:
        self._nodes = nodes = _chunked(_fronted_moved(list(terms)))
        self._directed = directed
        self._tables = self._of("table")
        heads = (one.head for one in nodes if one.head and not one.head.is_group)
        self._subject = next(heads, None)
        self._targets = {one: self._ranked_by(one) for one in self._of("extreme")}
        for target in self._targets.values():
            if target and "by" in target.markers:
                target.markers.remove("by")

    def form(self) -> Form:
        parts = {node: part for node in self._nodes if (part := self._part(node))}
        is_ranking = bool(self._targets) and all(one.markers for one in self._of("number"))
        subject = self._subject and (self._subject.term.key, is_ranking and self._subject.term.is_plural)
        is_in_doubt = self._is_in_doubt(parts)
        order = [one.term.key for one in parts if one.kind == "word" or is_in_doubt]
        return Counter([*parts.values(), ("subject", subject), ("order", *order), *self._rivals(parts)])

    def _of(self, *kinds: str) -> list[_Node]:
        return [one for one in self._nodes if one.kind in kinds]

    def _before(self, node: _Node) -> list[_Node]:
        """The nodes before this one, the nearest first."""
        return self._nodes[: self._nodes.index(node)][::-1]

    def _is_in_doubt(self, kept: Collection[_Node]) -> bool:
        markers = Counter(marker for one in self._nodes for marker in one.markers)
        is_joined = any(one.link in ("and", "but") for one in self._nodes)
        negations = markers["not"] + 1 if is_joined and markers["not"] else markers["not"]
        counts = [negations, 2 * markers["or"], len(self._targets)]
        counts += [sum(markers[one] for one in WORDS.words("comparisons")), sum(one.kind == "function" for one in kept)]
        return max(counts) > 1 or len(self._tables) > _MAX_FREE_TABLES

    def _rivals(self, parts: dict[_Node, tuple[object, ...]]) -> Iterator[tuple[object, ...]]:
        """Yield each set of literals that could be swapped for one another, so that their order is part of the form."""
        places: dict[object, list[str]] = {}
        for one in self._of(*LITERALS):
            places.setdefault((parts[one][1:], one.term.fields), []).append(one.term.key)
        return (("rivals", *keys) for keys in places.values() if len(keys) > 1)

    def _part(self, node: _Node) -> tuple[object, ...] | None:
        """The term with its markers and what it depends on, or None if it adds nothing."""
        key, markers = node.term.key, self._markers(node)
        if node.kind in NOUNS:
            is_column = node.kind in ("amount", "time", "column")
            return key, node.kind, markers, _key(self._table_of(node)) if is_column else None
        if node.kind in LITERALS:
            return key, node.kind, markers, *self._setting(node)
        if node.kind == "extreme":
            return self._extreme(node), node.kind, markers, _key(self._targets[node])
        noun = self._noun_of(node)
        if node.kind == "function":
            key = self._function(node, noun)
        return (key, node.kind, markers, _key(noun)) if key or markers else None

    def _function(self, node: _Node, noun: _Node | None) -> str:
        """The aggregate function's name, or empty where it is implied, as the count is in "most orders"."""
        key, kind = node.term.key, noun and noun.kind
        if key == "sum" and (kind == "metric" or any(one.term.key == "count" for one in node.chunk)):
            return ""
        key = "count" if key == "sum" and kind == "table" and node.head else key
        return (
            ""
            if key == "count" and kind == "table" and noun is not self._subject and noun in self._targets.values()
            else key
        )

    def _markers(self, node: _Node) -> tuple[str, ...]:
        # Only under an average does "per month" differ from "by month".
        is_averaged = any(one.term.key in ("avg", "median") for one in self._of("function"))
        markers = ["by" if one == "per" and not is_averaged else one for one in node.markers]
        before = self._before(node)[:1]
        if node.kind == "value":
            is_passive = any(one.kind == "word" for one in before) or self._has_direction(node)
            markers = [one for one in markers if one != "by" or is_passive] + (["by"] if self._verb_after(node) else [])
        return tuple(one for one in markers if one != "from" or self._has_direction(node))

    def _has_direction(self, node: _Node) -> bool:
        """Whether "from" or "by" before it can mean more than "in" or "of" would."""
        if node.kind != "value":
            return node.kind not in ("table", "segment") or (node.head or node).term.key in self._directed
        tables = [one.table for one in node.term.fields]
        before = self._before(node)[:1]
        if any(one.kind == "table" and tables.count(one.term.key) == 1 for one in before):
            return False
        return len(tables) > 1 or tables[0] in self._directed or any(one.kind == "word" for one in before)

    def _verb_after(self, node: _Node) -> _Node | None:
        """What a value is the subject of, as in "whom does Ann manage"."""
        after = node.chunk[node.chunk.index(node) + 1 :]
        is_verb = after and (node.link in ("do", "does", "did") or (after[0].kind == "word" and not node.head))
        return after[0] if is_verb else None

    def _setting(self, node: _Node) -> tuple[object, ...]:
        """What a literal is said of, wherever there is a choice."""
        before = self._before(node)
        nearest = next((one for one in before if one.kind not in LITERALS and not one.is_group), None)
        if node.kind == "number":
            if self._targets and not node.markers:
                return (_key(node.head or self._subject),)
            is_compared = nearest and nearest.kind in _FIGURES and not before[0].is_group
            return (_key(nearest if is_compared else self._noun_of(node)),)
        cues = ["word", "time" if node.kind == "period" else "column" if len(self._of("value")) > 1 else ""]
        cues += _FIGURES if not WORDS.words("comparisons").isdisjoint(node.markers) else ()
        if node.head and nearest in node.chunk:  # In "lapsed Leeds customers", both are said of the noun.
            nearest = None
        cue = self._verb_after(node) if node.kind == "value" else None
        cue = cue or (nearest if nearest and nearest.kind in cues else None)
        is_negated = any("not" in one.markers for one in before if one.head not in (None, self._subject))
        tables = [one for one in self._tables if len(node.term.fields) > 1 or not one.is_group]
        return _key(cue), is_negated, _key(self._table_of(node, tables))

    def _noun_of(self, node: _Node) -> _Node | None:
        earlier = (one for one in self._before(node) if one.kind == "table" or (one.kind in NOUNS and not one.is_group))
        return node.head or next(earlier, self._subject)

    def _table_of(self, node: _Node, among: Sequence[_Node] | None = None) -> _Node | None:
        if len(tables := self._tables if among is None else among) < 2:
            return None
        following = self._nodes[self._nodes.index(node.chunk[-1]) + 1 :][:1]
        owners = [one.head for one in following if one.link == "of" and node.kind in NOUNS]
        return next((one for one in (*node.chunk[::-1], *owners, *self._before(node)) if one in tables), tables[0])

    def _ranked_by(self, extreme: _Node) -> _Node | None:
        nouns = [one for one in extreme.chunk[::-1] if one.kind in NOUNS]
        if figure := next((one for one in nouns if one.kind in _FIGURES), None):
            return figure
        if nouns and nouns[0] is not self._subject:
            return nouns[0]
        counted = [self._noun_of(one) for one in self._of("function")]
        for one in (one for one in self._nodes if "by" in one.markers):
            if one.kind in _FIGURES or (one.kind == "table" and (one.term.is_plural or one in counted)):
                return one
        metrics = self._of("metric")
        is_free = len(metrics) == 1 and not any(one.markers for one in self._of("number"))
        return metrics[0] if is_free else self._noun_of(extreme)

    def _extreme(self, node: _Node) -> str:
        """Normalize a superlative to `max` or `min` where that is safe. The best price, for one, is not the highest."""
        key, target = node.term.key, self._targets[node]
        if key in ("best", "worst") and target and target.kind in ("table", "metric"):
            return "max" if key == "best" else "min"
        if key in ("largest", "smallest") and target and (target.kind in _FIGURES or target is not self._subject):
            return "max" if key == "largest" else "min"
        return key


def _key(node: _Node | None) -> str | None:
    return node.term.key if node else None


def _fronted_moved(terms: list[Term]) -> list[Term]:
    """For instance, "in 2031, how many shipped" becomes "how many shipped in 2031"."""
    at = 0
    while terms[at + 2 :] and terms[at].key in WORDS.words("prepositions") and terms[at + 1].kind in LITERALS:
        at += 2
    return [*terms[at:], *terms[:at]]


def _chunked(terms: Sequence[Term]) -> list[_Node]:
    nodes: list[_Node] = []
    markers: list[str] = []
    links: list[str] = []
    for term in terms:
        if term.kind in ("link", "marker"):
            (links if term.kind == "link" else markers).append(term.key)
            continue
        link = next((one for one in links if one in ("and", "but", "of", *WORDS.words("auxiliaries"))), "")
        node, last = _Node(term, markers, link), nodes[-1] if nodes else None
        node.chunk = last.chunk if last and not (links or markers) and _continues(last, term) else []
        node.chunk.append(node)
        nodes.append(node)
        markers, links = [], []
    nodes += [_alone(Term("word", one)) for one in markers]
    _mark_groups(nodes)
    return nodes


def _alone(term: Term) -> _Node:
    node = _Node(term, [], "")
    node.chunk.append(node)
    return node


def _continues(last: _Node, term: Term) -> bool:
    """Whether the term continues the noun phrase of `last`. A plural table, a period or a grouped column ends one."""
    if last.kind not in NOUNS:
        return last.kind not in LITERALS or not last.is_group
    ends_group = last.kind != "table" and last.chunk[0].is_group
    return term.kind in NOUNS and not (
        ends_group or last.kind == "unit" or (last.kind == "table" and last.term.is_plural)
    )


def _mark_groups(nodes: Sequence[_Node]) -> None:
    """A grouping marker goes to the head of its noun phrase, and on to the next after "and"."""
    previous: list[str] = []
    for first in (one for one in nodes if one is one.chunk[0]):
        grouping = [one for one in first.markers if one in _GROUPING]
        if head := first.head:
            is_listed = first.link == "and" and not first.markers and head.kind not in _FIGURES
            grouping = previous if is_listed else grouping
            first.markers = [one for one in first.markers if one not in _GROUPING]
            head.markers += grouping
        previous = grouping
