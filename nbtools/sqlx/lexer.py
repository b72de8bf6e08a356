"""Split a SQLX file into its JavaScript, its SQL and the `${...}` placeholders between them."""

import re
from typing import NamedTuple

from nbtools.errors import Error, Origin

MAX_CHARACTERS = 5_000_000

_IN_ANY_SQL = r"""---[^\S\n]*$|--.*|/\*|\$\{|'''|\"\"\"|'|\""""
_BLOCK = (
    r"(?:config|js|incremental_where|pre_operations|post_operations"
    r'|input "[\w-]+"(?:,\s*"[\w-]+"){0,2}) \{'
)
_IN_FILE = re.compile(f"{_BLOCK}|{_IN_ANY_SQL}", re.MULTILINE)
_IN_BLOCK = re.compile(rf"\}}|{_IN_ANY_SQL}", re.MULTILINE)
_IN_STRING = {
    "'": re.compile(r"\\[\\']|\$\{|'"),
    '"': re.compile(r'\\[\\"]|\$\{|"'),
    "'''": re.compile(r"\\\\|\$\{|'''"),
    '"""': re.compile(r'\\\\|\$\{|"""'),
}
_IN_JAVASCRIPT = re.compile(
    r"""
      //.* | /\*(?s:.*?)(?:\*/|\Z)
    | '(?:\\(?s:.)|[^'\\\n])*+'? | "(?:\\(?s:.)|[^"\\\n])*+"?
    # A slash where a value must come opens a regular expression, which may hold anything.
    | (?:(?<=[(,=:\[!&|?{;>])|\breturn)\s{0,80}+
      /(?![/*])(?:\\.|\[(?:\\.|[^]\\\n]){0,200}+]|[^/\\\n[]){1,1000}+/
    | [`{}]
    """,
    re.VERBOSE,
)
_IN_TEMPLATE = re.compile(r"\\(?s:.)|\$\{|`")


class Text(NamedTuple):
    """SQL that passes through as it is."""

    text: str
    line: int
    start: int


class Code(NamedTuple):
    """JavaScript: a block's body, or an expression whose value goes into the SQL."""

    text: str
    line: int
    start: int = 0  # in the file, with the braces
    end: int = 0


type Statement = list[Text | Code]


class Section(NamedTuple):
    """The file's own SQL (named `query`) or a block of SQL, split at each `---`."""

    name: str
    line: int
    statements: list[Statement]
    label: tuple[str, ...] = ()  # what an `input` block stands for

    @property
    def placeholders(self) -> list[Code]:
        return [part for parts in self.statements for part in parts if isinstance(part, Code)]


class SqlxFile(NamedTuple):
    config: Code | None
    scripts: list[Code]
    sections: list[Section]


def lex(origin: Origin) -> SqlxFile:
    """Read SQLX as Dataform 3.0 does: `#` starts no comment, and backticks quote nothing."""
    if len(origin.text) > MAX_CHARACTERS:
        raise Error(f"SQLX may be {MAX_CHARACTERS:,} characters long at most.", origin=origin)
    return _Lexer(origin).read()


class _Lexer:
    def __init__(self, origin: Origin) -> None:
        self.origin = origin
        self.text = origin.text
        self.last_comment_end = self.text.rfind("*/")
        self.taken = 0  # all text before this offset has been handed out
        self.line = origin.first_line
        self.config: Code | None = None
        self.scripts: list[Code] = []
        self.blocks: dict[tuple[str, ...], Section] = {}

    def read(self) -> SqlxFile:
        query = self.section("query", _IN_FILE)
        return SqlxFile(self.config, self.scripts, [query, *self.blocks.values()])

    def take(self, end: int, skip: int = 0) -> Text:
        """Hand out the text up to `end`, then pass over `skip` characters."""
        piece = Text(self.text[self.taken : end], self.line, self.taken)
        self.line += self.text.count("\n", self.taken, end + skip)
        self.taken = end + skip
        return piece

    def section(self, name: str, tokens: re.Pattern[str], label: tuple[str, ...] = ()) -> Section:
        section = Section(name, self.line, [[]], label)
        position = self.taken
        while found := tokens.search(self.text, position):
            token, (start, position) = found.group(), found.span()
            parts = section.statements[-1]
            if token == "}":
                parts.append(self.take(start, 1))
                return section
            if token.rstrip() == "---":
                before = self.take(start, len(token))
                parts.append(Text(before.text.rstrip(" \t"), before.line, before.start))
                section.statements.append([])
            elif token.startswith("--"):
                continue
            elif token == "/*":
                if position <= self.last_comment_end:
                    position = self.text.index("*/", position) + 2
            elif token in _IN_STRING:
                position = self.string(parts, token, position)
            else:
                parts.append(self.take(start, len(token)))
                if token == "${":
                    parts.append(self.javascript(token))
                else:
                    self.block(token)
                position = self.taken
        if tokens is _IN_BLOCK:
            hint = "A quote with no partner, as in a # comment or in backticks, hides the brace."
            raise self.unclosed(f"{name} {{", section.line, hint)
        section.statements[-1].append(self.take(len(self.text)))
        return section

    def block(self, opening: str) -> None:
        name = opening.split()[0]
        if name == "config":
            self.config = self.javascript(opening)
        elif name == "js":
            self.scripts.append(self.javascript(opening))
        else:
            label = tuple(re.findall(r'"(.+?)"', opening))
            self.blocks[name, *label] = self.section(name, _IN_BLOCK, label)

    def string(self, parts: Statement, quote: str, position: int) -> int:
        """Collect a SQL string's placeholders, and return the offset after it."""
        while found := _IN_STRING[quote].search(self.text, position):
            position = found.end()
            if found.group() == quote:
                return position
            if found.group() == "${":
                parts.append(self.take(found.start(), 2))
                code = self.javascript("${")
                if quote == '"':  # here Dataform doubles the backslashes of JavaScript too
                    code = code._replace(text=code.text.replace("\\", "\\\\"))
                parts.append(code)
                position = self.taken
        return len(self.text)

    def javascript(self, opening: str) -> Code:
        """Read up to the brace that closes `opening`."""
        nesting = ["{"]
        position = self.taken
        while nesting:
            in_template = nesting[-1] == "`"
            found = (_IN_TEMPLATE if in_template else _IN_JAVASCRIPT).search(self.text, position)
            if not found:
                raise self.unclosed(opening, self.line)
            token, position = found.group(), found.end()
            if token == ("`" if in_template else "}"):
                nesting.pop()
            elif token in ("{", "${", "`"):
                nesting.append(token)
        body = self.take(position - 1, 1)
        return Code(body.text, body.line, body.start - len(opening), position)

    def unclosed(self, opening: str, line: int, hint: str = "") -> Error:
        return Error(f"'{opening}' is never closed.", origin=self.origin, line=line, hint=hint)
