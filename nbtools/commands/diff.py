"""The commands that compare rows."""

from argparse import Namespace

from nbtools.commands import command
from nbtools.load.flags import VARS, flag
from nbtools.project import Project
from nbtools.results.base import Result

_MODEL = flag("model", metavar="MODEL", help="the model's name")


@command(
    flag("a", metavar="A", help="a model; or with B, any model, table or frame"),
    flag("b", metavar="B", nargs="?", help="what to compare it with"),
    flag(
        "--key",
        "-k",
        nargs="+",
        action="extend",
        default=[],
        metavar="COLUMN",
        help="the columns that pair the rows of A and B",
    ),
)
def diff(project: Project, args: Namespace) -> Result:
    """Show the rows that a model's last run changed, or how B differs from A."""
    return project.diff(args.a, args.b, key=args.key)


@command(_MODEL, VARS)
def drift(project: Project, args: Namespace) -> Result:
    """Tell whether a table equals its full refresh, and why not. Exits with 1 if it does not."""
    return project.drift(args.model, vars=args.vars)


@command(
    _MODEL,
    flag("--source", required=True, metavar="S", help="a table, seed, model or source.table"),
    flag("--by", required=True, metavar="COLUMN", help="each value of this is one batch"),
    VARS,
)
def replay(project: Project, args: Namespace) -> Result:
    """Feed a source to a model batch by batch, in scratch tables, to see where it goes wrong."""
    return project.replay(args.model, args.source, args.by, vars=args.vars)
