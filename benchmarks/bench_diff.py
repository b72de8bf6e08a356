"""A keyed diff of two tables beside SQLMesh and datacompy, and page turns on a huge diff."""

from collections.abc import Iterator
from pathlib import Path

import nbtools
from benchmarks.peers import Warm
from benchmarks.timing import Comparison, Timing, timed

TABLES = """
create or replace table before as
select i as id, i % 1000 as customer, i * 7 % 1000 / 10 as amount, 'note ' || i % 5000 as note,
    date '2020-01-01' + (i % 900)::int as day
from range({rows}) as t(i);
create or replace table after as
select * replace (amount + (id % 100 = 0)::int as amount) from before where id % 1000 <> 1
union all select * replace (id + {rows} as id) from before where id % 1000 = 2;
"""
SHUFFLE = """
create or replace table before as from before order by hash(id, 1);
create or replace table after as from after order by hash(id, 2);
"""
FULL_JOIN = """
create or replace temp table changed as from before full join after on before.id = after.id
where before.id is distinct from after.id or before.customer <> after.customer
    or before.amount <> after.amount or before.note <> after.note or before.day <> after.day
"""
SQLMESH_SETUP = """
import duckdb
from sqlmesh.core.engine_adapter import DuckDBEngineAdapter
from sqlmesh.core.table_diff import TableDiff
connection = duckdb.connect()
adapter = DuckDBEngineAdapter(lambda: connection)
"""
SQLMESH_DIFF = """
diff = TableDiff(adapter, "main.before", "main.after", on=["id"]).row_diff()
assert diff.partial_match_count == {updated}
"""
DATACOMPY_READ = "before, after = duckdb.table('before').df(), duckdb.table('after').df()"
DATACOMPY_DIFF = """
diff = datacompy.PandasCompare(before, after, join_columns="id")
assert len(diff.intersect_rows) - diff.count_matching_rows() == {updated}
"""


def compare(folder: Path) -> Iterator[Comparison]:
    for rows in (3_000, 3_000_000):
        yield from _keyed(folder, rows)
    yield from _keyed(folder, 3_000_000, is_shuffled=True)
    yield from _page_turns()


def _keyed(folder: Path, rows: int, is_shuffled: bool = False) -> Iterator[Comparison]:
    tables = TABLES.format(rows=rows) + SHUFFLE * is_shuffled
    updated, is_large = rows // 100, rows > 1_000_000
    project = nbtools.Project()
    project.connection.execute(tables)

    def diff() -> None:
        result = project.diff("before", "after", key=["id"])
        assert result.counts["updated"] == updated and result.sample and result.changes_per_column

    label = f"keyed diff of {rows:,}{' shuffled' * is_shuffled} rows"
    ours = timed(diff, repeat=3)
    bare = timed(lambda: project.connection.execute(FULL_JOIN), repeat=3)
    yield Comparison(label, ours, "one bare full join", bare)
    project.close()
    with Warm("sqlmesh", folder) as peer:
        peer.run(f"{SQLMESH_SETUP}\nconnection.execute({tables!r})")
        theirs = peer.timed(SQLMESH_DIFF.format(updated=updated), repeat=2)
    yield Comparison(label, ours, "SQLMesh table_diff", theirs, faster=2 if is_large else None)
    with Warm("datacompy", folder) as peer:
        peer.run(f"import datacompy, duckdb\nduckdb.execute({tables!r})")
        reading = peer.timed(DATACOMPY_READ, repeat=1)
        theirs = peer.timed(DATACOMPY_DIFF.format(updated=updated), repeat=1)
    target = 10 if is_large else None
    yield Comparison(label, ours, "datacompy, given frames", theirs, faster=target)
    both = Timing(theirs.wall + reading.wall, theirs.cpu + reading.cpu)
    yield Comparison(label, ours, "datacompy, reading the tables", both, faster=target)


def _page_turns() -> Iterator[Comparison]:
    project = nbtools.Project()
    project.connection.execute(
        "create view before as select range as id, range % 977 as amount from range(10000000);"
        "create view after as select id, amount + 1 as amount from before"
    )
    diff = project.diff("before", "after", key=["id"])
    turns = {
        "page": lambda: diff.page(offset=200),
        "last page": lambda: diff.page(offset=diff.total - 20),
        "sorted page": lambda: diff.page(sort="amount", descending=True, offset=200),
        "page of a search": lambda: diff.page(search="977", offset=200),
    }
    for name, turn in turns.items():
        yield Comparison(f"{name} of a 10,000,000-row diff", timed(turn, repeat=2), under=0.2)
    project.close()
