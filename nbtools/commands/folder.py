"""The commands that go between a notebook and a project folder."""

import sys
from argparse import Namespace

from nbtools.commands import command
from nbtools.commands.reading import parse
from nbtools.errors import Error
from nbtools.load.flags import DATABASE, PROFILE, flag, given
from nbtools.project import Project
from nbtools.results.base import Finding, Notice


@command(
    flag("path", metavar="PATH", help="a dbt project, a Dataform workspace or an .ipynb"),
    DATABASE,
    *PROFILE,
)
def open_(project: Project, args: Namespace) -> Notice:
    """Work on a project's files. Edits on disk are picked up; a cell overrides a model's file."""
    project.load(args.path, args.database, **given(args, PROFILE))
    parsed = parse.action(project, Namespace(vars=None))
    assert isinstance(parsed, Notice) and project.folder
    target, engine = project.folder.target["name"], project.engine
    opened = f"Opened {project.workspace.scope.root}: target {target}, database {engine.database}."
    slips = dict.fromkeys(slip for node in project.workspace.graph for slip in node.slips)
    lines = [opened, parsed.text, *dict.fromkeys(project.folder.profile.notes)]
    return Notice("\n".join(lines), findings=tuple(Finding("slip", slip) for slip in slips))


@command(flag("name", metavar="MODEL", help="the model to edit"))
def edit(project: Project, args: Namespace) -> Notice:
    """Put a model's source in a new cell. Running it overrides the model, and changes no file."""
    workspace = project.workspace
    graph = project.parse()
    # From its definition, since a model that does not parse is the likeliest to need editing.
    models = (d for d in workspace.definitions.values() if d.kind in ("model", "python", "sqlx"))
    named = [definition for definition in models if definition.name == args.name]
    if named:
        model = min(named, key=lambda definition: definition.package is not None)
    elif (node := graph.named(args.name)).language == "sqlx" and node.path.endswith(".sqlx"):
        return _new_cell(f"%%sqlx {node.name}\n{node.origin.text}", node.name, has_file=True)
    elif node.kind == "model" and node.language != "sqlx":
        model = workspace.definition_of(node)
    else:
        raise Error(f"{node.name} has no model's source to edit: it comes from {node.path}.")
    dialect = f" --dialect {model.config['dialect']}" if model.config.get("dialect") else ""
    magic = "sqlx" if model.kind == "sqlx" else "model"
    source = f"%%{magic} {model.name}{dialect}\n{model.origin.text}"
    return _new_cell(source, model.name, has_file=bool(model.path))


def _new_cell(source: str, name: str, *, has_file: bool) -> Notice:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is None:
        return Notice(source.rstrip())
    shell.set_next_input(source.rstrip())
    done = f"The source of {name} is in the next cell."
    return Notice(f"{done} %nb drop {name} ends the override." if has_file else done)


@command(flag("folder", metavar="DIR", help="a new folder, or that of an earlier export"))
def export(project: Project, args: Namespace) -> Notice:
    """Write the notebook's models, macros, tests and seeds as a project that dbt builds."""
    return project.export(args.folder)
