about: unit tests with SQL rows, no rows, a macro override and an ephemeral input
files:
  models/e.sql: '{{ config(materialized=''ephemeral'') }} select 1 as id'
  models/r.sql: select 1 as id, date '2024-01-01' as d, 1.5::decimal(4,2) as x, true as b
  models/a.sql: select id + 1 as id from {{ ref('e') }}
  models/b.sql: select * from {{ ref('r') }} where id > 5
  models/c.sql: select {{ dbt_utils.star(ref('r')) }}, {{ dbt.current_timestamp() }}::date > '2021-01-01' as t from
    {{ ref('r') }}
  models/d.sql: select * from {{ ref('r') }}
  models/f.sql: select * from {{ ref('r') }}
  models/u.yml: |
    unit_tests:
      - {name: ua, model: a, given: [{input: "ref('e')", format: sql, rows: select 4 as id}], expect: {format: sql, rows: select 5 as id}}
      - {name: ub, model: b, given: [{input: "ref('r')", rows: []}], expect: {rows: []}}
      - {name: uc, model: c, overrides: {macros: {dbt_utils.star: id, dbt.current_timestamp: "date '2020-01-01'"}}, given: [{input: "ref('r')", rows: [{id: 2}]}], expect: {rows: [{id: 2, t: false}]}}
      - {name: ud, model: d, given: [{input: "ref('r')", rows: [{id: 2, d: 2024-02-02, x: 1.5, b: false}, {id: 2}]}], expect: {format: csv, rows: "id,d,x,b\n2,2024-02-02,1.50,false\n2,,,\n"}}
      - {name: uf, model: f, given: [{input: "ref('r')", rows: [{id: 2}, {id: 2}]}], expect: {rows: [{id: 2}]}}
steps:
- command: run
  expect:
    ok: true
    status:
      a: success
      b: success
      c: success
      d: success
      f: success
      r: success
    changed:
      main.a:
        kind: view
        columns: [id INTEGER]
        rows:
        - ['2']
      main.b:
        kind: view
        columns: [id INTEGER, d DATE, 'x DECIMAL(4,2)', b BOOLEAN]
        rows: []
      main.c:
        kind: view
        columns: [id INTEGER, d DATE, 'x DECIMAL(4,2)', b BOOLEAN, t BOOLEAN]
        rows:
        - ['1', '2024-01-01', '1.50', 'true', 'true']
      main.d:
        kind: view
        columns: [id INTEGER, d DATE, 'x DECIMAL(4,2)', b BOOLEAN]
        rows:
        - ['1', '2024-01-01', '1.50', 'true']
      main.f:
        kind: view
        columns: [id INTEGER, d DATE, 'x DECIMAL(4,2)', b BOOLEAN]
        rows:
        - ['1', '2024-01-01', '1.50', 'true']
      main.r:
        kind: view
        columns: [id INTEGER, d DATE, 'x DECIMAL(4,2)', b BOOLEAN]
        rows:
        - ['1', '2024-01-01', '1.50', 'true']
- command: test
  expect:
    ok: false
    status:
      a: pass
      b: pass
      c: pass
      d: pass
      f: fail
    changed: {}
