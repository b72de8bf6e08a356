"""Running a BigQuery script: its variables, its IFs, and each statement translated in its turn."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from sqlglot import exp

from nbtools.dialects import Columns, Rename, quote
from nbtools.dialects.mends.queries import VARIABLE_PREFIX
from nbtools.dialects.steps import If, Piece, read_steps
from nbtools.dialects.tokens import spelling
from nbtools.dialects.translation import tables_in, translate_statements
from nbtools.errors import Error

_WITHOUT_EFFECT = frozenset({"COMMIT", "GRANT", "REVOKE"})  # the action is one transaction anyway
_TEMP_TABLE = re.compile(
    r"(?i)create (or replace )?temp(orary)? table (if not exists )?(_session\.)?(?P<name>[\w-]+)"
)
_KEY_OR_INDEX = re.compile(
    r"(?i)(create (or replace )?|drop )(search|vector) index "
    r"|alter table [^(]* (add|drop) (primary key|foreign key|constraint)\b"
)


class _Return(Exception):
    """The script said RETURN."""


class Script:
    """One script's variables and temporary tables. `execute` runs a statement for its rows."""

    def __init__(
        self,
        execute: Callable[[str], Sequence[Sequence[Any]]],
        source: str = "bigquery",
        target: str = "duckdb",
        *,
        columns: Columns | None = None,
        rename: Rename | None = None,
    ) -> None:
        self._execute, self._source, self._target = execute, source, target
        self._columns, self._rename = columns, rename
        self._variables: dict[str, str] = {}  # their types, in the target's words
        self._temp_tables: set[str] = set()
        self._is_rehearsal = False

    def translate(self, query: str) -> str:
        """A query, which may use the variables declared so far."""
        return ";".join(self._translated(query))

    def run(self, text: str) -> None:
        try:
            self._run_block(read_steps(text))
        except _Return:
            return

    def rehearse(self, text: str) -> None:
        """Only learn the variables. One that needs a table which does not exist yet is NULL."""
        self._is_rehearsal = True
        try:
            for step in read_steps(text):
                if isinstance(step, Piece) and step.word() in ("DECLARE", "SET"):
                    self._run_block([step])
        finally:
            self._is_rehearsal = False

    def close(self) -> None:
        """Drop the temporary tables, as the end of a script does."""
        while self._temp_tables:
            self._drop_temp_table(self._temp_tables.pop())

    def _translated(self, text: str) -> tuple[str, ...]:
        rename = self._rename_unless_temporary
        return translate_statements(
            text, self._source, self._target, self._columns, rename, self._variables
        )

    def _rename_unless_temporary(self, name: tuple[str, ...]) -> tuple[str, ...]:
        is_temporary = name[-1].lower() in self._temp_tables and name[:-1] in ((), ("_SESSION",))
        return name[-1:] if is_temporary or not self._rename else self._rename(name)

    def _run_block(self, block: list[Piece | If]) -> None:
        for step in block:
            if isinstance(step, If):
                for condition, body in step.branches:
                    if condition is None or self._value(condition):
                        self._run_block(body)
                        break
                continue
            try:
                self._run_statement(step)
            except Error as error:
                if error.origin is None and error.line is None and not hasattr(error, "sql"):
                    error.line = step.line
                raise

    def _run_statement(self, statement: Piece) -> None:
        match statement.word():
            case "DECLARE":
                self._declare(statement[1:])
            case "SET":
                self._set(statement[1:])
            case "ASSERT":
                end = statement.find("AS")
                if not self._value(statement[1:end]):
                    said = self._value(statement[end + 1 :]) if statement.word(end) else ""
                    raise Error(f"An ASSERT failed: {said or statement[1:].text.strip()}")
            case "RAISE":
                message = statement[statement.find("=") + 1 :]
                raise Error(str(self._value(message)) if message.tokens else "The script raised.")
            case "RETURN":
                raise _Return
            case "EXECUTE":
                if statement.word(statement.find("USING", "INTO")):
                    raise Error("EXECUTE IMMEDIATE with USING or INTO cannot be run here.")
                padding = "\n" * (statement.line - 1)
                self.run(padding + str(self._value(statement[2:])))
            case _ if not _is_without_effect(statement):
                self._note_temp_table(statement)
                for sql in self._translated(statement.text):
                    self._execute(sql)

    def _note_temp_table(self, statement: Piece) -> None:
        """A table left by an earlier run that failed must not be in the way."""
        if head := _TEMP_TABLE.match(spelling(statement.tokens[:12]).replace("`", "")):
            name = head["name"].lower()
            if name not in self._temp_tables:
                self._drop_temp_table(name)
                self._temp_tables.add(name)

    def _drop_temp_table(self, name: str) -> None:
        self._execute(f"drop table if exists temp.main.{quote(name, self._target)}")

    def _select(self, value: str) -> str:
        return self.translate(f"select {value}")

    def _can_evaluate(self, value: str) -> bool:
        if not (self._is_rehearsal and self._columns):
            return True
        rename = self._rename_unless_temporary
        return all(
            self._columns(rename(name)) for name in tables_in(f"select ({value})", self._source)
        )

    def _value(self, expression: Piece) -> Any:
        return self._execute(self._select(f"({expression.text})"))[0][0]

    def _declare(self, declaration: Piece) -> None:
        if self._target != "duckdb":
            raise Error(f"DECLARE cannot be run on {self._target}.")
        last_name = 0
        while declaration.word(last_name + 1) == ",":
            last_name += 2
        default = declaration.find("DEFAULT")
        kind, value = declaration[last_name + 1 : default], declaration[default + 1 :]
        if not kind.tokens and not value.tokens:
            raise Error("DECLARE needs a name, and a type or a DEFAULT.")
        given = f"({value.text})" if value.tokens and self._can_evaluate(value.text) else "(null)"
        select = self._select(f"cast({given} as {kind.text.strip()})" if kind.tokens else given)
        for name in declaration[: last_name + 1].names():
            self._store(name, f"({select})")
            variable = exp.convert(VARIABLE_PREFIX + name).sql(self._target)
            found = self._execute(f"select typeof(getvariable({variable}))")[0][0]
            self._variables[name] = "BIGINT" if found in ("INTEGER", "HUGEINT") else found

    def _set(self, assignment: Piece) -> None:
        equals = assignment.find("=")
        if assignment.word().startswith("@"):
            if assignment[:equals].names()[-1].lstrip("@") not in ("query_label", "reservation"):
                raise Error(f"SET {assignment[:equals].text.strip()} cannot be run here.")
            return
        names, select = assignment[:equals].names(), assignment[equals + 1 :].text
        for name in names:
            if name not in self._variables:
                raise Error(f"SET names the variable {name}, which no DECLARE has defined.")
        if not self._can_evaluate(select):
            values = ["null"] * len(names)
        else:
            values = [f"({self._select(f'({select})')})"]
        if len(values) < len(names):
            self._store("", values[0])  # a struct, whose fields go to the names in order
            row = f"getvariable('{VARIABLE_PREFIX}')"
            values = [f"struct_extract_at({row}, {n + 1})" for n in range(len(names))]
        for name, value in zip(names, values, strict=True):
            kind = self._variables[name]
            is_struct = kind.startswith("STRUCT") and kind.endswith(")")
            given = f"struct_values({value})" if is_struct else value  # fields pair by position
            self._store(name, value if "NULL" in kind else f"cast({given} as {kind})")

    def _store(self, name: str, value: str) -> None:
        self._execute(f"set variable {quote(VARIABLE_PREFIX + name, self._target)} = {value}")


def _is_without_effect(statement: Piece) -> bool:
    """Grants, indexes, keys that BigQuery does not enforce, and options such as labels."""
    if _KEY_OR_INDEX.match(spelling(statement.tokens[:24])):
        return not statement.word(statement.find("COLUMN"))
    options = statement.find("OPTIONS")
    sets_options = 0 < options < len(statement.tokens) and statement.word(options - 1) == "SET"
    return statement.word() in _WITHOUT_EFFECT or (statement.word() == "ALTER" and sets_options)
