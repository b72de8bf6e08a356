"""The shell command from start to exit, with nothing cached unless it says so, beside dbt's."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks import peers
from benchmarks.projects import NBTOOLS, dbt_project, small_models, timed_process
from benchmarks.timing import Comparison

SEEDS = {
    "riders": "id,name\n" + "".join(f"{n},rider {n}\n" for n in range(100)),
    "rides": "id,rider_id,day,status\n"
    + "".join(f"{n},{n * 7 % 100},2024-03-{n % 28 + 1:02},done\n" for n in range(100)),
    "payments": "id,ride_id,method,cents\n"
    + "".join(f"{n},{n % 100},{('card', 'cash')[n % 2]},{n * 25}\n" for n in range(120)),
}
MARTS = {
    "ride_totals": """{{ config(materialized='table') }}
        select rides.*,
        {% for method in ['card', 'cash'] %}
            sum(case when method = '{{ method }}' then cents else 0 end) as {{ method }},
        {% endfor %}
            sum(cents) as total
        from {{ ref('stg_rides') }} as rides
        left join {{ ref('stg_payments') }} as payments on payments.ride_id = rides.id
        group by all""",
    "rider_totals": """{{ config(materialized='table') }}
        select riders.id, name, min(day) as first_day, count(*) as rides, sum(total) as total
        from {{ ref('stg_riders') }} as riders
        left join {{ ref('ride_totals') }} as rides on rides.rider_id = riders.id
        group by all""",
}
KEY = "{name: id, data_tests: [unique, not_null]}"
STATUS = "{name: status, data_tests: [accepted_values: {arguments: {values: [done, lost]}}]}"
PROPERTIES = f"""
models:
- {{name: stg_riders, columns: [{KEY}]}}
- {{name: stg_rides, columns: [{KEY}, {STATUS}]}}
- name: stg_payments
  columns:
  - {KEY}
  - {{name: method, data_tests: [accepted_values: {{arguments: {{values: [card, cash]}}}}]}}
- {{name: rider_totals, columns: [{KEY}, {{name: name, data_tests: [not_null]}}]}}
- name: ride_totals
  columns:
  - {KEY}
  - {STATUS}
  - {{name: day, data_tests: [not_null]}}
  - {{name: card, data_tests: [not_null]}}
  - {{name: cash, data_tests: [not_null]}}
  - {{name: total, data_tests: [not_null]}}
  - name: rider_id
    data_tests:
    - not_null
    - relationships: {{arguments: {{to: ref('rider_totals'), field: id}}}}
"""


def small_shop() -> dict[str, str]:
    """The size of dbt's jaffle shop: 3 seeds, 5 models and 20 tests."""
    staging = {f"stg_{name}": f"select * from {{{{ ref('{name}') }}}}" for name in SEEDS}
    seeds = {f"seeds/{name}.csv": text for name, text in SEEDS.items()}
    return {**seeds, **as_files(staging | MARTS), "models/properties.yml": PROPERTIES}


def as_files(models: dict[str, str]) -> dict[str, str]:
    return {f"models/{name}.sql": sql for name, sql in models.items()}


def compare(folder: Path) -> Iterator[Comparison]:
    for label, command, files, target in (
        ("build 3 seeds, 5 models and 20 tests", "build", small_shop(), 10),
        ("run 300 small models", "run", as_files(small_models(300)), 8),
        ("parse 2,000 models", "parse", as_files(small_models(2000)), 10),
    ):
        project = dbt_project(folder / command, files)

        def forget(project: Path = project) -> None:
            shutil.rmtree(project / "target", ignore_errors=True)
            (project / "warehouse.duckdb").unlink(missing_ok=True)

        ours = timed_process([NBTOOLS, command], project, before=forget, repeat=3)
        dbt = [peers.program("dbt"), command, "--no-version-check"]
        theirs = timed_process(dbt, project, before=forget, repeat=1)
        yield Comparison(f"{label}, as a cold process", ours, "dbt", theirs, faster=target)
        if command == "run":  # over built tables, of which ours also keeps the diffs
            theirs = timed_process(dbt, project, repeat=1)
            forget()
            ours = timed_process([NBTOOLS, command], project, repeat=3)
            yield Comparison("run them again, as a cold process", ours, "dbt", theirs)
