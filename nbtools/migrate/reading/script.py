"""Split a script into statements, looking inside procedures, blocks and IFs.

Every token lands in some statement, except the words that only open and close a block.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Collection, Sequence
from textwrap import dedent
from typing import Any

from nbtools.errors import Error
from nbtools.migrate.reading import statements as forms
from nbtools.migrate.reading import tsql
from nbtools.migrate.reading.calls import Procedures
from nbtools.migrate.reading.statements import Assignment, Statement
from nbtools.migrate.reading.tokens import (
    Token,
    closing,
    comment_lines,
    find,
    spelling,
    tokenize,
)

DEEPEST_BLOCK = 50

_ROUTINE = re.compile(
    r"(CREATE|ALTER)( OR REPLACE| OR ALTER)?( SECURE| TEMP\w*)? (PROC|PROCEDURE|FUNCTION)\b"
)
_TRANSACTION = {"TRAN", "TRANSACTION", "WORK", "DISTRIBUTED", "ISOLATION", ";", ""}
_ASKS_CATALOG = re.compile(r"object_id|\bsys\W|sysobjects|information_schema", re.IGNORECASE)
_TABLE_DDL = re.compile(r"(drop|create)\s+(table|view)\s+(?!if\b)", re.IGNORECASE)
_RUN_AS = ("CALLER", "OWNER", "SELF")
_WRITES = {"INSERT", "UPDATE", "DELETE", "MERGE", "CREATE", "DROP", "TRUNCATE", "CALL"}
_RETURNS = "A model returns nothing but its rows."
_LOOP = "A loop has no counterpart in a select. Write it as one statement over all the rows."
_HANDLER = "An exception handler has no counterpart: a model that fails changes nothing."


def split(script: str, dialect: str) -> list[Statement]:
    """The script's statements in order."""
    statements = _Reader(script, dialect, first_line=1, depth=0).read()
    for statement in statements[:-1]:
        if statement.ignored == _RETURNS and statement.guard:
            statement.ignored, statement.refused = "", "A model cannot return early."
    return statements


