"""Parameters and variables: a `var()` where the script gives a constant, a one-row step otherwise.

In a tree, any way of naming a variable is first turned into DuckDB's `getvariable('name')`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from nbtools.dialects.names import separate_fields
from nbtools.engines.relation import quote
from nbtools.errors import Error
from nbtools.migrate.naming import plain_name
from nbtools.migrate.reading import trees
from nbtools.migrate.reading.declarations import variable_name
from nbtools.migrate.rewriting import sql
from nbtools.migrate.rewriting.flow import Flow, Step
from nbtools.migrate.rewriting.names import Tables
from nbtools.migrate.tables import Column

_MARK = "variable: "
_UNSCOPED = "nbtools unscoped"  # in a node's meta
_ROW_COUNTS = ("sqlrowcount", "sqlfound", "sqlnotfound", "found")
_WHOLE_NUMBERS = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT")


@dataclass(frozen=True)
class Parameter:
    """A `var()` of the models."""

    name: str
    type: str
    default: str | None
    is_required: bool


@dataclass(frozen=True)
class _Variable:
    type: str
    value: exp.Expr  # what the models write for it
    is_set: bool = True


def reference(name: str) -> exp.Expr:
    """The variable of that name, whatever the name means in the statement at hand."""
    call = exp.Anonymous(this="getvariable", expressions=[exp.Literal.string(name)])
    call.meta[_UNSCOPED] = True
    return call


def _is_reference(node: exp.Expr) -> bool:
    is_call = isinstance(node, exp.Anonymous) and node.name.lower() == "getvariable"
    return is_call and len(node.expressions) == 1


def given_as(name: str) -> str:
    """The scratch database's variable that holds the value given for a `var()`."""
    return f"given {name}"


