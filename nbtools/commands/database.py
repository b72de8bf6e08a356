"""Choosing and releasing the database, and removing a model from it."""

from argparse import Namespace

from nbtools.commands import command
from nbtools.load.flags import flag
from nbtools.project import Project
from nbtools.results.base import Notice


@command(flag("to", metavar="FILE_OR_URL", help="a DuckDB file, :memory:, or sc://host:port"))
def connect(project: Project, args: Namespace) -> Notice:
    """Build in this database from now on. The models defined so far are kept."""
    variable = project.namespace.get(args.to)
    project.connect(variable if hasattr(variable, "cursor") else args.to)
    return Notice(f"Connected to {project.engine.database} ({project.engine.dialect}).")


@command()
def close(project: Project, args: Namespace) -> Notice:
    """Release the database, so that another process can use it. The next command reopens it."""
    project.release()
    return Notice("Closed the database.")


@command(flag("name", metavar="NAME", help="a model, seed, test, or the label of a cell"))
def drop(project: Project, args: Namespace) -> Notice:
    """Forget a definition and drop what was built for it; or end a cell's override of a file."""
    dropped = project.drop(args.name)
    graph = project.workspace.graph
    readers = [n.name for n in graph if any(ref.name == args.name for ref in graph.unresolved(n))]
    if dropped:
        done = f"Dropped {dropped}."
    elif any(node.name == args.name for node in graph):
        done = f"{args.name} is as its file defines it; no table was dropped."
    else:
        done = f"Forgot {args.name}; no table was dropped."
    return Notice(f"{done} These still refer to it: {', '.join(readers)}." if readers else done)
