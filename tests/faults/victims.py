"""What runs in the processes that the tests kill or starve."""

import itertools
import resource

import nbtools

ROWS = (
    "select range as id, {{ var('n') }} as n,"
    " date '2024-01-01' + {{ var('n') }} as day from range(SIZE)"
)
NOTED = "post_hook='insert into noted values ({{ var(\"n\") }})'"
KEYED = "materialized='incremental', unique_key='id', incremental_strategy="
CONFIGS = {
    "view": "materialized='view'",
    "table": "materialized='table'",
    "append": "materialized='incremental'",
    "delete+insert": KEYED + "'delete+insert'",
    "merge": KEYED + "'merge'",
    "custom strategy": KEYED + "'reload'",
    "custom materialization": "materialized='plain'",
    "snapshot": "materialized='snapshot', strategy='timestamp', unique_key='id', updated_at='day'",
}
MACROS = """
{% macro get_incremental_reload_sql(arg_dict) %}
  delete from {{ arg_dict.target_relation }} where id % 2 = 0;
  {{ get_incremental_append_sql(arg_dict) }}
{% endmacro %}
{% materialization plain, default %}
  {% do run_query('create or replace table ' ~ this ~ ' as ' ~ sql) %}{{ run_hooks(post_hooks) }}
{% endmaterialization %}
"""


def project_for(path, kind, size):
    project = nbtools.Project(path)
    project.macros(MACROS)
    text = f"{{{{ config({CONFIGS[kind]}, {NOTED}) }}}} {ROWS.replace('SIZE', str(size))}"
    if kind == "snapshot":
        text = f"{{% snapshot built %}}{text}{{% endsnapshot %}}"
    project.model("built", text)
    project.query("create table if not exists noted (n int)")
    return project


def last_noted(project):
    return project.connection.execute("select coalesce(max(n), 0) from noted").fetchone()[0]


def build_for_ever(path, kind, size, started):
    project = project_for(path, kind, size)
    for n in itertools.count(last_noted(project) + 1):
        project.build(vars={"n": n})
        started.set()


def build_on_a_full_disk(path, said):
    project = project_for(path, "table", 3_000_000)
    resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size,) * 2)
    try:
        project.model(
            "built", "{{ config(materialized='table') }} select random() as n from range(3000000)"
        )
        project.run()
    except nbtools.Error as error:
        said.put(str(error))
    else:
        said.put("it ran")
