"""Paging, sorting and searching in SQL, so that only the page on show reaches Python."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from nbtools.errors import Error, did_you_mean
from nbtools.results.base import Table

if TYPE_CHECKING:
    from nbtools.engines.base import Engine
    from nbtools.engines.relation import Column, Relation


@dataclass(frozen=True, slots=True)
class PageRequest:
    search: str = ""  # text that some value of the row must hold, in any case
    sort: str | None = None  # a column's name
    descending: bool = False
    offset: int = 0
    limit: int = 10


class Rows:
    """A relation or a select, read a page at a time. Unsorted pages follow its own order."""

    def __init__(self, engine: Engine, source: Relation | str) -> None:
        self._engine = engine
        self._select = source if isinstance(source, str) else f"select * from {source}"

    def page(self, request: PageRequest) -> Table:
        return self._engine.work(lambda: self._page(request))

    def _page(self, request: PageRequest) -> Table:
        engine = self._engine
        columns = engine.describe(self._select)
        # Names of our own cannot clash with each other, with a keyword or with an alias below.
        fields = [f"c{index}" for index in range(len(columns))]
        rows = f"(\n{self._select}\n) as source({', '.join(fields)})"
        if request.search:
            rows += f" where {holds(fields, engine.literal(request.search))}"
        total = engine.value(f"select count(*) from {rows}")
        offset, limit = request.offset, max(min(request.limit, total - request.offset), 0)
        # A sort costs what it skips, so a late page is read from the other end.
        backwards = request.sort is not None and offset > total // 2
        if backwards:
            offset = max(total - offset - limit, 0)
        order = _order(columns, fields, request, backwards)
        texts = ", ".join(f"cast({field} as string) as text_{field}" for field in fields)
        page = f"select * from {rows} {order} limit {limit:d} offset {offset:d}"
        found = engine.rows(f"select {texts} from ({page}) as page {order}")
        return Table.of(columns, found[::-1] if backwards else found, total)


def holds(fields: Sequence[str], literal: str) -> str:
    """The condition that some field's text holds the literal, whatever their case."""
    tests = (f"contains(lower(cast({field} as string)), lower({literal}))" for field in fields)
    return f"({' or '.join(tests)})"


def order_by(terms: Sequence[tuple[str, bool]], backwards: bool) -> str:
    """Each term comes with whether it descends. NULLs are last, until it is all read backwards."""
    return "order by " + ", ".join(
        f"{term} {'desc' if down != backwards else 'asc'} nulls {'first' if backwards else 'last'}"
        for term, down in terms
    )


def _order(
    columns: Sequence[Column], fields: Sequence[str], request: PageRequest, backwards: bool
) -> str:
    """Ties are broken by the other columns, so that pages neither repeat nor skip rows."""
    if request.sort is None:
        return ""
    names = [column.name for column in columns]
    if request.sort not in names:
        raise Error(f"There is no column '{request.sort}'.", hint=did_you_mean(request.sort, names))
    first = fields[names.index(request.sort)]
    rest = [(field, False) for field in fields if field != first]
    return order_by([(first, request.descending), *rest], backwards)
