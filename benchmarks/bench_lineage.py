"""The graph's first picture, and one column's lineage beside sqlglot's, model by model."""

from collections.abc import Iterator
from pathlib import Path

from sqlglot import exp
from sqlglot.lineage import lineage
from sqlglot.schema import ensure_schema

import nbtools
from benchmarks.projects import small_models
from benchmarks.timing import Comparison, timed
from nbtools import views
from nbtools.analysis.lineage import catalog

COLUMNS = [f"c{number}" for number in range(20)]


def compare(folder: Path) -> Iterator[Comparison]:
    for count in (20, 2000):
        yield _first_picture(count)
    for depth in (3, 30):
        yield from _one_column(depth)


def _first_picture(count: int) -> Comparison:
    with nbtools.Project() as project:
        for name, sql in small_models(count).items():
            project.model(name, sql)
        project.run()

        def draw() -> None:
            graph = project.lineage()
            assert views.text(graph) and views.html(graph).count("<rect") == count

        return Comparison(f"graph of {count:,} models", timed(draw, repeat=2), under=1)


def _model(parent: str) -> str:
    return f"""
    with source as (select * from {{{{ ref('{parent}') }}}}),
    priced as (
        select s.id, {", ".join(f"coalesce(s.{name}, 0) + r.rate as {name}" for name in COLUMNS)}
        from source as s left join {{{{ ref('rates') }}}} as r on s.id = r.id
        where s.c1 is not null
    )
    select * from priced"""


def _one_column(depth: int) -> Iterator[Comparison]:
    with nbtools.Project() as project:
        project.seed(project.query(f"select 1 as id, 1 as {', 1 as '.join(COLUMNS)}"), "m0")
        project.seed(project.query("select 1 as id, 1 as rate"), "rates")
        names = [f"m{number}" for number in range(1, depth + 1)]
        for number, name in enumerate(names):
            project.model(name, "{{ config(materialized='table') }}" + _model(f"m{number}"))
        project.run()
        # sqlglot is handed the compiled SQL and the schema; ours compiles and looks them up.
        compiled = {name: project.compile(name) for name in names}
        tables = {name: dict.fromkeys(["id", *COLUMNS], "int") for name in ["m0", *names]}
        schema = ensure_schema(
            {"memory": {"main": {**tables, "rates": {"id": "int", "rate": "int"}}}},
            dialect="duckdb",
        )
        expected = {"m0.c7", "rates.rate"}

        def theirs() -> None:
            waiting, roots = [(names[-1], "c7")], set()
            for model, column in waiting:
                if model not in compiled:
                    roots.add(f"{model}.{column}")
                    continue
                nodes = lineage(column, compiled[model], schema, dialect="duckdb").walk()
                leaves = (node for node in nodes if isinstance(node.expression, exp.Table))
                waiting += {(leaf.expression.name, leaf.name.split(".")[-1]) for leaf in leaves}
            assert roots == expected

        def ours() -> None:
            assert project.lineage(names[-1], "c7").sources == expected

        peer = timed(theirs, repeat=3)
        label = f"a column through {depth} models"
        cold = timed(ours, before=catalog.READINGS.clear, repeat=3)
        yield Comparison(label, cold, "sqlglot lineage", peer, faster=2 if depth > 10 else None)
        yield Comparison(f"{label}, cached", timed(ours, repeat=3), "sqlglot lineage", peer)
