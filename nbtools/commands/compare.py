"""One model on two engines."""

from argparse import Namespace

from nbtools.commands import command
from nbtools.load.flags import flag
from nbtools.project import Project
from nbtools.results.base import Result


@command(
    flag("model", metavar="MODEL", help="the model's name"),
    flag("--on", required=True, metavar="URL", help="sc://host:port, or :memory: for DuckDB"),
    flag("--rows", type=int, default=10_000, metavar="N", help="of each input (default 10000)"),
)
def compare(project: Project, args: Namespace) -> Result:
    """Build a model from one sample, here and on another engine, and show how the rows differ."""
    return project.compare(args.model, args.on, args.rows)
