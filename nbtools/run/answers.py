"""The answers that a model's compile-time queries got when it was built."""

from __future__ import annotations

import json
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from nbtools.engines.base import Engine
from nbtools.engines.relation import STATE_SCHEMA, Relation, Rows
from nbtools.errors import scrub
from nbtools.jinja.scope import digest
from nbtools.results.trace import AnswerChange

if TYPE_CHECKING:
    from nbtools.run.job import Job

# Of a longer answer only a digest is kept.
_MOST_ROWS = 1_000
_LONGEST_ROW = 200


def remember(job: Job) -> None:
    """A question about the model's own table is left out: building it changes the answer."""
    engine, own = job.engine, str(job.relation)
    answers = {
        _question(sql): {"default": scrub(repr(default))}
        for sql, default in job.context.defaults.items()
        if own not in sql
    }
    answers |= {
        _question(sql): _summary(rows) for sql, rows in job.compiled.queries if own not in sql
    }
    before = Answers(engine, job.relation)
    if answers == before.by_question:
        return
    select = f"select {before.name} as relation, {engine.literal(json.dumps(answers))} as answers"
    if not engine.find(before.table):
        job.session.ledger.prepare(job.relation.database)
        engine.create_table(before.table, select)
        return
    engine.changes.delete(before.table, f"relation = {before.name}")
    engine.changes.append(before.table, select)


class Answers:
    def __init__(self, engine: Engine, relation: Relation) -> None:
        self.table = replace(relation, schema=STATE_SCHEMA, identifier="answers", kind=None)
        self.name = engine.literal(relation.label.lower())
        self.by_question: dict[str, Any] = {}
        if engine.find(self.table):
            stored = engine.rows(f"select answers from {self.table} where relation = {self.name}")
            self.by_question = json.loads(stored[0][0]) if stored else {}

    def change(self, sql: str, rows: Rows) -> AnswerChange | None:
        """None if the answer is the same, but for its order, or the build never asked."""
        then, now = self.by_question.get(_question(sql)), _summary(rows)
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
        summary["rows"] = sorted(scrub(text)[:_LONGEST_ROW] for text in texts)
    return summary