class _Reader:
    def __init__(self, text: str, dialect: str, first_line: int, depth: int) -> None:
        everything = list(tokenize(text, dialect))
        self.tokens = [token for token in everything if token.kind != "comment"]
        self.comments = [token for token in reversed(everything) if token.kind == "comment"]
        self.newlines = [found.start() for found in re.finditer("\n", text)]
        self.text, self.dialect, self.first_line, self.depth = text, dialect, first_line, depth
        self.is_tsql = dialect == "tsql"
        self.at = 0
        self.guard = ""
        self.returned = False
        self.found: list[Statement] = []
        self.procedures = Procedures(self.found)
        self.declared_at: dict[str, int] = {}  # how deep in blocks each variable was declared

    def read(self) -> list[Statement]:
        self.statements_until(())
        if self.found:
            self.found[-1].comments += self.comments_before(len(self.text))
        return self.procedures.in_running_order()

    def word(self, ahead: int = 0) -> str:
        at = self.at + ahead
        return (self.tokens[at].word or "?") if at < len(self.tokens) else ""

    def line(self, offset: int) -> int:
        return self.first_line + bisect_left(self.newlines, offset)

    def comments_before(self, offset: int) -> list[str]:
        lines = []
        while self.comments and self.comments[-1].start < offset:
            lines += comment_lines(self.comments.pop())
        return lines

    def emit(self, start: int, **fields: Any) -> Statement:
        """Make a statement of the tokens from `start` up to here."""
        self.at = min(self.at, len(self.tokens))
        first, last = self.tokens[start], self.tokens[max(start, self.at - 1)]
        margin = first.start - self.text.rfind("\n", max(0, first.start - 80), first.start) - 1
        text = dedent(" " * min(margin, 80) + self.text[first.start : last.end]).lstrip()
        comments = self.comments_before(last.end)
        following = self.at + (self.word() == ";")
        if following >= len(self.tokens) or self.starts_line(following):
            line_end = self.text.find("\n", last.end)
            comments += self.comments_before(len(self.text) if line_end < 0 else line_end)
        if self.returned:
            fields = {"refused": "It comes after RETURN, so it never runs."}
        statement = Statement(self.line(first.start), text, comments, guard=self.guard, **fields)
        self.found.append(statement)
        return statement

    def starts_line(self, at: int) -> bool:
        return self.line(self.tokens[at].start) > self.line(self.tokens[at - 1].end)

    def refuse_since(self, start: int, count: int, why: str) -> None:
        """Fold what was read since token `start` into one statement that is not converted."""
        del self.found[count:]
        self.returned = False
        self.emit(start, refused=why)

    def skip_past(self, *words: str) -> None:
        self.at = find(self.tokens, (*words, ";"), self.at) + 1

    def statements_until(self, words: Collection[str]) -> None:
        while self.word() and self.word() not in words:
            self.statement()

    def statement(self) -> None:
        self.depth += 1
        if self.depth > DEEPEST_BLOCK:
            line = self.line(self.tokens[self.at].start)
            raise Error(f"Blocks are nested more than {DEEPEST_BLOCK} deep.", line=line)
        word, following = self.word(), self.word(1)
        if word == ";" or (word == "GO" and self.is_tsql):
            self.at += 1
            if word == "GO":
                self.returned = False
                self.procedures.end()
        elif word == "\\":
            self.psql_command()
        elif word == "<<" or (following == ":" and self.dialect in ("tsql", "bigquery")):
            self.at += 3 if word == "<<" else 2  # a label
        elif _ROUTINE.match(forms.opening_words(self.tokens[self.at : self.at + 6])):
            self.routine()
        elif word == "DO" or (word, following) == ("EXECUTE", "IMMEDIATE"):
            self.anonymous_block()
        elif word == "BEGIN" and following not in _TRANSACTION:
            self.block()
        elif word == "IF":
            self.branches()
        elif word in ("WHILE", "FOR", "FOREACH", "LOOP", "REPEAT", "CASE"):
            self.loop()
        elif word == "DECLARE" and self.dialect in ("postgres", "snowflake"):
            self.at += 1
            while self.word() not in ("BEGIN", "DECLARE", ""):
                self.simple(declares=True)
                self.at += self.word() == ";"
        else:
            self.simple()
        self.depth -= 1

    def psql_command(self) -> None:
        start, is_idle = self.at, self.word(1) in ("SET", "ECHO", "TIMING", "PSET")
        self.at += 1
        while self.word() and not self.starts_line(self.at):
            self.at += 1
        self.emit(start, **{"ignored" if is_idle else "refused": "It is a command of psql's."})

    def simple_end(self) -> int:
        if self.is_tsql:
            return tsql.statement_end(self.tokens, self.at)
        return forms.statement_end(self.tokens, self.at, self.text)

    def simple(self, *, declares: bool = False) -> None:
        start, self.at = self.at, self.simple_end()
        tokens = self.tokens[start : self.at]
        words, verb = forms.opening_words(tokens), tokens[0].word
        rest = tokens[1 + (words.startswith("SET VARIABLE ")) :]
        if self.hides_a_write(start, words):
            self.emit(start, refused="It runs into the next statement. Is a semicolon missing?")
        elif verb == "RETURN":
            self.emit(start, ignored=_RETURNS)
            self.returned = not self.guard
        elif self.is_call(verb, rest):
            self.emit(start, ignored="Its arguments are the defaults of the vars.")
        elif counted := forms.row_count_holder(tokens):
            self.emit(start, forgets=counted, ignored="It keeps a row count, which no model has.")
        elif schema := forms.schema_chosen(tokens, self.dialect):
            self.emit(start, schema=schema, note=f"Tables are looked for in {schema}.")
        elif not declares and (why := forms.why_ignored(words)):
            self.emit(start, ignored=why)
        elif why := forms.why_refused(words):
            self.emit(start, refused=why)
        elif re.match(r"DECLARE @\S+ (AS )?TABLE\b", words):
            columns = spelling(tokens[find(tokens, ("(",)) :])
            self.emit(start, sql=f"create table {tokens[1].text} {columns}")
        elif declares or verb in ("DECLARE", "LET"):
            self.declare(start, forms.declarations(tokens if declares else rest))
        elif self.sets_variable(words) and (several := forms.tuple_assignment(rest)):
            self.emit(start, **several)
        elif assigned := forms.assignment(rest if self.sets_variable(words) else tokens):
            self.emit(start, assignments=[assigned])
        else:
            self.emit(start, sql=self.text[tokens[0].start : tokens[-1].end])

    def declare(self, start: int, declared: list[Assignment]) -> None:
        depths = [self.declared_at.setdefault(each.name, self.depth) for each in declared]
        if not self.is_tsql and any(depth < self.depth for depth in depths):
            self.emit(start, refused="It hides a variable of an outer block. Give it another name.")
        else:
            self.emit(start, assignments=declared)

    def hides_a_write(self, start: int, words: str) -> bool:
        """Whether a statement that would be passed over unparsed has swallowed one that matters."""
        is_passed_over = forms.why_ignored(words) or words.startswith(("RETURN", "SET SEARCH_PATH"))
        if not is_passed_over or words.startswith(("GRANT", "REVOKE")):
            return False
        return any(token.word in _WRITES for token in self.tokens[start + 1 : self.at])

    def sets_variable(self, words: str) -> bool:
        """Elsewhere a bare SET changes a setting."""
        if self.dialect in ("duckdb", "postgres"):
            return words.startswith("SET VARIABLE ")
        return words.startswith("SET ")

    def block(self) -> None:
        start, count, kind = self.at, len(self.found), self.word(1)
        self.at += 1 + (kind in ("TRY", "CATCH", "ATOMIC"))
        self.statements_until(("END", "EXCEPTION"))
        if self.word() == "EXCEPTION":
            handler, count = self.at, len(self.found)
            self.at += 1
            self.arms()
            self.refuse_since(handler, count, _HANDLER)
        if self.is_tsql:
            self.at += 1 + (self.word(1) in ("TRY", "CATCH"))
        else:
            self.end_block()
        if kind == "CATCH":
            self.refuse_since(start, count, _HANDLER)

    def end_block(self) -> None:
        """Step over END, and the word or label after it."""
        self.at += 1
        while self.word() not in (";", "", *_WRITES) and not self.starts_line(self.at):
            self.at += 1

    def arms(self) -> None:
        """Read `WHEN ... THEN statements` up to END."""
        while self.word() not in ("END", ""):
            if self.word() == "ELSE":
                self.at += 1
            else:
                self.skip_past("THEN")
            self.statements_until(("WHEN", "ELSE", "END"))

    def loop(self) -> None:
        start, count, word = self.at, len(self.found), self.word()
        if self.is_tsql:
            self.at = self.simple_end()
            self.tsql_body()
        else:
            self.at += 1
            if word == "CASE":
                self.arms()
            else:
                if word not in ("LOOP", "REPEAT"):
                    self.skip_past("LOOP", "DO")
                self.statements_until(("END", "UNTIL"))
            self.at = find(self.tokens, ("END", ";"), self.at)
            self.end_block()
        self.refuse_since(start, count, "Write this CASE as an IF." if word == "CASE" else _LOOP)

    def tsql_body(self) -> None:
        if self.word():
            self.statement()
        self.at += self.word() == ";"

    def branches(self) -> None:
        """Turn each arm's condition into a variable that guards the arm's statements."""
        outer, passed = self.guard, [self.guard] if self.guard else []
        is_first = True
        while is_first or self.word() in ("ELSIF", "ELSEIF", "ELSE"):
            start, is_else, is_first = self.at, self.word() == "ELSE", False
            condition = "" if is_else else self.condition()
            self.at += is_else
            name = f"{'else' if is_else else 'if'}_line_{self.line(self.tokens[start].start)}"
            name += f"_{start}" * (not self.starts_line(start) and start > 0)
            tests = [f"getvariable('{earlier}') = 1" for earlier in passed[:1] if outer]
            tests += [f"getvariable('{earlier}') = 0" for earlier in passed[bool(outer) :]]
            tests += [f"({condition})"] if condition else []
            value = f"case when {' and '.join(tests)} then 1 else 0 end"
            self.guard = ""
            head = self.emit(start, assignments=[Assignment(name, value=value)])
            self.guard, count = name, len(self.found)
            if self.is_tsql:
                self.tsql_body()
            else:
                self.statements_until(("ELSIF", "ELSEIF", "ELSE", "END"))
            self.guard = outer
            passed.append(name)
            if _ASKS_CATALOG.search(condition) and self.word() != "ELSE":
                self.fold_existence_check(head, self.found[count:])
            if is_else:
                break
        if not self.is_tsql:
            self.end_block()

    def condition(self) -> str:
        start = self.at + 1
        end = self.simple_end() if self.is_tsql else find(self.tokens, ("THEN", ";"), start)
        self.at = end + (not self.is_tsql)
        return spelling(self.tokens[start:end])

    def fold_existence_check(self, head: Statement, body: list[Statement]) -> None:
        """`IF OBJECT_ID(..) IS NOT NULL DROP TABLE t` is the old way to say IF EXISTS."""
        if not all(each.ignored or _TABLE_DDL.match(each.sql) for each in body):
            return
        head.assignments, head.ignored = (), "It is read as IF EXISTS or IF NOT EXISTS."
        for each in body:
            test = "if exists" if each.sql[:4].lower() == "drop" else "if not exists"
            each.sql, each.guard = _TABLE_DDL.sub(rf"\1 \2 {test} ", each.sql, 1), self.guard

    def routine(self) -> None:
        start, tokens = self.at, self.tokens
        name = find(tokens, ("PROC", "PROCEDURE", "FUNCTION"), start) + 1
        is_function = tokens[name - 1].word == "FUNCTION"
        self.at = name + 1
        while self.word() == ".":
            self.at += 2
        first = self.at = min(self.at, len(tokens))
        if self.word() == "(":
            self.at = closing(tokens, first) + 1
            parameters = tokens[first + 1 : self.at - 1]
        else:
            while self.word() and not self.ends_parameters():
                self.at += 1
            parameters = tokens[first : self.at]
        body = self.find_body()
        if body is None or (is_function and self.dialect != "postgres"):
            if self.word() == "BEGIN":
                self.refuse_block()
            self.emit(start, refused="Only procedures with a body in SQL are converted.")
            return
        declared = forms.declarations(parameters, parameters=True)
        ignored = "" if declared else "The statements of its body follow."
        self.declared_at.clear()
        self.procedures.begin(tokens[first - 1])
        self.emit(start, assignments=declared, ignored=ignored)
        if body.kind == "string":
            self.read_quoted(body)
        elif not self.is_tsql:
            self.statement()
            self.returned = False
        if not self.is_tsql:
            self.procedures.end()

    def refuse_block(self) -> None:
        count = len(self.found)
        self.statement()
        del self.found[count:]
        self.returned = False

    def ends_parameters(self) -> bool:
        is_type_next = self.tokens[self.at - 1].word.startswith("@")
        return self.word() == "WITH" or (self.word() == "AS" and not is_type_next)

    def find_body(self) -> Token | None:
        """Move to the start of a routine's body, unless it has none in SQL."""
        tokens, start = self.tokens, self.at
        while self.word() not in ("", ";", "BEGIN", "DECLARE"):
            self.at += 1
            if tokens[self.at - 1].word == "AS" and self.word() not in ("", *_RUN_AS):
                break
        if self.word() in ("", ";"):
            return None
        body = tokens[self.at]
        if body.kind != "string" or self.is_tsql:
            return body if self.is_tsql or body.word in ("BEGIN", "DECLARE") else self.no_body()
        end = find(tokens, (";",), self.at)
        language = re.search(r"language '?(\w+)", spelling(_but(tokens[start:end], body)).lower())
        return self.no_body() if language and language[1] not in ("sql", "plpgsql") else body

    def no_body(self) -> Token | None:
        self.at = find(self.tokens, (";",), self.at)
        return None

    def anonymous_block(self) -> None:
        quoted = [t for t in self.tokens[self.at : self.at + 4] if t.kind == "string"]
        if quoted and (self.word() == "DO" or quoted[0].text.startswith("$$")):
            start, self.at = self.at, self.tokens.index(quoted[0], self.at)
            self.emit(start, ignored="The statements of its body follow.")
            self.read_quoted(quoted[0])
        else:
            self.simple()

    def read_quoted(self, body: Token) -> None:
        if body.text.startswith("$"):
            mark = body.text[: body.text.index("$", 1) + 1]
            text = body.text[len(mark) :].removesuffix(mark)
        else:
            text = body.text[1:-1].replace("''", "'")
        inner = _Reader(text, self.dialect, self.line(body.start), self.depth)
        inner.guard = self.guard
        self.found += inner.read()
        self.at += 1
        while self.word() not in (";", "") and self.word() not in _WRITES:
            self.at += 1  # LANGUAGE plpgsql and the like

    def is_call(self, verb: str, rest: Sequence[Token]) -> bool:
        """Postgres calls a function with SELECT."""
        verbs = ("CALL", "SELECT") if self.dialect == "postgres" else ("CALL", "EXEC", "EXECUTE")
        is_at_top = not self.guard and self.depth == 1
        if not is_at_top or verb not in verbs:
            return False
        return self.procedures.call(rest, has_brackets=not self.is_tsql)


def _but(tokens: Sequence[Token], left_out: Token) -> list[Token]:
    return [token for token in tokens if token is not left_out]
