"""`migrate FILE`, and the `%%migrate` cell."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from nbtools.commands import command
from nbtools.errors import Error
from nbtools.inputs.encoding import read_origin
from nbtools.load import cells
from nbtools.load.flags import flag, switch
from nbtools.project import Project
from nbtools.results.migration import Migration


@command(
    flag("file", type=Path, metavar="FILE", help="the script or procedure"),
    *cells.MIGRATE_FLAGS,
    flag("--out", type=Path, metavar="DIR", help="write the models and their sources here"),
    switch("--overwrite", help="replace files in DIR that differ"),
)
def migrate(project: Project, args: Namespace) -> Migration:
    """Turn a DML script or stored procedure into models, and check them against it.

    Exits with 1 unless every statement is converted and the rows are equal on the inputs tried.
    """
    script = read_origin(args.file, str(args.file), encoding=None).text
    where = {"label": str(args.file), "home": str(args.file.resolve()), "out": args.out}
    migration = _migrated(project, args, script, **where)
    if args.out:
        migration = _written(migration, args.out, args.file.stem, args.overwrite)
        project.parse()  # the files may be the project's
    return _applied(migration, args)


def migrate_cell(
    project: Project, words: Sequence[str], script: str, cell: str | None
) -> Migration:
    args = cells.flags_of("migrate").parse_args(words)
    return _applied(_migrated(project, args, script, home=args.name or cell), args)


def _migrated(project: Project, args: Namespace, script: str, **where: Any) -> Migration:
    options = {"soft_delete": args.soft_delete, "check": args.check, "vars": args.vars}
    return project.migrate(script, args.dialect, **options, **where)


def _applied(migration: Migration, args: Namespace) -> Migration:
    return replace(migration, applied=migration.apply().text) if args.apply else migration


def _written(migration: Migration, folder: Path, stem: str, overwrite: bool) -> Migration:
    files = {folder / f"{name}.sql": sql for name, sql in migration.models.items()}
    if migration.sources:
        files[folder / f"_{stem}__sources.yml"] = migration.sources
    try:
        for path, text in files.items():
            if path.exists() and not overwrite and path.read_bytes() != text.encode():
                message = f"{path} exists and differs, so nothing was written."
                raise Error(message, hint="Pass --overwrite to replace it.")
        folder.mkdir(parents=True, exist_ok=True)
        for path, text in files.items():
            path.write_bytes(text.encode())
    except OSError as error:
        raise Error(f"The models cannot be written to {folder}: {error}") from None
    return replace(migration, written=tuple(map(str, files)))
