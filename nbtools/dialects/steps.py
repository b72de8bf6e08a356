"""A BigQuery script as steps: statements, and IFs that hold more of them."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from nbtools.dialects.syntax import DEEPEST_NESTING
from nbtools.dialects.tokens import Token, code_tokens, find
from nbtools.errors import Error

_REFUSED = frozenset(
    {"LOOP", "WHILE", "REPEAT", "FOR", "CASE", "CALL", "EXCEPTION", "ROLLBACK", "EXPORT", "LOAD"}
)


@dataclass(frozen=True, slots=True)
class Piece:
    """Some of a script's tokens."""

    script: str
    tokens: Sequence[Token]

    @property
    def line(self) -> int:
        return self.script.count("\n", 0, self.tokens[0].start) + 1

    @property
    def text(self) -> str:
        """As written, after enough blank lines to keep its line numbers."""
        if not self.tokens:
            return ""
        return "\n" * (self.line - 1) + self.script[self.tokens[0].start : self.tokens[-1].end]

    def word(self, index: int = 0) -> str:
        """A token in capitals. A string or a quoted name keeps its quotes, so is no keyword."""
        return self.tokens[index].text.upper() if index < len(self.tokens) else ""

    def __getitem__(self, span: slice) -> Piece:
        return Piece(self.script, self.tokens[span])

    def find(self, *words: str) -> int:
        """Where the first of these words stands outside brackets, or else the end."""
        return find(self.tokens, words)

    def names(self) -> list[str]:
        return [token.text.strip("`").lower() for token in self.tokens if token.text not in "(,)"]


@dataclass(frozen=True, slots=True)
class If:
    branches: list[tuple[Piece | None, list[Piece | If]]]  # ELSE has no condition


@functools.lru_cache(maxsize=256)
def read_steps(text: str) -> list[Piece | If]:
    """The script's steps. A BEGIN … END block only groups them."""
    steps: list[Piece | If] = []
    open_blocks: list[tuple[Piece, If | None, list[Piece | If]]] = []
    for statement in _statements(Piece(text, code_tokens(text, "bigquery"))):
        word, line = statement.word(), statement.line
        opened = open_blocks[-1][1] if open_blocks else None
        if word in _REFUSED or statement.word(1) == ":":
            raise Error(f"{word} is a part of BigQuery scripts that cannot be run here.", line=line)
        if len(open_blocks) > DEEPEST_NESTING:
            raise Error(f"Blocks nest more than {DEEPEST_NESTING} deep.", line=line)
        if word == "BEGIN":
            open_blocks.append((statement, None, steps))
        elif word == "IF":
            branching = If([(statement[1:], [])])
            steps.append(branching)
            open_blocks.append((statement, branching, steps))
            steps = branching.branches[0][1]
        elif word in ("ELSEIF", "ELSE") and opened:
            steps = []
            opened.branches.append((statement[1:] if word == "ELSEIF" else None, steps))
        elif word == "END" and open_blocks and (statement.word(1) == "IF") == bool(opened):
            steps = open_blocks.pop()[2]
        elif word in ("ELSEIF", "ELSE", "END"):
            raise Error(f"This {word} belongs to no open IF or BEGIN.", line=line)
        else:
            steps.append(statement)
    if open_blocks:
        start = open_blocks[-1][0]
        raise Error(f"This {start.word()} has no END.", line=start.line)
    return steps


def _statements(script: Piece) -> Iterator[Piece]:
    """Each statement, and on its own each BEGIN, ELSE, and IF or ELSEIF with its condition."""
    ends = [n for n, token in enumerate(script.tokens) if token.text == ";"]
    for start, end in zip([-1, *ends], [*ends, len(script.tokens)], strict=True):
        rest = script[start + 1 : end]
        while rest.word() in ("IF", "ELSEIF", "ELSE", "BEGIN"):
            if rest.word() in ("IF", "ELSEIF"):
                then = rest.find("THEN")
                if not rest.word(then):
                    raise Error(f"This {rest.word()} has no THEN.", line=rest.line)
                yield rest[:then]
                rest = rest[then + 1 :]
            elif rest.word() == "BEGIN" and rest.word(1) in ("", "TRANSACTION"):
                rest = rest[2:]
            else:
                yield rest[:1]
                rest = rest[1:]
        if rest.tokens:
            yield rest
