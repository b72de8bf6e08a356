"""Examining a key beside one GROUP BY, and re-running a macro-heavy model beside dbt."""

import contextlib
import io
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

import nbtools
from benchmarks import peers
from benchmarks.projects import dbt_project, write_files
from benchmarks.timing import Comparison, Timing, fastest, timed
from nbtools.jinja import macros

KEY = "{{ dbt_utils.generate_surrogate_key(['shop', 'code']) }}"
ORDERS = """{{ config(materialized='table') }}
select 'shop ' || i % 20 as shop, i // 60 as code,
  ['new', 'paid', 'void'][i // 20 % 3 + 1] as status
from range(1200) as r(i)"""
HEAVY = f"""{{{{ config(materialized='table') }}}}
select
  {KEY} as order_key,
  {{{{ dbt_utils.star(ref('orders'), except=['status']) }}}},
  {{{{ dbt_utils.pivot('status', dbt_utils.get_column_values(ref('orders'), 'status')) }}}},
  EDIT as edit
from {{{{ ref('orders') }}}}
group by all"""
edits = map(str, itertools.count(1000))


def edited() -> str:
    return HEAVY.replace("EDIT", next(edits))


def keys(label: str, rows: int, code: str) -> Comparison:
    with nbtools.Project() as project:
        project.connection.execute(
            f"create table lines as select 'shop ' || n % 97 as shop, n::text as code from"
            f" (select {code} as n from range({rows}) as r(i))"
            " union all values ('x-', 'y'), ('x', '-y')"
        )
        project.model("key", KEY)
        project.model("keyed", f"select {KEY} as line_key from lines")
        by_hand = (
            f"select count(*) from (select {project.compile('key')} as line_key, count(*)"
            " from lines group by line_key having count(*) > 1)"
        )

        def examine() -> None:
            found = project.keys("keyed")
            found._repr_html_()
            assert len(found.collisions) == 2

        repeat = 1 if rows > 1_000_000 else 5
        theirs = timed(lambda: project.connection.execute(by_hand).fetchall(), repeat=repeat)
        ours = timed(examine, repeat=repeat)
    target = 2 if rows > 1_000_000 else None
    return Comparison(f"keys, {rows:,} rows, {label}", ours, "one GROUP BY", theirs, within=target)


def in_a_cell() -> Timing:
    shell: Any = InteractiveShell.instance()
    shell.run_line_magic("reload_ext", "nbtools")
    with contextlib.redirect_stdout(io.StringIO()):
        shell.run_cell_magic("model", "orders", ORDERS)
        return timed(lambda: shell.run_cell_magic("model", "heavy", edited()), repeat=50)


def in_dbt(folder: Path) -> Timing:
    """dbt is given our dbt_utils as its package, since the real one would have to be fetched."""
    builtin = Path(macros.__file__).with_name("builtin") / "dbt_utils"
    package = {f"macros/{file.name}": file.read_text() for file in builtin.glob("*.sql")}
    write_files(
        folder / "dbt_packages/dbt_utils", {"dbt_project.yml": "name: dbt_utils", **package}
    )
    dbt_project(folder, {"models/orders.sql": ORDERS, "models/heavy.sql": edited()})
    with peers.WarmDbt(folder) as dbt:
        dbt.invoke("run")
        return fastest(
            lambda: dbt.invoke("run", "--select", "heavy"),
            before=lambda: write_files(folder, {"models/heavy.sql": edited()}),
        )


def compare(folder: Path) -> Iterator[Comparison]:
    label = "edit a cell with star, pivot and a key"
    yield Comparison(label, in_a_cell(), "dbt warm", in_dbt(folder), faster=20)
    yield keys("all different", 100_000, "i")
    yield keys("all different", 10_000_000, "i")
    yield keys("each twice", 10_000_000, "i // 2")
