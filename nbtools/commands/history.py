"""A model's past runs."""

from argparse import Namespace

from nbtools.commands import command
from nbtools.load.flags import flag, switch
from nbtools.project import Project
from nbtools.results.base import Notice, Result

_MODEL = flag("model", metavar="MODEL", help="a table, incremental model or snapshot")


@command(_MODEL, switch("--clear", help="erase them, and the rows kept for undo"))
def history(project: Project, args: Namespace) -> Result:
    """List a model's runs, with what each changed."""
    runs = project.history(args.model, clear=args.clear)
    return Notice(f"Erased the history of {args.model}.") if args.clear else runs


@command(_MODEL)
def undo(project: Project, args: Namespace) -> Result:
    """Take back a model's last run; repeat it to go further."""
    return project.undo(args.model)
