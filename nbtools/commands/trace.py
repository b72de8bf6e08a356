"""How a template became SQL."""

from argparse import Namespace

from nbtools.commands import command
from nbtools.load.flags import VARS, flag
from nbtools.project import Project
from nbtools.results.base import Result


@command(flag("model", metavar="MODEL", help="a model, snapshot or test"), VARS)
def trace(project: Project, args: Namespace) -> Result:
    """Show how a template became SQL: its phases, macro calls and queries."""
    return project.trace(args.model, vars=args.vars)
