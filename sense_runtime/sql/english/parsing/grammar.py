"""Typed combinators. One says what two meanings make together. Their order and the words between are only features."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from sense_runtime.sql.english.linking.vocabulary import NamedTable, Vocabulary
from sense_runtime.sql.english.meanings import Operator
from sense_runtime.sql.query import Expr

Type = type | str
"""A class of meaning, or the role of an operator."""
Combine = Callable[..., Iterable[Any]]
CombineT = TypeVar("CombineT", bound=Combine)


class Scope(NamedTuple):
    known: Vocabulary
    tables: list[NamedTable]
    """Those that some word of the question links to."""


class Qualified(NamedTuple):
    """What a combinator yields where the meaning alone does not say everything."""

    meaning: Any
    conditions: tuple[Expr, ...] = ()
    notes: tuple[str, ...] = ()


class Combinator(NamedTuple):
    name: str
    combine: Combine
    is_swapped: bool = False


@dataclass
class Grammar:
    combinators: dict[tuple[Type, ...], list[Combinator]] = field(default_factory=dict)

    def combines(self, *types: Type | tuple[Type, ...], ordered: bool = False) -> Callable[[CombineT], CombineT]:
        """Registers a function of the scope and one or two meanings. A tuple stands for any of its types."""

        def register(combine: CombineT) -> CombineT:
            first, *rest = (one if isinstance(one, tuple) else (one,) for one in types)
            for key in [(a, b) for a in first for b in rest[0]] if rest else [(a,) for a in first]:
                self._add(key, combine)
                if len(set(key)) == 2 and not ordered:
                    self._add(key[::-1], combine, is_swapped=True)
            return combine

        return register

    def connects(self, first: tuple[Type, ...], second: tuple[Type, ...] = ()) -> Callable[[CombineT], CombineT]:
        """Registers a function of the scope, a meaning, a connective such as "or", and another meaning."""

        def register(combine: CombineT) -> CombineT:
            for key in ((a, "connective", b) for a in first for b in second or first):
                self._add(key, combine)
            return combine

        return register

    def _add(self, key: tuple[Type, ...], combine: Combine, is_swapped: bool = False) -> None:
        self.combinators.setdefault(key, []).append(Combinator(combine.__name__.strip("_"), combine, is_swapped))


def type_of(meaning: object) -> Type:
    return meaning.role if isinstance(meaning, Operator) else type(meaning)


GRAMMAR = Grammar()
