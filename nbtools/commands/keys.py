"""Surrogate keys, taken apart."""

from argparse import Namespace

from nbtools.commands import command
from nbtools.load.flags import VARS, flag
from nbtools.project import Project
from nbtools.results.base import Result


@command(
    flag("name", metavar="NAME", help="a model, or any seed, source, table or DataFrame"),
    flag("--key", "-k", nargs="+", action="extend", metavar="FIELD", help="try a key on these"),
    flag("--row", type=int, metavar="N", help="the row to explain step by step"),
    VARS,
)
def keys(project: Project, args: Namespace) -> Result:
    """Examine a model's surrogate keys, or try one out on a table."""
    return project.keys(args.name, args.key, vars=args.vars, row=args.row)
