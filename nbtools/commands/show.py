"""`show`: a paged table with profiles, or dbt's preview of a query's first rows."""

import json
from argparse import Namespace

from nbtools.analysis.preview import preview, selecting
from nbtools.commands import command
from nbtools.commands.run import SELECTION
from nbtools.errors import Error, Origin
from nbtools.graph.nodes import Node
from nbtools.load.flags import FULL_REFRESH, flag
from nbtools.project import Project
from nbtools.results.base import Notice, Result, Table
from nbtools.results.preview import Tables
from nbtools.run import tasks
from nbtools.run.session import Session

_DBT_LIMIT = 5
_NO_LIMIT = 2**62


@command(
    flag("name", nargs="?", metavar="NAME", help="a model, seed, source, table or frame"),
    flag("--cte", metavar="NAME", help="the rows of this CTE of the model"),
    *SELECTION,
    flag("--inline", metavar="SQL", help="preview this query"),
    flag("--limit", type=int, metavar="N", help="just the first N rows; -1 for all"),
    flag("--output", choices=("text", "json"), default="text", help="the form of a preview"),
    FULL_REFRESH,
)
def show(project: Project, args: Namespace) -> Result:
    """Look at a model's rows, with a profile of each column. Nothing is built.

    With --select or --inline it is dbt's show: the first 5 rows that the SQL gives now.
    """
    if sum(map(bool, (args.name, args.select, args.inline))) != 1:
        raise Error("show takes one of NAME, --select and --inline.", hint="As in: show orders")

    def task(session: Session) -> Result:
        if args.name and args.limit is None and args.output == "text":
            return preview(session, args.name, args.cte)
        limit = _DBT_LIMIT if args.limit is None else _NO_LIMIT if args.limit < 0 else args.limit
        subjects = _subjects(project, session, args)
        if args.output == "json":
            return Notice("\n".join(_json(session, one, args.cte, limit) for one in subjects))
        return Tables(tuple(_first(session, one, args.cte, limit) for one in subjects))

    return project.work(task, "show", args.vars, full_refresh=args.full_refresh)


def _subjects(project: Project, session: Session, args: Namespace) -> list[str | Node]:
    if args.name:
        return [args.name]
    project.check()
    if args.inline:
        return [session.loose_node(Origin("Inline SQL", args.inline), "inline")]
    nodes, remarks = tasks.select(session, args.select, args.exclude, "empty")
    shown = [node for node in nodes if tasks.is_run_by("compile", node) or node.kind == "seed"]
    if not shown:
        raise Error(" ".join(remarks) or "None of the selected nodes has rows to show.")
    return [*session.graph.in_order(shown)]


def _first(session: Session, subject: str | Node, cte: str | None, limit: int) -> Table:
    with selecting(session, subject, cte) as (compiled, _):
        columns, rows = session.engine.sample(compiled.sql, limit)
    return Table.of(columns, rows, title=_name(subject))


def _json(session: Session, subject: str | Node, cte: str | None, limit: int) -> str:
    with selecting(session, subject, cte) as (compiled, _):
        select = f"select * from (\n{compiled.sql}\n) as shown limit {limit}"
        columns, rows = session.engine.fetch(select)
    records = [dict(zip((column.name for column in columns), row, strict=True)) for row in rows]
    return json.dumps({"node": _name(subject), "show": records}, indent=2, default=_as_json)


def _as_json(value: object) -> object:
    if hasattr(value, "isoformat"):
        return value.isoformat()
    return float(value) if hasattr(value, "__float__") else str(value)


def _name(subject: str | Node) -> str:
    return subject if isinstance(subject, str) else subject.name
