"""The three link types of a city, and their union."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal, overload

from heri_spec.errors import HeriError
from heri_spec.graph.base import Graph
from heri_spec.graph.factor import Factor
from heri_spec.graph.lazy import lazy
from heri_spec.graph.links import DeferredLinks, Links

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

LINK_TYPES = ("temporal", "social", "spatial")


class UnknownGraphError(HeriError, KeyError):
    """A KeyError too, as a Mapping must raise."""

    __str__ = HeriError.__str__


class SimpleGraph(Graph):
    """Ones wherever any of the three link types has a link."""

    def __init__(self, links: list[Links], num_edges: Callable[[str], int] | None = None) -> None:
        self._links, self._count = links, num_edges

    @lazy
    def num_edges(self) -> int:
        return self._count("simple") if self._count else super().num_edges

    def subgraph(self, rows: ArrayLike) -> SimpleGraph:
        return SimpleGraph([links.subgraph(rows) for links in self._links])

    @lazy
    def _factors(self) -> list[Factor]:
        _require_same_posts(self._links)
        return [links._pattern._factor for links in self._links]

    @lazy
    def _terms(self) -> list[Factor]:
        """Inclusion and exclusion: T + S + P - TS - TP - SP + TSP."""
        t, s, p = self._factors
        ts, tp, sp = t.intersect(s, -1.0), t.intersect(p, -1.0), s.intersect(p, -1.0)
        return [t, s, p, ts, tp, sp, ts.intersect(p, 1.0)]

    @property
    def _pattern(self) -> SimpleGraph:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return SimpleGraph, (self._links, self._count)

    def __repr__(self) -> str:
        return f"<SimpleGraph: the union of {', '.join(LINK_TYPES)}>"


class Multigraph(Mapping[str, Graph]):
    """Maps `temporal`, `social` and `spatial` to their Links, and `simple` to the union."""

    def __init__(self, temporal: Links, social: Links, spatial: Links) -> None:
        links = [temporal, social, spatial]
        for name, given in zip(LINK_TYPES, links, strict=True):
            if not isinstance(given, Links):
                raise HeriError(
                    f"{name} must be Links(groups, kernel), not {type(given).__name__}."
                )
        _require_same_posts(links)
        self._simple = SimpleGraph(links)

    @classmethod
    def deferred(cls, load: Callable[[str], Links], num_edges: Callable[[str], int]) -> Multigraph:
        """Call `load(name)` when a link type is first used, and `num_edges(name)` for counts."""
        graph = cls.__new__(cls)
        links: list[Links] = [DeferredLinks(name, load, num_edges) for name in LINK_TYPES]
        graph._simple = SimpleGraph(links, num_edges)
        return graph

    def subgraph(self, rows: ArrayLike) -> Multigraph:
        """The graphs of these posts, in this order. Takes indices or a boolean mask."""
        return Multigraph(*self._simple.subgraph(rows)._links)

    @overload
    def __getitem__(self, name: Literal["temporal", "social", "spatial"]) -> Links: ...
    @overload
    def __getitem__(self, name: str) -> Graph: ...
    def __getitem__(self, name: str) -> Graph:
        if name == "simple":
            return self._simple
        if name not in LINK_TYPES:
            raise UnknownGraphError(f"There is no graph {name!r}. Choose from: {', '.join(self)}.")
        return self._simple._links[LINK_TYPES.index(name)]

    def __iter__(self) -> Iterator[str]:
        return iter((*LINK_TYPES, "simple"))

    def __len__(self) -> int:
        return len(LINK_TYPES) + 1

    def __repr__(self) -> str:
        return f"<Multigraph: {', '.join(self)}>"


def _require_same_posts(links: list[Links]) -> None:
    if len({len(one) for one in links}) > 1:
        sizes = ", ".join(f"{name} has {len(x)}" for name, x in zip(LINK_TYPES, links, strict=True))
        raise HeriError(f"The link types must cover the same posts, but {sizes}.")
