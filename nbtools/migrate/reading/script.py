"""Split a script into statements, looking inside procedures, blocks and IFs.

Every token lands in some statement, except the words that only open and close a block.
"""

from collections.abc import Collection
from typing import Any

from nbtools.dialects.tokens import Token, find, spelling
from nbtools.errors import Error
from nbtools.migrate.reading import ends, guards, plain, routines
from nbtools.migrate.reading.calls import Procedures
from nbtools.migrate.reading.cursor import Cursor
from nbtools.migrate.reading.declarations import declarations
from nbtools.migrate.reading.statements import Statement

DEEPEST_BLOCK = 50

_TRANSACTION = {"TRAN", "TRANSACTION", "WORK", "DISTRIBUTED", "ISOLATION", ";", ""}
_ARMS = ("ELSIF", "ELSEIF", "ELSE")
_BODY_FOLLOWS = "The statements of its body follow."
_LOOP = "A loop has no counterpart in a select. Write it as one statement over all the rows."
_HANDLER = "An exception handler has no counterpart: a model that fails changes nothing."


def split(script: str, dialect: str) -> list[Statement]:
    """The script's statements in order."""
    statements = _Reader(script, dialect, first_line=1, depth=0).read()
    guards.refuse_early_returns(statements)
    return statements


class _Reader(Cursor):
    def __init__(self, text: str, dialect: str, first_line: int, depth: int) -> None:
        super().__init__(text, dialect, first_line)
        self.depth, self.is_tsql = depth, dialect == "tsql"
        self.guard = ""
        self.returned = False
        self.found: list[Statement] = []
        self.procedures = Procedures(self.found)
        self.declared_at: dict[str, int] = {}  # how deep in blocks each variable was declared

    def read(self) -> list[Statement]:
        self.statements_until(())
        if self.found:
            self.found[-1].comments += self.take_comments(len(self.text))
        return self.procedures.in_running_order()

    def emit(self, start: int, **fields: Any) -> Statement:
        """Make a statement of the tokens from `start` up to here."""
        if self.returned:
            fields = {"refused": "It comes after RETURN, so it never runs."}
        self.found.append(Statement(*self.take(start), guard=self.guard, **fields))
        return self.found[-1]

    def refuse_since(self, start: int, count: int, why: str) -> None:
        """Fold what was read since token `start` into one statement that is not converted."""
        folded = self.found[count:] if why != _HANDLER else ()  # a handler does not usually run
        changed = [name for each in folded for name in each.variables_set]
        del self.found[count:]
        self.returned = False
        self.emit(start, refused=why, forgets=changed)

    def statements_until(self, words: Collection[str]) -> None:
        while self.word() and self.word() not in words:
            self.statement()

    def statement(self) -> None:
        self.depth += 1
        if self.depth > DEEPEST_BLOCK:
            message = f"Blocks are nested more than {DEEPEST_BLOCK} deep."
            raise Error(message, line=self.line(self.at))
        word, following = self.word(), self.word(1)
        if word == ";":
            self.at += 1
        elif word == "GO" and self.is_tsql:
            self.at += 1
            self.returned = False
            self.procedures.end()
        elif word == "\\":
            self.psql_command()
        elif word == "<<" or (following == ":" and self.dialect in ("tsql", "bigquery")):
            self.at += 3 if word == "<<" else 2  # a label
        elif routines.ROUTINE.match(self.words()):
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
                self.plain(declares=True)
                self.at += self.word() == ";"
        else:
            self.plain()
        self.depth -= 1

    def psql_command(self) -> None:
        start, is_idle = self.at, self.word(1) in ("SET", "ECHO", "TIMING", "PSET")
        self.at += 1
        while self.word() and not self.starts_line(self.at):
            self.at += 1
        self.emit(start, **{"ignored" if is_idle else "refused": "It is a command of psql's."})

    def plain_end(self) -> int:
        if self.is_tsql:
            return ends.tsql_statement_end(self.tokens, self.at)
        return ends.statement_end(self.tokens, self.at, self.text)

    def plain(self, *, declares: bool = False) -> None:
        start, self.at = self.at, self.plain_end()
        tokens = self.tokens[start : self.at]
        fields = plain.meaning(tokens, self.text, self.dialect, declares=declares)
        if not self.is_tsql and ends.lacks_semicolon(self.tokens, start, self.at, self.text):
            fields = {"refused": plain.NO_SEMICOLON}
        elif self.depth == 1 and self.procedures.call(tokens, self.dialect):
            fields = {"ignored": "Its arguments are the defaults of the vars."}
        elif (declares or tokens[0].word in ("DECLARE", "LET")) and not self.is_tsql:
            names = (each.name for each in fields.get("assignments", ()))
            depths = [self.declared_at.setdefault(name, self.depth) for name in names]
            if any(depth < self.depth for depth in depths):
                fields = {"refused": "It hides a variable of an outer block. Give it another name."}
        if self.emit(start, **fields).ignored == plain.RETURNS:
            self.returned = not self.guard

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
        while self.word() not in (";", "", *plain.WRITES) and not self.starts_line(self.at):
            self.at += 1

    def arms(self) -> None:
        """Read `WHEN ... THEN statements` up to END."""
        while self.word() not in ("END", ""):
            if self.word() != "ELSE":
                self.move_to("THEN")
            self.at += 1
            self.statements_until(("WHEN", "ELSE", "END"))

    def loop(self) -> None:
        start, count, word = self.at, len(self.found), self.word()
        if self.is_tsql:
            self.at = self.plain_end()
            self.one_statement()
        else:
            self.at += 1
            if word == "CASE":
                self.arms()
            else:
                if word not in ("LOOP", "REPEAT"):
                    self.move_to("LOOP", "DO")
                    self.at += 1
                self.statements_until(("END", "UNTIL"))
            self.move_to("END")
            self.end_block()
        self.refuse_since(start, count, "Write this CASE as an IF." if word == "CASE" else _LOOP)

    def one_statement(self) -> None:
        if self.word():
            self.statement()
        self.at += self.word() == ";"

    def branches(self) -> None:
        """Turn each arm's condition into a variable that guards the arm's statements."""
        outer, arms = self.guard, list[guards.Arm]()
        while not arms or (self.word() in _ARMS and not arms[-1].is_else):
            start, is_else = self.at, self.word() == "ELSE"
            condition = "" if is_else else self.condition()
            self.at += is_else
            name = f"{'else' if is_else else 'if'}_line_{self.line(start)}"
            name += f"_{start}" * (not self.starts_line(start))
            self.guard = ""
            head = self.emit(start, assignments=[guards.reached(name, condition, outer, arms)])
            self.guard, count = name, len(self.found)
            if self.is_tsql:
                self.one_statement()
            else:
                self.statements_until((*_ARMS, "END"))
            self.guard = outer
            arms.append(guards.Arm(name, is_else, condition, head, self.found[count:]))
        guards.fold_existence_check(arms, outer)
        if not self.is_tsql:
            self.end_block()

    def condition(self) -> str:
        start = self.at + 1
        end = self.plain_end() if self.is_tsql else find(self.tokens, ("THEN", ";"), start)
        self.at = end + (not self.is_tsql)
        return spelling(self.tokens[start:end])

    def routine(self) -> None:
        start, count = self.at, len(self.found)
        head = routines.read_head(self)
        if head.body is None:
            if self.word() == "BEGIN":
                self.statement()
            del self.found[count:]
            self.returned = False
            self.emit(start, refused="Only procedures with a body in SQL are converted.")
            return
        declared = declarations(head.parameters, parameters=True)
        self.declared_at.clear()
        self.procedures.begin(head.name)
        self.emit(start, assignments=declared, ignored="" if declared else _BODY_FOLLOWS)
        if self.is_tsql:  # its body is the rest of the batch
            return
        if head.body.kind == "string":
            self.read_quoted(head.body)
        else:
            if self.word() == "DECLARE":
                self.statement()
            self.one_statement()
            self.returned = False
        self.procedures.end()

    def anonymous_block(self) -> None:
        quoted = [t for t in self.tokens[self.at : self.at + 4] if t.kind == "string"]
        if quoted and (self.word() == "DO" or quoted[0].text.startswith("$$")):
            start, self.at = self.at, self.tokens.index(quoted[0], self.at)
            self.emit(start, ignored=_BODY_FOLLOWS)
            self.read_quoted(quoted[0])
        else:
            self.plain()

    def read_quoted(self, body: Token) -> None:
        inner = _Reader(routines.unquoted(body), self.dialect, self.line(self.at), self.depth)
        inner.guard = self.guard
        self.found += inner.read()
        self.at += 1
        while self.word() not in (";", "", *plain.WRITES):
            self.at += 1  # LANGUAGE plpgsql and the like
