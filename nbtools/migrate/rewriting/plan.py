"""The whole rewrite: a script in; models, their sources and the means to check them out."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import yaml
from sqlglot import exp

from nbtools.engines import connect
from nbtools.errors import Error
from nbtools.migrate.reading.clues import Clues
from nbtools.migrate.reading.script import split
from nbtools.migrate.reading.statements import Statement
from nbtools.migrate.rewriting import dml, incremental, sql
from nbtools.migrate.rewriting.context import Context
from nbtools.migrate.rewriting.converter import convert
from nbtools.migrate.rewriting.flow import Flow, Step, Table
from nbtools.migrate.rewriting.layout import Layout
from nbtools.migrate.rewriting.original import Action
from nbtools.migrate.rewriting.variables import Parameter
from nbtools.migrate.tables import Catalog, Input
from nbtools.results.migration import Conversion, Status


@dataclass(frozen=True)
class Plan:
    models: dict[str, str]
    outputs: dict[Table, str]
    inputs: list[Input]
    sources: str  # YAML for the inputs that the project does not know yet
    parameters: list[Parameter]
    actions: list[Action]
    macros: list[str]
    clues: Clues
    conversions: list[Conversion]
    notes: list[str]


def rewrite(
    script: str, dialect: str, catalog: Catalog, *, soft_delete: bool, vars: Mapping[str, Any]
) -> Plan:
    statements = split(script, dialect)
    if not statements:
        raise Error("The script holds no statement.")
    with contextlib.closing(connect(":memory:")) as scratch:
        context = convert(statements, dialect, catalog, scratch, soft_delete=soft_delete, vars=vars)
        finals = _final_states(context)
    flow, notes = context.flow, []
    for table in finals:
        loads = incremental.loads_over_time(flow, table)
        if loads and (reason := incremental.make_incremental(flow, table, finals)):
            notes.append(f"{table.key} is a table model, not an incremental one: {reason}.")
        if table.is_inferred:
            notes.append(
                f"{table.key} is not in the database, so it starts empty with the columns of its"
                " first INSERT. Add its CREATE TABLE to set their order, types and defaults."
            )
        if table.numbered:
            names = ", ".join(sorted(table.numbered))
            notes.append(f"{table.key} makes up {names} for new rows, so that is not compared.")
    inputs = context.tables.inputs
    layout = Layout(flow, finals, catalog.taken_names(inputs))
    models = layout.write(statements)
    used = {name for name in context.variables.parameters if _mention(models, name)}
    return Plan(
        models,
        {table: model.name for table, model in layout.outputs.items()},
        inputs,
        sources_yaml([each for each in inputs if each.is_new_source], catalog.engine.database),
        list(context.variables.parameters.values()),
        [*(Action(1, each) for each in context.variables.undeclared), *context.actions],
        context.macros,
        context.clues,
        [_conversion(each, layout.became[index], used) for index, each in enumerate(statements)],
        notes,
    )


def _final_states(context: Context) -> dict[Table, Step]:
    """The tables that the script leaves changed; a temporary one only if nothing reads it."""
    flow, tables = context.flow, context.tables
    finals = {}
    for table in [table for table in tables.existing.values() if table.is_created or table.writes]:
        flow.statement = table.parts[-1].statement if table.parts else None
        with contextlib.suppress(Error):  # a view that has lost its table holds nothing
            finals[table] = tables.state(table)
    read = {parent for step in flow.steps for parent in flow.made_from(step)}
    finals = {
        t: step for t, step in finals.items() if not (t.is_temp and (step in read or t.guard))
    }
    return {t: _with_deleted_rows(flow, t) if t.flagged else step for t, step in finals.items()}


def _with_deleted_rows(flow: Flow, table: Table) -> Step:
    *earlier, last = table.flagged
    state, flag = flow.state(table), sql.column(dml.SOFT_DELETE_FLAG)
    if flow.parents(state) != [last] or table.writes[-1].kind != "delete":
        live = [exp.Star(), sql.named(exp.false(), dml.SOFT_DELETE_FLAG)]
        query = sql.select(live, sql.table(state.slot))
        earlier, last = table.flagged, flow.select(f"{table.stem}_live", query, table, last.columns)
    deleted = (f"select * from {step.slot} where {flag.name}" for step in earlier)
    text = "\nunion all by name\n".join([f"select * from {last.slot}", *deleted])
    return flow.new(f"{table.stem}_all", last.columns, table, text=text, statement=None)


def sources_yaml(inputs: list[Input], own_database: str) -> str:
    sources: dict[str, dict[str, Any]] = {}
    for each in inputs:
        name, table = each.reference.name.split(".", 1)
        source: dict[str, Any] = {"name": name, "schema": each.relation.schema, "tables": []}
        if each.relation.database != own_database:
            source = {"database": each.relation.database, **source}
        sources.setdefault(name, source)["tables"].append({"name": table})
    document = {"version": 2, "sources": list(sources.values())}
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True) if sources else ""


def _mention(models: Mapping[str, str], var: str) -> bool:
    return any(f"var({var!r}" in text for text in models.values())


def _conversion(statement: Statement, blocks: list[tuple[str, str]], vars: set[str]) -> Conversion:
    line, text = statement.line, statement.text
    if statement.refused:
        return Conversion(line, text, "not converted", note=statement.refused)
    names = {each.name for each in statement.assignments} & vars
    note = statement.ignored or statement.note
    if names:
        note = f"It became {', '.join(f'var({name!r})' for name in sorted(names))}."
    elif statement.assignments and not blocks and not note:
        note = "Its value is written wherever a model uses it."
    elif not blocks and not note:
        note = "Nothing that the script leaves behind depends on it."
    models = tuple(dict.fromkeys(model for model, _ in blocks))
    status: Status = "no effect" if statement.ignored else "converted"
    return Conversion(line, text, status, "\n\n".join(code for _, code in blocks), models, note)
