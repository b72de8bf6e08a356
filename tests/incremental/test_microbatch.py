import pytest

import nbtools
from nbtools.run.microbatch import periods

CONFIG = {"event_time": "t", "begin": "2023-11-15", "batch_size": "month"}
WINDOWS = {
    "from begin": ({}, False, None, ["202311", "202312", "202401", "202402"]),
    "looking back": ({}, True, None, ["202401", "202402"]),
    "no lookback": ({"lookback": 0, "batch_size": "day"}, True, None, ["20240229"]),
    "years": ({"batch_size": "year"}, False, None, ["2023", "2024"]),
    "hours": ({"batch_size": "hour"}, True, "2024-02-29 22:30", ["20240229T22", "20240229T23"]),
}


@pytest.mark.parametrize(("config", "later", "start", "ids"), WINDOWS.values(), ids=WINDOWS)
def test_periods(config, later, start, ids):
    found = periods(CONFIG | config, is_incremental=later, start=start, end="2024-03-01")
    assert [period.id for period in found] == ids


MISTAKES = {
    "needs the config begin": {"begin": None},
    "Did you mean 'day'": {"batch_size": "days"},
    "begin must be a date": {"begin": "May"},
    "more than 100,000 batches": {"begin": "1900-01-01", "batch_size": "hour"},
}


@pytest.mark.parametrize(("message", "config"), MISTAKES.items())
def test_wrong_configs_are_named(message, config):
    with pytest.raises(nbtools.Error, match=message):
        periods(CONFIG | config, is_incremental=False)


def test_all_periods_are_one_run_even_if_one_fails(project):
    project.connection.execute(
        "create table raw as select current_date - n::int as t, '1' as v from range(2, 5) r(n)"
    )
    project.yaml(
        "sources: [{name: s, schema: main, tables: [{name: raw, config: {event_time: t}}]}]"
    )
    project.model(
        "m",
        """{{ config(materialized='incremental', incremental_strategy='microbatch', event_time='t',
            batch_size='day', lookback=6,
            begin=(modules.datetime.date.today() - modules.datetime.timedelta(6)).isoformat()) }}
        select t, v::int as v from {{ source('s', 'raw') }}""",
    )
    project.run("m")
    assert project.diff("m").counts["inserted"] == 3
    project.connection.execute("update raw set v = if(t = current_date - 3, 'bad', '2')")
    with pytest.raises(nbtools.Error, match="bad") as failure:
        project.run("m")
    assert failure.value.results[0].status == "partial success"
    assert project.diff("m").counts == {"inserted": 2, "updated": 0, "deleted": 2}
    project.undo("m")
    assert list(project.query("select v from m").v) == [1, 1, 1]


def test_the_refs_of_an_ephemeral_parent_are_not_filtered(project):
    days = "select date '2024-01-01' + range::int as t from range(3)"
    project.model("days", "{{ config(event_time='t') }}" + days)
    project.model("all_days", "{{ config(materialized='ephemeral') }} from {{ ref('days') }}")
    project.model(
        "m",
        """{{ config(materialized='incremental', incremental_strategy='microbatch', event_time='t',
            batch_size='year', begin='2024-01-01') }}
        select '{{ model.batch.event_time_start if model.batch }}'::timestamptz as t, count(*) as n
        from {{ ref('all_days') }}""",
    )
    project.run()
    assert set(project.query("from m").n) == {3}