class Variables:
    def __init__(
        self, flow: Flow, tables: Tables, declared: set[str], given: Mapping[str, Any]
    ) -> None:
        self.flow, self.tables, self.declared = flow, tables, declared
        self.given = {name.lower(): value for name, value in given.items()}
        self.parameters: dict[str, Parameter] = {}
        self.declared_as: dict[str, exp.DataType] = {}  # in the script's dialect
        self.scope: Mapping[str, str] = {}  # that of the statement at hand
        self.undeclared: list[str] = []  # SQL that sets those which the script never declares
        self._current: dict[str, _Variable] = {}
        self._unknown: dict[str, int] = {}  # the line that set each to what no model can follow

    def type_of(self, name: str) -> str:
        return self._current[name].type if name in self._current else ""

    def forget(self, name: str, line: int) -> None:
        self._unknown[name] = line

    def translate(self, tree: exp.Expr) -> tuple[exp.Expr, bool]:
        """A resolved tree in DuckDB's dialect, and whether it has any variables."""
        separate_fields(tree, {n for n in self._current if self.type_of(n).startswith("STRUCT")})
        # An INSERT's values cannot see the columns that they fill.
        is_insert = isinstance(tree, exp.Insert) and not tree.args.get("conflict")
        filled = trees.target_of(tree) if is_insert else None
        read = (node for node in trees.named_tables(tree) if node is not filled)
        shapes = [self.tables.existing[node.name].shape for node in read]
        columns = {column.name.lower(): column.type for shape in shapes for column in shape.columns}
        found = [
            (node, name)
            for node in tree.find_all(exp.Column, exp.Parameter, exp.Placeholder, exp.Anonymous)
            if (name := self._name(node, columns))
        ]
        for node, name in found:
            if line := self._unknown.get(name):
                raise Error(f"It reads {name}, whose value from line {line} no model can know.")
            if name in self.declared and name not in self._current:
                raise Error(f"It reads {name}, whose value could not be converted.")
            if name not in self._current:
                self._declare_by_use(name, node, columns)
            node.replace(sql.column(_MARK + name))
        # Marked columns carry their types through the translation, which may respell them.
        tree = self.tables.translate(tree, {_MARK + name: self.type_of(name) for _, name in found})
        for node in list(tree.find_all(exp.Column, exp.Anonymous, exp.Alias)) if found else ():
            marked = node.expressions[0].name if _is_reference(node) else node.output_name
            if name := marked.partition(_MARK)[2]:
                if isinstance(node, exp.Alias):
                    node.set("alias", sql.identifier(name))
                else:
                    node.replace(sql.cast(reference(name), self.type_of(name)))
        return tree, bool(found)

    def value(self, name: str) -> exp.Expr:
        if name in self._unknown or name not in self._current:
            raise Error("It depends on a variable or a condition that could not be converted.")
        return self._current[name].value.copy()

    def named(self, written: str) -> str:
        """The variable that a name in the statement at hand stands for."""
        return self.scope.get(written.lower(), written.lower())

    def _name(self, node: exp.Expr, columns: Mapping[str, str]) -> str:
        """The variable that a node reads, if it reads one."""
        dialect = self.tables.dialect
        if isinstance(node, exp.Anonymous):
            name = node.expressions[0].name if _is_reference(node) else ""
            return name if node.meta.get(_UNSCOPED) else self.named(name)
        if isinstance(node, exp.Column):
            name = node.name.lower()
            if name[:1] == "$" and not node.this.args.get("quoted"):
                return self.named(variable_name(name))
            is_shadowed = node.table or name in columns or _is_alias(node, dialect)
            is_declared = self.named(name) in self.declared and not name.isdigit()
            if name in _ROW_COUNTS and not is_shadowed and not is_declared:
                raise Error(f"{node.name} has no counterpart in a model.")
            has_bare_names = dialect not in ("duckdb", "tsql")
            return self.named(name) if has_bare_names and is_declared and not is_shadowed else ""
        if isinstance(node.this, exp.Parameter) or not node.name or node.name == "?":
            raise Error(f"{node.sql(dialect)} has no counterpart in a model.")
        if not node.name.isdigit():
            return self.named(node.name)
        is_column = dialect == "snowflake" and isinstance(node, exp.Parameter)  # as in `select $1`
        return "" if is_column else self.scope.get(node.name, f"argument_{node.name}")

    def _declare_by_use(self, name: str, node: exp.Expr, columns: Mapping[str, str]) -> None:
        """A parameter that the script never declares takes the type of the column beside it."""
        parent = node.parent
        beside = parent.find(exp.Column) if isinstance(parent, exp.Predicate | exp.Binary) else None
        type_ = "INTEGER" if isinstance(parent, exp.Limit | exp.Interval) else "VARCHAR"
        type_ = columns.get(beside.name.lower(), type_) if beside else type_
        self._current[name] = _Variable(type_, self._var(name, type_, None, is_required=True))
        self.undeclared.append(set_variable(name, type_, sql.write(reference(given_as(name)))))

    def bind(self, tree: exp.Expr) -> exp.Expr:
        for node in list(tree.find_all(exp.Anonymous)):
            if _is_reference(node) and node.parent:  # the parent is the cast that gives its type
                node.parent.replace(self.value(node.expressions[0].name))
        return tree

    def assign(
        self,
        name: str,
        type_: str,
        query: exp.Expr | None,
        *,
        is_parameter: bool,
        is_constant: bool,
    ) -> str:
        """Set a variable to what a select gives. Returns the SQL that does so natively."""
        before = self._current.get(name)
        is_first = before is None or not before.is_set
        value = query.expressions[0].unalias() if query else exp.null()
        native = f"({sql.write(query)})" if query else "null"
        bound = self.tables.bind(self.bind(query.copy()), None) if query else sql.select([value])
        found = self.flow.describe(bound)[0].type
        type_ = type_ or (found if found != '"NULL"' else "VARCHAR")
        is_set = query is not None or is_parameter
        if is_constant and is_set and (is_parameter or (is_first and name not in self.parameters)):
            default = self.flow.scratch.value(f"select cast({native} as {type_})::varchar")
            written = self._var(name, type_, default, is_required=query is None)
            native = sql.write(reference(given_as(name)))
        elif is_constant:
            written = sql.cast(value.copy(), type_)
        else:
            computed = sql.bare(bound.expressions[0].unalias())
            has_fraction = found.startswith(("DECIMAL", "DOUBLE", "FLOAT"))
            if self.tables.dialect == "tsql" and has_fraction and type_ in _WHOLE_NUMBERS:
                computed = exp.Anonymous(this="trunc", expressions=[computed])  # DuckDB would round
                native = f"trunc({native})"
            computed = sql.converted(computed, found, type_)
            if is_parameter:
                computed = exp.func("coalesce", self._var(name, type_, None), computed)
                given = sql.write(reference(given_as(name)))
                native = f"coalesce(cast({given} as {type_}), {native})"
            written = self._computed(name, type_, computed)
        self._current[name] = _Variable(type_, written, is_set)
        self._unknown.pop(name, None)
        return set_variable(name, type_, native)

    def _computed(self, name: str, type_: str, value: exp.Expr) -> exp.Expr:
        query = sql.select([sql.named(value, name)])
        step = self.flow.select(plain_name(name), query, None, [Column(name, type_)])
        return exp.Subquery(this=sql.select([sql.column(name)], sql.table(step.slot)))

    def _var(
        self, name: str, type_: str, default: str | None, *, is_required: bool = False
    ) -> exp.Expr:
        if name in self.given:
            default = None if self.given[name] is None else str(self.given[name])
            is_required = False
        self.parameters[name] = Parameter(name, type_, default, is_required)
        is_number = type_ in _WHOLE_NUMBERS
        is_bare = default is None or (is_number and default.lstrip("-").isdigit())
        shown = (default or "none") if is_bare else repr(default)
        call = f"var({name!r})" if is_required else f"var({name!r}, {shown})"
        text = f"{{{{ {call} }}}}" if is_number else f"'{{{{ {call} }}}}'"
        if type_ == "VARCHAR":
            text = f"""'{{{{ {call} | replace("'", "''") }}}}'"""
        if default is None and not is_required:
            text = f"{{% if {call} is none %}}null{{% else %}}{text}{{% endif %}}"
        if type_ != "VARCHAR" or default is None:
            text = f"cast({text} as {type_ if '(' in type_ else type_.lower()})"
        step: Step = self.flow.new(name, (), None, jinja=text, stand_in=f"(null::{type_})")
        return exp.Var(this=step.slot)


def set_variable(name: str, type_: str, value: str) -> str:
    return f"set variable {quote(name)} = cast({value} as {type_})"


def _is_alias(column: exp.Column, dialect: str) -> bool:
    """Whether a bare name is one that the statement itself gives a column."""
    name, own = column.name.lower(), column.find_ancestor(exp.Select)
    clause = column.find_ancestor(exp.Group, exp.Having, exp.Qualify, exp.Order, exp.Select)
    sees_own = clause is not None and clause is not own and clause.parent is own
    sees_own &= not (dialect == "postgres" and isinstance(clause, exp.Having))
    return any(
        name in (each.name.lower() for each in alias.columns)
        if isinstance(alias, exp.TableAlias)
        else alias.alias.lower() == name
        and (sees_own or alias.find_ancestor(exp.Select) is not own)
        for alias in column.root().find_all(exp.Alias, exp.TableAlias)
    )
