about: --empty with aliases, introspection, incremental models and tests
files:
  models/a.sql: '{{ config(materialized=''table'') }} select 1 as id'
  models/b.sql: '{{ config(materialized=''table'') }} select {{ dbt_utils.star(ref(''a'')) }} from {{ ref(''a'')
    }}'
  models/c.sql: '{{ config(materialized=''incremental'') }} select * from {{ ref(''a'') }}'
  models/d.sql: '{{ config(materialized=''table'') }} select count(*) as n from {{ ref(''a'').render() }}'
  tests/t.sql: select * from {{ ref('a') }}
steps:
- command: build --empty
  expect:
    ok: true
    status:
      a: success
      b: success
      c: success
      d: success
      t: pass
    changed:
      main.a:
        kind: table
        columns: [id INTEGER]
        rows:
        - ['1']
      main.b:
        kind: table
        columns: [id INTEGER]
        rows: []
      main.c:
        kind: table
        columns: [id INTEGER]
        rows: []
      main.d:
        kind: table
        columns: [n BIGINT]
        rows:
        - ['1']
- command: run -s c
  expect:
    ok: true
    status:
      c: success
    changed:
      main.c:
        kind: table
        columns: [id INTEGER]
        rows:
        - ['1']
- command: run -s c --empty
  expect:
    ok: true
    status:
      c: success
    changed: {}
