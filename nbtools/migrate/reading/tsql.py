"""Where a T-SQL statement ends, given that semicolons are optional."""

from __future__ import annotations

from collections.abc import Sequence

from nbtools.migrate.reading.tokens import Token, outermost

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


def statement_end(tokens: Sequence[Token], start: int) -> int:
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
