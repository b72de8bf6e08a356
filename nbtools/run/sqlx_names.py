"""Dataform's names in the local database, where all projects share one set of schemas."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from nbtools.engines import sqltext
from nbtools.engines.relation import Relation
from nbtools.errors import Error
from nbtools.graph.nodes import Node
from nbtools.graph.tables import clash
from nbtools.results.base import Finding
from nbtools.sqlx.actions import Action, Reference, Target
from nbtools.sqlx.linker import check_readable, declare_it, use_its_name
from nbtools.sqlx.unit import Body, as_ref
lazy from nbtools.dialects import Name
lazy from nbtools.jinja.running import RunContext
lazy from nbtools.jinja.runtime import Runtime

_BEFORE_A_SCHEMA = re.compile(r"\bschema\s+(if\s+(not\s+)?exists\s+)?$", re.IGNORECASE)


class Names:
    """A node's action with its references checked, and the relation behind each name in it."""

    def __init__(self, context: RunContext, node: Node) -> None:
        self._context, self._runtime, self._node = context, context.runtime, node
        body: Body = node.body
        self._project = body.unit.settings.text("defaultDatabase") or context.engine.database
        self._relations = {_parts(body.action.target): self._runtime.relation(node)}
        answers = {}
        for reference in body.action.references:
            try:
                if target := self._look_up(reference):
                    answers[reference.to] = target.sql
            except Error as error:
                raise error.at(node.origin, reference.line) from None
        self.action: Action = body.answered(self._runtime.scope.invocation.id, answers)

    def rename(self, name: Name) -> Name:
        """A table's local name. It follows the node, which drift and replay build elsewhere."""
        if name in self._relations:
            return self._relations[name].parts
        if len(name) > 1:
            return _relation(self._runtime, name).parts
        engine = self._runtime.engine
        if self._runtime.is_frame(name[0]) and not engine.find(engine.relation(name[0])):
            return self._frame(name[0]).parts
        return self.rename((engine.default_schema, *name)) if self._is_node(name[0]) else name

    def columns(self, name: Name) -> dict[str, str] | None:
        engine = self._runtime.engine
        database, schema = [None, None, *name[:-1]][-2:]
        whole = Relation(database, schema, name[-1], quote_mark=engine.quote_mark)
        return dict(engine.columns(whole)) or None

    def _is_node(self, name: str) -> bool:
        return bool(self._runtime.graph.tables.at(self._runtime.engine.default_schema, name))

    def _look_up(self, reference: Reference) -> Target | None:
        graph, ref = self._runtime.graph, as_ref(reference.to)
        found = graph.find(ref, self._node)
        if found is None:
            if graph.tables.find(ref):
                raise graph.tables.missing(ref)
            if reference.via == "resolve":
                self._not_portable(reference, "an undeclared table", declare_it(reference.to))
                return None
            if not (ref.may_be_frame and self._runtime.is_frame(ref.name)):
                raise graph.tables.missing(ref)
            self._relations[tuple(reference.answer.strip("`").split("."))] = self._frame(ref.name)
            return None
        if found.is_ephemeral and reference.via != "dependencies":
            hint = "Make it a view or a table."
            raise Error(f"{reference} is an ephemeral model, which SQLX cannot read.", hint=hint)
        if isinstance(found.body, Body):
            action = found.body.action
            check_readable(reference, action)
            if reference.to.name == PurePosixPath(action.path).stem != action.written.name:
                what = "a cell whose config renames its table"
                self._not_portable(reference, what, use_its_name(reference, action))
            target = action.target
        else:
            target = Target(found.database or self._project, found.schema or "", found.alias)
        self._relations[_parts(target)] = self._runtime.relation(found)
        return target

    def _frame(self, name: str) -> Relation:
        if name not in self._context.frames:
            self._context.frames[name] = self._runtime.expose(name)
        return self._context.frames[name]

    def _not_portable(self, reference: Reference, what: str, cure: str) -> None:
        message = f"{reference} on line {reference.line} names {what}. It works here, but"
        finding = Finding("not-portable", f"{message} Dataform would not compile it.", cure)
        if finding not in self._context.findings:
            self._context.findings.append(finding)


def localize(runtime: Runtime, sql: str) -> str:
    """Let plain SQL say `my-project.dataset.table`, or "my-project".dataset.table."""
    engine, pieces, position = runtime.engine, [], 0
    projects = runtime.graph.tables.projects.keys() - {"", engine.database}
    ticks_are_foreign = engine.quote_mark != "`"
    if not ("`" in sql or any(project in sql for project in projects)):
        return sql
    for start, end, name in _dotted_names(sql):
        if name[0] in projects and _BEFORE_A_SCHEMA.search(sql, max(start - 60, 0), start):
            local = f"{engine.quote(engine.database)}.{engine.quote(name[1])}"
        elif (len(name) == 3 and name[0] in projects) or (sql[start] == "`" and ticks_are_foreign):
            local = str(_relation(runtime, name))
        else:
            continue
        pieces += [sql[position:start], local]
        position = end
    return "".join(pieces) + sql[position:]


def spells_out(runtime: Runtime, node: Node, table: Relation) -> bool:
    """Whether a SQLX node reads the table by resolve() or by its name, and not by ref()."""
    action: Action = node.body.action
    by_ref = {each.answer for each in action.references if each.via == "ref"}
    texts = [sql.text for each in (action.full, action.incremental) if each for sql in each.parts]
    return any(
        runtime.engine.relation(name[-1], name[-2]).key == table.key
        for text in texts
        for start, end, name in _dotted_names(text)
        if text[start:end] not in by_ref
    )


def _dotted_names(sql: str) -> Iterator[tuple[int, int, Name]]:
    run: list[sqltext.Token] = []  # names with the dots and hyphens between them
    for token in (*sqltext.tokens(sql), sqltext.Token("mark", "", len(sql))):
        joins = token.text in (".", "-") or (
            token.kind == "name" and run and run[-1].kind == "mark"
        )
        if run and joins and token.start == run[-1].end:
            run.append(token)
            continue
        name = tuple("".join(each.text.strip('`"') for each in run).split("."))
        if len(name) in (2, 3) and all(name):
            yield run[0].start, run[-1].end, name
        run = [token] if token.kind == "name" else []


def _relation(runtime: Runtime, name: Name) -> Relation:
    project, schema, table = ("", *name)[-3:]
    nodes = runtime.graph.tables.at(schema, table)
    for node in nodes:
        written_for = node.body.action.target.database if node.project else ""
        if written_for and project not in ("", written_for, runtime.engine.database):
            raise clash(project, written_for, f"{schema}.{table}")
    placed = (runtime.places[node.id] for node in nodes if node.id in runtime.places)
    return next(placed, None) or runtime.engine.relation(table, schema)


def _parts(target: Target) -> Name:
    return tuple(filter(None, target))
