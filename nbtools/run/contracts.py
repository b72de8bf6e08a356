"""A model's contract: the columns that it promises, their constraints, and its indexes."""

from collections.abc import Mapping
from typing import Any

from nbtools.errors import Error, Origin
from nbtools.jinja.relation import Column
from nbtools.jinja.scope import digest
lazy from nbtools.run.job import Job

_CONSTRAINTS = {
    "not_null": "not null {expression}",
    "unique": "unique {columns} {expression}",
    "primary_key": "primary key {columns} {expression}",
    "check": "check ({expression})",
    "custom": "{expression}",
}


def checked_select(job: Job) -> str:
    """The model's select. Under a contract its columns are checked, and put in that order."""
    if not _is_enforced(job):
        return job.sql
    engine, promised = job.engine, _columns(job)
    if job.node.materialized == "incremental" and job.config["on_schema_change"] not in (
        "append_new_columns",
        "fail",
    ):
        raise Error("With a contract, on_schema_change must be append_new_columns or fail.")
    casts = (
        f"cast(null as {_type(column)}) as {engine.quote(column['name'])}" for column in promised
    )
    wanted = dict(engine.describe(f"select {', '.join(casts)}"))
    given = dict(engine.describe(job.sql))
    breaches = [
        f"  {name}: the contract has {wanted.get(name, 'no such column')},"
        f" the model gives {given.get(name, 'no such column')}"
        for name in {**wanted, **given}
        if wanted.get(name) != given.get(name)
    ]
    if breaches:
        raise Error("\n".join(["The model breaks its contract.", *breaches]))
    return f"select {', '.join(map(engine.quote, wanted))} from (\n{job.sql}\n) as model"


def definition(job: Job) -> str:
    """The table's columns and constraints, or nothing without a contract."""
    if not _is_enforced(job):
        return ""
    parts = [
        " ".join(
            [job.engine.quote(column["name"]), _type(column)]
            + [_constraint(job, one) for one in column.get("constraints") or ()]
        )
        for column in _columns(job)
    ]
    parts += [_constraint(job, one) for one in job.node.properties.get("constraints") or ()]
    return ", ".join(parts)


def create_indexes(job: Job) -> None:
    for index in job.config.get("indexes") or ():
        if not isinstance(index, Mapping) or not index.get("columns"):
            raise Error(f"Each of the indexes needs a list of columns, unlike {index!r}.")
        name = f"{job.relation.identifier}_{digest(index)}"
        unique = "unique" if index.get("unique") else ""
        job.engine.execute(
            f"create {unique} index {job.engine.quote(name)} on {job.relation}"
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


def _type(column: Mapping[str, Any]) -> str:
    return Column.translate_type(column["data_type"])


def _constraint(job: Job, constraint: Mapping[str, Any]) -> str:
    kind, expression = constraint.get("type"), constraint.get("expression", "")
    columns = f"({', '.join(constraint['columns'])})" if constraint.get("columns") else ""
    if kind == "foreign_key":
        if to := constraint.get("to"):
            parent = job.context.value(f"{{{{ {to} }}}}", Origin("A constraint", to))
            expression = f"{parent.include(database=False)} ({', '.join(constraint['to_columns'])})"
        return f"{columns and 'foreign key'} {columns} references {expression}"
    if kind not in _CONSTRAINTS:
        raise Error(f"'{kind}' is not a type of constraint.")
    return _CONSTRAINTS[kind].format(columns=columns, expression=expression)
