about: a failing on-run-start hook
project:
  on-run-start: ['{{ var(''h'', ''select 1'') }}', select 2]
  on-run-end: create or replace table ended as select {{ results | length }} as n
files:
  models/a.sql: select nope
  models/b.sql: select 1 as id
steps:
- command: run
  expect:
    ok: false
    status:
      a: error
      b: success
      shop-on-run-end-0: success
      shop-on-run-start-0: success
      shop-on-run-start-1: success
    changed:
      main.b:
        kind: view
        columns: [id INTEGER]
        rows:
        - ['1']
      main.ended:
        kind: table
        columns: [n INTEGER]
        rows:
        - ['2']
- write:
    models/a.sql: select 1 as id
  command: 'run --vars ''{h: select nope}'''
  expect:
    ok: false
    status:
      a: success
      b: success
      shop-on-run-end-0: success
      shop-on-run-start-0: error
      shop-on-run-start-1: skipped
    changed:
      main.a:
        kind: view
        columns: [id INTEGER]
        rows:
        - ['1']
      main.ended:
        kind: table
        columns: [n INTEGER]
        rows:
        - ['3']
