"""Where a statement ends: T-SQL needs no semicolons, and elsewhere people leave them out."""

import re
from collections.abc import Sequence

from nbtools.dialects.tokens import Token, opening_words, outermost

_DML = {"SELECT", "INSERT", "UPDATE", "DELETE", "MERGE"}
_STARTERS = _DML | {
    *("ALTER", "BEGIN", "BREAK", "BULK", "CLOSE", "COMMIT", "CONTINUE", "CREATE", "DBCC"),
    *("DEALLOCATE", "DECLARE", "DROP", "ELSE", "END", "EXEC", "EXECUTE", "FETCH", "GO", "GOTO"),
    *("GRANT", "IF", "OPEN", "PRINT", "RAISERROR", "RETURN", "ROLLBACK", "SAVE", "SET", "THROW"),
    *("TRUNCATE", "USE", "WAITFOR", "WHILE", "WITH"),
}
_LEADS_ON = {"UNION", "ALL", "EXCEPT", "INTERSECT", "AS", "FOR", "OR", "THEN", "GRANT", ",", "."}
_PAIRS = {
    *((kind, "IF") for kind in ("TABLE", "VIEW", "INDEX", "COLUMN", "PROC", "PROCEDURE")),
    *(("ROWS", "FETCH"), ("ROW", "FETCH"), ("BULK", "INSERT")),
}
_AWAITS = {  # the starters that a statement takes once, as a part of itself
    "WITH": _DML,
    "INSERT": {"SELECT", "EXEC", "EXECUTE"},
    "UPDATE": {"SET"},
    "ALTER": {"ALTER", "DROP", "SET"},
}
_WHOLE_START = re.compile(
    r"INSERT INTO|DELETE FROM|MERGE INTO|CREATE |TRUNCATE (?!\()|UPDATE (?!SET|BY|\*|WHEN|;)"
    r"|(DROP|ALTER) (TABLE|VIEW)|CALL \S* [(.]"
)
_BLOCK_END = re.compile(r"END( ;| IF| LOOP|$)")
_GOES_ON = {"THEN", "DO", "FOR", "ON", "AS", ",", "GRANT", "REVOKE", "EXPLAIN", "KEY", "OR"}


def statement_end(tokens: Sequence[Token], start: int, text: str) -> int:
    """At a semicolon, or before a line that can only be the start of something else."""
    awaits_write = tokens[start].word == "WITH"
    for at in outermost(tokens, start):
        if tokens[at].word == ";":
            return max(at, start + 1)
        if at == start or tokens[at - 1].word in _GOES_ON:
            continue
        if awaits_write and tokens[at].word in _DML:
            awaits_write = False
        elif _line_breaks_before(tokens, at, text):
            words = opening_words(tokens[at : at + 3])
            if _WHOLE_START.match(words) or _BLOCK_END.match(words):
                return at
    return len(tokens)


def lacks_semicolon(tokens: Sequence[Token], start: int, end: int, text: str) -> bool:
    """A blank line between two writes will do for one, as it does in many SQL editors."""
    if end == len(tokens) or ";" in (tokens[end].word, tokens[start].word):
        return False
    are_writes = all(_WHOLE_START.match(opening_words(tokens[at : at + 3])) for at in (start, end))
    return not are_writes or _line_breaks_before(tokens, end, text) < 2


def _line_breaks_before(tokens: Sequence[Token], at: int, text: str) -> int:
    return text.count("\n", tokens[at - 1].end, tokens[at].start)


def tsql_statement_end(tokens: Sequence[Token], start: int) -> int:
    verb = tokens[start].word
    awaited = _AWAITS.get(verb, set())
    for at in outermost(tokens, start + 1):
        before, word = tokens[at - 1].word, tokens[at].word
        if word == ";":
            return at
        if word in ("VALUES", "ADD"):
            awaited = set()
        elif word not in _STARTERS or (word == "WITH" and not _starts_cte(tokens, at)):
            continue
        elif word in awaited:
            verb, awaited = (word, _AWAITS.get(word, set())) if verb == "WITH" else (verb, set())
        elif word == "WITH" and before == "AS":
            awaited = {"SELECT"}
        elif not _continues(verb, before, word):
            return at
    return len(tokens)


def _continues(verb: str, before: str, word: str) -> bool:
    if before in _LEADS_ON or (before, word) in _PAIRS:
        return True
    if verb in ("CREATE", "ALTER"):  # a foreign key's ON DELETE SET NULL
        return (before == "ON" and word in ("DELETE", "UPDATE")) or before in ("DELETE", "UPDATE")
    return verb == "MERGE" and word == "SET"


def _starts_cte(tokens: Sequence[Token], at: int) -> bool:
    following = [token.word for token in tokens[at + 1 : at + 3]]
    return len(following) == 2 and following[0] != "(" and following[1] in ("AS", "(")
