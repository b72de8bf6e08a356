"""The command that draws the graph and follows columns."""

from argparse import Namespace

from nbtools.analysis.lineage.explorer import Explorer
from nbtools.commands import command
from nbtools.load.flags import flag
from nbtools.project import Project
from nbtools.results.base import Result


@command(
    flag("names", nargs="*", metavar="MODEL[.COLUMN]", help="a node, a column, or selectors"),
    flag(
        "--select",
        "-s",
        nargs="+",
        action="extend",
        default=[],
        metavar="SELECTOR",
        help="draw just these nodes",
    ),
)
def lineage(project: Project, args: Namespace) -> Result:
    """Draw the graph, or follow a column up to its roots and down to its users."""
    if args.select:
        return Explorer(project).graph(" ".join([*args.names, *args.select]))
    return Explorer(project).lineage(" ".join(args.names), None)
