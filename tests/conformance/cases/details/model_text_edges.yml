about: models with a header, a pivot, a FROM-first query, duplicate columns or nothing at all
files:
  models/h.sql: '{{ config(materialized=''table'', sql_header=''create or replace temp macro two() as 2;'') }} select
    two() as n'
  models/h2.sql: '{{ config(materialized=''table'') }}{% call set_sql_header(config) %}create or replace temp macro
    three() as 3;{% endcall %} select three() as n'
  models/p.sql: '{{ config(materialized=''table'') }} pivot (select ''a'' as k, 1 as v) on k using sum(v)'
  models/d.sql: '{{ config(materialized=''table'') }} select 1 as a, 2 as a'
  models/dv.sql: select 1 as a, 2 as a
  models/nul.sql: '{{ config(materialized=''table'') }} select null as a'
  models/blank.sql: -- nothing
  models/par.sql: (select 1 as a) union all (select 2)
steps:
- command: run
  expect:
    ok: false
    status:
      blank: error
      d: success
      dv: success
      h: success
      h2: success
      nul: success
      p: success
      par: success
    changed:
      main.d:
        kind: table
        columns: [a INTEGER, a_1 INTEGER]
        rows:
        - ['1', '2']
      main.dv:
        kind: view
        columns: [a INTEGER, a_1 INTEGER]
        rows:
        - ['1', '2']
      main.h:
        kind: table
        columns: [n INTEGER]
        rows:
        - ['2']
      main.h2:
        kind: table
        columns: [n INTEGER]
        rows:
        - ['3']
      main.nul:
        kind: table
        columns: [a "NULL"]
        rows:
        - [null]
      main.p:
        kind: table
        columns: [a HUGEINT]
        rows:
        - ['1']
      main.par:
        kind: view
        columns: [a INTEGER]
        rows:
        - ['1']
        - ['2']
