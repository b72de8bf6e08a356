about: dbt's default__ statements know none of dbt-duckdb's configs; by_name wins over set_expressions; `fail` minds
  a name's case
files:
  macros/strategies.sql: |
    {% macro get_incremental_plain_merge_sql(a) %}
      {{ dbt.default__get_merge_sql(a.target_relation, a.temp_relation, 'id', a.dest_columns) }}
    {% endmacro %}

    {% macro get_incremental_plain_replace_sql(a) %}
      {{ dbt.default__get_delete_insert_merge_sql(
        a.target_relation, a.temp_relation, ['id', 'lower(v)'], a.dest_columns, ['DBT_INTERNAL_DEST.id > 1']) }}
    {% endmacro %}
  models/plain_merge.sql: |
    {{ config(materialized='incremental', incremental_strategy='plain_merge', merge_update_condition='false') }}
    select * from arrivals
  models/plain_replace.sql: |
    {{ config(materialized='incremental', incremental_strategy='plain_replace') }}
    select * from arrivals
  models/by_name.sql: |
    {{ config(materialized='incremental', incremental_strategy='merge', unique_key='id', merge_clauses={
      'when_matched': [{'action': 'update', 'mode': 'by_name', 'set_expressions': {'v': 'null'}}]}) }}
    select * from arrivals
  models/recased.sql: |
    {{ config(materialized='incremental', on_schema_change='fail', indexes=[{'columns': ['id']}, {'columns': ['id']}]) }}
    select id, v as {{ 'V' if is_incremental() else 'v' }} from arrivals
steps:
- sql: create table arrivals as from (values (1, 'a'), (2, 'b')) t(id, v)
  command: run
  expect:
    ok: true
    status:
      by_name: success
      plain_merge: success
      plain_replace: success
      recased: success
    changed:
      main.by_name:
        kind: table
        columns: [id INTEGER, v VARCHAR]
        rows:
        - ['1', a]
        - ['2', b]
      main.plain_merge:
        kind: table
        columns: [id INTEGER, v VARCHAR]
        rows:
        - ['1', a]
        - ['2', b]
      main.plain_replace:
        kind: table
        columns: [id INTEGER, v VARCHAR]
        rows:
        - ['1', a]
        - ['2', b]
      main.recased:
        kind: table
        columns: [id INTEGER, v VARCHAR]
        rows:
        - ['1', a]
        - ['2', b]
- sql: update arrivals set v = upper(v)
  command: run
  expect:
    ok: false
    status:
      by_name: success
      plain_merge: success
      plain_replace: success
      recased: error
    changed:
      main.by_name:
        kind: table
        columns: [id INTEGER, v VARCHAR]
        rows:
        - ['1', A]
        - ['2', B]
      main.plain_merge:
        kind: table
        columns: [id INTEGER, v VARCHAR]
        rows:
        - ['1', A]
        - ['2', B]
      main.plain_replace:
        kind: table
        columns: [id INTEGER, v VARCHAR]
        rows:
        - ['1', A]
        - ['1', a]
        - ['2', B]
