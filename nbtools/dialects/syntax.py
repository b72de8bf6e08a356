"""Text to trees and back, without losing sight of the user's lines."""

import contextlib
import logging
import re
from collections.abc import Iterator

from sqlglot import Dialect, ErrorLevel, exp, parse_one
from sqlglot.errors import ParseError, SqlglotError, TokenError, UnsupportedError
from sqlglot.tokenizer_core import Token, TokenType

from nbtools.errors import Error

DEEPEST_NESTING = 100
_OPENING = (TokenType.L_PAREN, TokenType.L_BRACKET)
_CLOSING = (TokenType.R_PAREN, TokenType.R_BRACKET)
_AFTER_ITEM = {TokenType[name] for name in ("COMMA", "FROM", "R_PAREN", "SEMICOLON", "UNION")}
_CALL_MARK = "_nbtools_line_"
_LINE_MARK = re.compile(rf"(?: /\* nbtools line |(?i:{_CALL_MARK}))(\d+)(?: \*/|_)")
_LAST_NAME = re.compile(r"""(?:"(?:[^"]|"")*"|`(?:[^`]|``)*`|(?<![\w$@.])\w+)\Z""")
_LONGEST_NAME = 300


def tokenize(sql: str, dialect: str) -> list[Token]:
    reader = Dialect.get_or_raise(dialect).tokenizer()
    try:
        tokens = reader.tokenize(sql)
    except TokenError:
        read = reader.tokens[-1].end + 1 if reader.tokens else 0
        line = sql.count("\n", 0, len(sql) - len(sql[read:].lstrip())) + 1
        raise Error("A quote or comment is never closed, or is malformed.", line=line) from None
    depth = 0
    for token in tokens:
        depth += (token.token_type in _OPENING) - (token.token_type in _CLOSING)
        if depth > DEEPEST_NESTING:
            raise Error(f"Brackets nest more than {DEEPEST_NESTING} deep.", line=token.line)
    return tokens


def parse(sql: str, dialect: str) -> list[exp.Expr]:
    """The statements, each knowing its first line."""
    pieces: list[list[Token]] = [[]]
    for token in tokenize(sql, dialect):
        if token.token_type is TokenType.SEMICOLON:
            pieces.append([])
        else:
            pieces[-1].append(token)
    return [_parse_statement(piece, sql, dialect) for piece in pieces if piece]


def _parse_statement(tokens: list[Token], sql: str, dialect: str) -> exp.Expr:
    try:
        with _guarded():
            tree = Dialect.get_or_raise(dialect).parser().parse(tokens, sql)[0]
    except ParseError as error:
        detail = error.errors[0] if error.errors else {}
        cause = re.split(r" but got <Token| for <class", detail.get("description", str(error)))[0]
        near = f" near '{detail['highlight']}'" if detail.get("highlight") else ""
        line = detail.get("line", tokens[0].line)
        raise Error(f"This cannot be read as {dialect} SQL{near}: {cause}.", line=line) from None
    if tree is None or tree.find(exp.Command):
        words = " ".join(sql[tokens[0].start :].split(None, 3)[:3])
        raise Error(f"'{words} …' cannot be translated from {dialect}.", line=tokens[0].line)
    tree.meta.update(line=tokens[0].line, text=sql[tokens[0].start : tokens[-1].end + 1])
    return _with_recursion_marked(tree, dialect)


def parse_quietly(sql: str, dialect: str) -> exp.Expr:
    """sqlglot's own tree and errors, for callers that word a failure themselves."""
    with _quiet():
        return _with_recursion_marked(parse_one(sql, read=dialect), dialect)


