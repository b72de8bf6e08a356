"""Views of the results that others are made of."""

from collections.abc import Callable

from nbtools.results import base
from nbtools.views.kit import Callout, Code, Heading, Table, View
lazy from nbtools.results.paging import PageRequest
lazy from nbtools.views.kit.paged import PagedTable


def view(result: base.Result) -> View:
    match result:
        case base.Table():
            return [Heading(result.title) if result.title else None, table(result)]
        case base.Finding():
            return finding(result)
        case base.Notice(text, sql, findings):
            return [text or None, Code(sql) if sql else None, *map(finding, findings)]
    raise TypeError(f"{type(result).__name__} has no view")


def table(rows: base.Table) -> Table:
    types = [column.type for column in rows.columns]
    names = [column.name for column in rows.columns]
    return Table(names, rows.rows, types if any(types) else (), rows.total)


def finding(found: base.Finding, subject: str = "") -> Callout:
    label = f"{found.code} in {subject}" if subject else found.code
    return Callout(label, found.message, view(found.rows) if found.rows else None, found.cure)


def paged(page: Callable[[PageRequest], base.Table], label: str = "Rows") -> PagedTable:
    """The paged table over some rows, as in `paged(Rows(engine, relation).page)`."""
    return PagedTable(lambda request: table(page(request)), label)
