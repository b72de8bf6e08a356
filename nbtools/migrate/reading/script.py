"""Split a script into statements, looking inside procedures, blocks and IFs.

Every token lands in some statement, except the words that only open and close a block.
"""

from collections.abc import Collection
from typing import Any

from nbtools.dialects.tokens import Token, find, spelling
from nbtools.errors import Error
from nbtools.migrate.reading import ends, guards, handlers, plain, routines
from nbtools.migrate.reading.calls import read_call
from nbtools.migrate.reading.cursor import Cursor
from nbtools.migrate.reading.declarations import declarations
from nbtools.migrate.reading.inlining import in_running_order
from nbtools.migrate.reading.statements import (
    BODY_FOLLOWS,
    DEEPEST_BLOCK,
    Name,
    Procedure,
    Statement,
)

_TRANSACTION = {"TRAN", "TRANSACTION", "WORK", "DISTRIBUTED", "ISOLATION", ";", ""}
_LONGEST_NAME = 8  # tokens, with the verb before it
_ARMS = ("ELSIF", "ELSEIF", "ELSE")
_LOOP = "A loop has no counterpart in a select. Write it as one statement over all the rows."


def split(script: str, dialect: str) -> list[Statement]:
    """The script's statements, in the order in which they run."""
    return in_running_order(_Reader(script, dialect, first_line=1, depth=0).read())


class _Reader(Cursor):
    def __init__(self, text: str, dialect: str, first_line: int, depth: int) -> None:
        super().__init__(text, dialect, first_line)
        self.depth, self.is_tsql = depth, dialect == "tsql"
        self.guard = ""
        self.returned = False
        self.found: list[Statement] = []
        self.declared_at: dict[str, int] = {}  # how deep in blocks each variable was declared

    def read(self) -> list[Statement]:
        self.statements_until(())
        if self.found:
            self.found[-1].comments += self.take_comments(len(self.text))
        return self.found

    def emit(self, start: int, **fields: Any) -> Statement:
        """Make a statement of the tokens from `start` up to here."""
        if self.returned:
            fields = {"refused": "It comes after RETURN, so it never runs."}
        self.found.append(Statement(*self.take(start), guard=self.guard, **fields))
        return self.found[-1]

    def fold(self, start: int, count: int, **fields: Any) -> None:
        """Make one statement of those read since token `start`, when `count` had been found."""
        del self.found[count:]
        self.returned = False
        self.emit(start, **fields)

    def variables_set_since(self, count: int) -> list[str]:
        return [name for each in self.found[count:] for name in each.variables_set]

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
        elif call := read_call(tokens, self.dialect):
            fields["calls"] = call
        elif (declares or tokens[0].word in ("DECLARE", "LET")) and not self.is_tsql:
            names = (each.name for each in fields.get("assignments", ()))
            depths = [self.declared_at.setdefault(name, self.depth) for name in names]
            if any(depth < self.depth for depth in depths):
                fields = {"refused": "It hides a variable of an outer block. Give it another name."}
        if self.emit(start, **fields).ignored == plain.RETURNS:
            self.returned = not self.guard

    def block(self) -> None:
        if self.word(1) == "CATCH":
            self.handler()
            return
        self.at += 1 + (self.word(1) in ("TRY", "ATOMIC"))
        self.statements_until(("END", "EXCEPTION"))
        if self.word() == "EXCEPTION":
            self.handler()
        if self.is_tsql:
            self.at += 1 + (self.word(1) == "TRY")
        else:
            self.end_block()

    def handler(self) -> None:
        """A CATCH block, or the EXCEPTION part of a block."""
        start, count, had_returned = self.at, len(self.found), self.returned
        self.returned = False
        if self.word() == "EXCEPTION":
            self.at += 1
            arms = self.arms()
        else:
            self.at += 2
            self.statements_until(("END",))
            self.at += 1 + (self.word(1) == "CATCH")
            arms = [("", self.found[count:])]
        if all(handlers.only_reports(*arm, self.guard, self.dialect) for arm in arms):
            changed = self.variables_set_since(count)
            goes_on = not all(handlers.stops(body, self.guard) for _, body in arms)
            self.fold(start, count, ignored=handlers.ONLY_REPORTS, forgets=changed * goes_on)
        else:
            self.fold(start, count, refused=handlers.RECOVERS)
        self.returned = had_returned

    def end_block(self) -> None:
        """Step over END, and the word or label after it."""
        self.at += 1
        while self.word() not in (";", "", *plain.WRITES) and not self.starts_line(self.at):
            self.at += 1

    def arms(self) -> list[tuple[str, list[Statement]]]:
        """Read each `WHEN ... THEN statements` up to END: the word after WHEN, and those."""
        found = []
        while self.word() not in ("END", ""):
            tested, count, self.returned = self.word(1), len(self.found), False
            if self.word() != "ELSE":
                self.move_to("THEN")
            self.at += 1
            self.statements_until(("WHEN", "ELSE", "END"))
            found.append((tested, self.found[count:]))
        return found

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
        why = "Write this CASE as an IF." if word == "CASE" else _LOOP
        self.fold(start, count, refused=why, forgets=self.variables_set_since(count))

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
            reason = "Only procedures with a body in SQL are converted, and none that is STRICT."
            self.fold(start, count, refused=reason)
            return
        definition = self.emit(start)
        outer = self.guard, self.returned
        self.guard, self.returned = "", False
        self.declared_at.clear()
        if self.is_tsql:
            self.rest_of_batch(head.name)
        elif head.body.kind == "string":
            self.read_quoted(head.body)
        else:
            if self.word() == "DECLARE":
                self.statement()
            self.one_statement()
        self.guard, self.returned = outer
        body = self.found[count + 1 :]
        del self.found[count + 1 :]
        guards.refuse_early_returns(body)
        parameters = declarations(head.parameters, parameters=True)
        definition.defines = Procedure(head.name, parameters, body)

    def rest_of_batch(self, procedure: Name) -> None:
        """Where the GO is left out, a T-SQL body ends at the next one or at its own call."""
        while self.word() not in ("GO", "") and not routines.ROUTINE.match(self.words()):
            call = read_call(self.tokens[self.at : self.at + _LONGEST_NAME], self.dialect)
            if call and call.name[-1] == procedure[-1]:
                return
            self.statement()

    def anonymous_block(self) -> None:
        """DO, or EXECUTE IMMEDIATE of one `$$` string with nothing joined or bound to it."""
        start, is_do = self.at, self.word() == "DO"
        quoted = [t for t in self.tokens[start : start + 4] if t.kind == "string"]
        is_whole = self.word(2) == "?" and self.word(3) in (";", "")
        if quoted and (is_do or (is_whole and quoted[0].text.startswith("$$"))):
            self.at = self.tokens.index(quoted[0], start)
            self.emit(start, ignored=BODY_FOLLOWS)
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
