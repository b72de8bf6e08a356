"""Converting long scripts, beside sqlglot merely translating the same text."""

from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import sqlglot

import nbtools
from benchmarks.timing import Comparison, timed

TABLES = 10
STATEMENTS = (
    "update t{n} set amount = amount + {n}, status = 'seen' where amount > id",
    "insert into t{n} (id, amount) select id, amount from feed where amount > {n}",
    "delete from t{n} where amount < 0 or status = 'void'",
    "update t{n} set amount = f.amount from feed f where f.id = t{n}.id",
    "delete from t{n} using feed f where f.id = t{n}.id and f.amount = {n}",
    "merge into t{n} t using feed f on t.id = f.id when matched then update set amount = f.amount"
    " when not matched then insert (id, amount) values (f.id, coalesce(f.amount, 0))",
    "insert into t{n} values ({n}, 'manual', 1)",
)


def script(length: int) -> str:
    forms = enumerate(islice(cycle(STATEMENTS), length))
    return ";\n".join(form.format(n=number % TABLES) for number, form in forms)


def compare(folder: Path) -> Iterator[Comparison]:
    with nbtools.Project() as project:
        for name in ("feed", *(f"t{number}" for number in range(TABLES))):
            project.connection.execute(f"create table {name} (id int, status text, amount int)")
        for length, under in ((5, None), (200, 1.5), (800, 6)):
            text = script(length)
            yield Comparison(
                f"migrate: convert {length} statements",
                timed(partial(project.migrate, text), repeat=2),
                "sqlglot transpile",
                timed(partial(sqlglot.transpile, text, "duckdb", pretty=True), repeat=2),
                under=under,
            )
        yield Comparison(
            "migrate: convert and verify 5 statements",
            timed(lambda: project.migrate(script(5)).verified, repeat=1),
        )
