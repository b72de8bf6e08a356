about: a failing test of two models skips only what lies below both
files:
  models/a.sql: '{{ config(materialized=''table'') }} select 1 as id'
  models/b.sql: '{{ config(materialized=''table'') }} select 2 as id'
  models/c.sql: select * from {{ ref('a') }}
  models/d.sql: select a.id from {{ ref('a') }} a, {{ ref('b') }} b
  models/e.sql: '{{ config(materialized=''ephemeral'') }} select * from {{ ref(''d'') }}'
  models/f.sql: select * from {{ ref('e') }}
  tests/same.sql: select * from {{ ref('a') }} except select * from {{ ref('b') }}
  tests/on_e.sql: select * from {{ ref('e') }} where false
steps:
- command: build
  expect:
    ok: false
    status:
      a: success
      b: success
      c: success
      d: skipped
      f: skipped
      on_e: skipped
      same: fail
    changed:
      main.a:
        kind: table
        columns: [id INTEGER]
        rows:
        - ['1']
      main.b:
        kind: table
        columns: [id INTEGER]
        rows:
        - ['2']
      main.c:
        kind: view
        columns: [id INTEGER]
        rows:
        - ['1']
