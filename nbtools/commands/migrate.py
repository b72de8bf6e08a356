"""`migrate FILE`, and the `%%migrate` cell."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from nbtools.commands import command
from nbtools.errors import Error
from nbtools.inputs.encoding import read_origin
from nbtools.load import cells
from nbtools.load.flags import flag, switch
from nbtools.project import Project
from nbtools.results.migration import Migration


@command(
    flag("file", type=Path, metavar="FILE", help="the script or procedure"),
    *cells.MAGICS["migrate"].flags,
    flag("--out", type=Path, metavar="DIR", help="write the models and their sources here"),
    switch("--overwrite", help="replace files in DIR that differ"),
)
def migrate(project: Project, args: Namespace) -> Migration:
    """Turn a DML script or stored procedure into models, and check them against it.

    Exits with 1 unless every statement is converted and the rows are equal on the inputs tried.
    """
    script = read_origin(args.file, str(args.file), encoding=None).text
    migration = _migrated(project, args, script, str(args.file))
    return _written(migration, args.out, args.file.stem, args.overwrite) if args.out else migration


def migrate_cell(project: Project, words: Sequence[str], script: str) -> Migration:
    return _migrated(project, cells.flags_of("migrate").parse_args(words), script, "Script")


def _migrated(project: Project, args: Namespace, script: str, label: str) -> Migration:
    options = {"soft_delete": args.soft_delete, "check": args.check, "vars": args.vars}
    migration = project.migrate(script, args.dialect, label=label, **options)
    if args.apply:
        migration.apply()
    return migration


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
