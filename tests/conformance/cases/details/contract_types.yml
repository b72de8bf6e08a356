about: a contract compares types after aliases, and a view or incremental model can have one
files:
  models/a.sql: select 1.5::decimal(10,2) as d, 'x' as t
  models/b.sql: select 1 as i
  models/c.sql: '{{ config(materialized=''incremental'', on_schema_change=''append_new_columns'', unique_key=''i'')
    }} select ''x'' as t, 1 as i'
  models/d.sql: select [1] as l, timestamptz '2024-01-01 00:00:00+00' as n
  models/e.sql: select 1 as ID
  models/p.yml: |
    models:
      - {name: a, config: {materialized: table, contract: {enforced: true}}, columns: [{name: d, data_type: "decimal(12,3)"}, {name: t, data_type: varchar(10)}]}
      - {name: b, config: {materialized: table, contract: {enforced: true}}, columns: [{name: i, data_type: bigint}]}
      - {name: c, config: {contract: {enforced: true}}, columns: [{name: i, data_type: int, constraints: [{type: not_null}]}, {name: t, data_type: text}]}
      - {name: d, config: {contract: {enforced: true}}, columns: [{name: l, data_type: "int[]"}, {name: n, data_type: timestamptz}]}
      - {name: e, config: {materialized: table, contract: {enforced: true}}, columns: [{name: id, data_type: int}]}
steps:
- command: run
  expect:
    ok: false
    status:
      a: error
      b: error
      c: success
      d: success
      e: error
    changed:
      main.c:
        kind: table
        columns: [i INTEGER, t VARCHAR]
        rows:
        - ['1', x]
      main.d:
        kind: view
        columns: ['l INTEGER[]', n TIMESTAMP WITH TIME ZONE]
        rows:
        - ['[1]', '2024-01-01 00:00:00+00']
- command: run -s c
  expect:
    ok: true
    status:
      c: success
    changed: {}
