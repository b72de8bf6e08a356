"""A model's contract: the columns that it promises, their constraints, and its indexes."""

from collections.abc import Iterable, Mapping
from typing import Any

from nbtools.engines import relation as engines
from nbtools.errors import Error, Origin
from nbtools.jinja.relation import Column
from nbtools.jinja.scope import digest
lazy from nbtools.run import foreign_keys
lazy from nbtools.run.job import Job

_CONSTRAINTS = {
    "not_null": "not null {expression}",
    "unique": "unique {columns} {expression}",
    "primary_key": "primary key {columns} {expression}",
    "check": "check ({expression})",
    "custom": "{expression}",
}


def checked_select(job: Job, select: str | None = None) -> str:
    """The model's select. Under a contract its columns are checked, and put in that order."""
    select = select or job.sql
    if not _is_enforced(job):
        return select
    engine, promised = job.engine, _columns(job)
    if job.node.materialized == "incremental" and job.config["on_schema_change"] not in (
        "append_new_columns",
        "fail",
    ):
        raise Error("With a contract, on_schema_change must be append_new_columns or fail.")
    casts = (f"cast(null as {_type(column)}) as {_name(job, column)}" for column in promised)
    columns = engine.describe(f"select {', '.join(casts)}")
    wanted, given = _leaves(columns), _leaves(engine.describe(select))
    breaches = [
        f"  {name}: the contract has {wanted.get(name, 'no such column')},"
        f" the model gives {given.get(name, 'no such column')}"
        for name in {**wanted, **given}
        if wanted.get(name) != given.get(name)
    ]
    if breaches:
        raise Error("\n".join(["The model breaks its contract.", *breaches]))
    names = ", ".join(engine.quote(column.name) for column in columns)
    return f"select {names} from (\n{select}\n) as model"


def definition(job: Job) -> str:
    """The table's columns and constraints, or nothing without a contract."""
    if not _is_enforced(job):
        return ""
    parts = [
        " ".join(
            [_name(job, column), _type(column)]
            + [_constraint(job, one) for one in column.get("constraints") or ()]
        )
        for column in _columns(job)
    ]
    shared = job.node.properties.get("constraints") or ()
    # As in dbt, not_null holds only where a column declares it.
    parts += [_constraint(job, one) for one in shared if one.get("type") != "not_null"]
    return ", ".join(filter(None, parts))


def create_table(job: Job, select: str) -> int:
    """Build the model's own table, with its constraints and indexes."""
    if job.existing and _is_enforced(job) and not job.session.is_scratch:
        foreign_keys.release(job)
    count = job.engine.create_table(job.relation, select, definition(job))
    create_indexes(job)
    return count


def create_indexes(job: Job, table: engines.Relation | None = None) -> None:
    table = table or job.relation
    for index in job.config.get("indexes") or ():
        if not isinstance(index, Mapping) or not index.get("columns"):
            raise Error(f"Each of the indexes needs a list of columns, unlike {index!r}.")
        name = f"{table.identifier}_{digest(index)}"
        unique = "unique" if index.get("unique") else ""
        job.engine.execute(
            f"create {unique} index if not exists {job.engine.quote(name)} on {table}"
            f" ({', '.join(index['columns'])})"
        )


def _is_enforced(job: Job) -> bool:
    return bool(job.config.get("contract", {}).get("enforced"))


def _columns(job: Job) -> list[Mapping[str, Any]]:
    columns: list[Mapping[str, Any]] = job.node.properties.get("columns") or []
    untyped = [column["name"] for column in columns if not column.get("data_type")]
    if untyped or not columns:
        lacking = f"a data_type for {', '.join(untyped)}" if untyped else "its columns, in YAML"
        raise Error(f"The contract needs {lacking}.")
    return columns


def _name(job: Job, column: Mapping[str, Any]) -> str:
    name: str = column["name"]
    return name if name.startswith(job.engine.quote_mark) else job.engine.quote(name)


def _leaves(columns: Iterable[engines.Column]) -> dict[str, str]:
    """A struct is compared field by field, so their order is free."""
    return {leaf.column: leaf.dtype for one in columns for leaf in Column(*one).flatten()}


def _type(column: Mapping[str, Any]) -> str:
    return Column.translate_type(column["data_type"])


def _constraint(job: Job, constraint: Mapping[str, Any]) -> str:
    kind = constraint.get("type")
    expression = job.context.name_render(constraint.get("expression") or "")
    columns = f"({', '.join(constraint['columns'])})" if constraint.get("columns") else ""
    if kind == "foreign_key":
        if to := constraint.get("to"):
            parent = job.context.value(f"{{{{ {to} }}}}", Origin("A constraint", to))
            expression = f"{parent.include(database=False)} ({', '.join(constraint['to_columns'])})"
        return f"{columns and 'foreign key'} {columns} references {expression}"
    if kind not in _CONSTRAINTS:
        raise Error(f"'{kind}' is not a type of constraint.")
    if kind == "check" and not expression:
        return ""
    return _CONSTRAINTS[kind].format(columns=columns, expression=expression)