def _with_recursion_marked(tree: exp.Expr, dialect: str) -> exp.Expr:
    """Where RECURSIVE goes unsaid, DuckDB would read a table of the CTE's name."""
    for cte in tree.find_all(exp.CTE) if dialect in ("tsql", "snowflake") else ():
        step = cte.this.expression if isinstance(cte.this, exp.Union) else None
        read = (t.name.lower() for t in step.find_all(exp.Table) if not t.db) if step else ()
        if cte.parent and cte.alias.lower() in read:
            cte.parent.set("recursive", True)
    return tree


def select_items(sql: str, dialect: str) -> Iterator[str]:
    """The text of each item of each select list."""
    starts: list[int | None] = [None]  # of the item being read, at each depth of brackets
    previous: TokenType | None = None
    for token in tokenize(f"{sql}\n;", dialect):
        kind, start = token.token_type, starts[-1]
        if start is not None and kind in _AFTER_ITEM and previous is not TokenType.DISTINCT:
            yield sql[start : token.start]
            starts[-1] = token.end + 1 if kind is TokenType.COMMA else None
        if kind is TokenType.SELECT or (
            kind is TokenType.DISTINCT and previous is TokenType.SELECT
        ):
            starts[-1] = token.end + 1
        elif kind in (*_OPENING, TokenType.L_BRACE):
            starts.append(None)
        elif kind in (*_CLOSING, TokenType.R_BRACE):
            starts.pop()
        previous = kind


def write(tree: exp.Expr, dialect: str) -> str:
    """The tree as SQL, or an error that names the part that the dialect has no way to say."""
    try:
        return _generate(tree, dialect)
    except (SqlglotError, ValueError) as error:
        reason = str(error).split("\n")[0].rstrip(".")
        line = line_of(_culprit(tree, dialect))
        raise Error(f"This cannot be translated to {dialect}: {reason}.", line=line) from None


def write_on_lines(tree: exp.Expr, dialect: str, first_line: int = 1) -> str:
    """Like `write`, with each column, table and unknown function on its old line."""
    for node in tree.walk():
        node.comments = None
    for reference in tree.find_all(exp.Column, exp.Table):
        first = next(iter(reference.parts), None)  # type: ignore[attr-defined]
        if isinstance(first, exp.Identifier) and (line := first.meta.get("line")):
            first.comments = [f"nbtools line {line}"]
    for call in tree.find_all(exp.Anonymous):  # the user's own may well be missing
        if isinstance(call.this, str) and (line := call.meta.get("line")):
            call.set("this", f"{call.this}{_CALL_MARK}{line}_")
    *pieces, last = _LINE_MARK.split(write(tree, dialect))
    written, line = [], first_line
    for text, wanted in zip(pieces[::2], map(int, pieces[1::2]), strict=True):
        line += text.count("\n")
        if wanted > line and (name := _LAST_NAME.search(text, len(text) - _LONGEST_NAME)):
            text = text[: name.start()] + "\n" * (wanted - line) + name[0]
            line = wanted
        written.append(text)
    return "".join(written) + last


def line_of(node: exp.Expr) -> int | None:
    """The line of the node's first word, or else of the nearest thing around it."""
    around: exp.Expr | None = node
    while around is not None:
        if lines := [line for part in around.walk() if (line := part.meta.get("line"))]:
            return int(min(lines))
        around = around.parent
    return None


def _generate(tree: exp.Expr, dialect: str) -> str:
    with _guarded():
        return tree.sql(dialect, unsupported_level=ErrorLevel.RAISE)


def _culprit(node: exp.Expr, dialect: str) -> exp.Expr:
    """The smallest part that cannot be written."""
    for child in node.iter_expressions():
        try:
            _generate(child, dialect)
        except UnsupportedError, ValueError:
            return _culprit(child, dialect)
    return node


@contextlib.contextmanager
def _guarded() -> Iterator[None]:
    try:
        with _quiet():
            yield
    except RecursionError:
        raise Error("The SQL nests too deeply to be translated.") from None


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """Keeps sqlglot's warnings out of the notebook: what matters of them becomes an error."""
    logger = logging.getLogger("sqlglot")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled
