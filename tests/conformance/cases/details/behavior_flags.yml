about: the project's flags widen type_float and make NULLs equal, in a snapshot's listed key too
project:
  flags:
    duckdb_float_as_double: true
    enable_truthy_nulls_equals_macro: true
files:
  models/flagged.sql: |
    select 1::{{ dbt.type_float() }} as wide, {{ dbt.equals('null', 'null') }} as same, {{ dbt.equals('1', 'null') }} as other
  snapshots/history.sql: |
    {% snapshot history %}
    {{ config(strategy='timestamp', updated_at='day', unique_key=['a', 'b']) }}
    select 1 as a, null::int as b, date '2024-01-01' as day
    {% endsnapshot %}
steps:
- command: build
  expect:
    ok: true
    status:
      flagged: success
      history: success
    changed:
      main.flagged:
        kind: view
        columns: [wide DOUBLE, same BOOLEAN, other BOOLEAN]
        rows:
        - ['1.0', 'true', 'false']
      main.history:
        kind: table
        columns: [a INTEGER, b INTEGER, day DATE, dbt_scd_id VARCHAR, dbt_updated_at DATE, dbt_valid_from DATE,
          dbt_valid_to DATE]
        rows:
        - ['1', null, '2024-01-01', 02abffb439a4c933a80ee1d854dd3179, '2024-01-01', '2024-01-01', null]
- command: snapshot
  expect:
    ok: true
    status:
      history: success
    changed: {}
