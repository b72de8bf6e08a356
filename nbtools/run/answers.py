"""The answers that a model's compile-time queries got when it was built."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from nbtools.engines.relation import Relation, Rows
from nbtools.errors import scrub
from nbtools.jinja.scope import digest
from nbtools.results.trace import AnswerChange

# Of a longer answer only a digest is kept.
_MOST_ROWS = 500
_LONGEST_ROW = 200


def summarize(
    own: Relation, queries: Sequence[tuple[str, Rows]], defaults: Mapping[str, Any]
) -> dict[str, Any]:
    """What the ledger keeps. A question about the model's own table changes with every build."""
    name = str(own)
    answers = {sql: {"default": scrub(repr(default))} for sql, default in defaults.items()}
    answers |= {sql: _summary(rows) for sql, rows in queries if name not in sql}
    return {_question(sql): answer for sql, answer in answers.items() if name not in sql}


def change(built_with: Mapping[str, Any], sql: str, rows: Rows) -> AnswerChange | None:
    """None if the answer is the same, but for its order, or the build never asked."""
    then, now = built_with.get(_question(sql)), _summary(rows)
    if then is None or then.get("digest") == now["digest"]:
        return None
    if "default" in then:
        return AnswerChange(tuple(now.get("rows", ())), (), then["default"])
    if "rows" not in then or "rows" not in now:
        return AnswerChange((), ())
    old, new = Counter(then["rows"]), Counter(now["rows"])
    return AnswerChange(tuple(new - old), tuple(old - new))


def _question(sql: str) -> str:
    return digest(sql.split())


def _summary(answer: Rows) -> dict[str, Any]:
    summary: dict[str, Any] = {"digest": digest(sorted(map(repr, answer.rows)))}
    if len(answer.rows) <= _MOST_ROWS:
        texts = (
            " ".join("NULL" if v is None else str(v) or "''" for v in row) for row in answer.rows
        )
        hidden = scrub("\0".join(texts)).split("\0") if answer.rows else []
        summary["rows"] = sorted(text[:_LONGEST_ROW] for text in hidden)
    return summary
