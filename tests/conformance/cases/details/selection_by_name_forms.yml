about: selectors by file, folder, package and dotted path
files:
  models/staging/stg_a.sql: select 1 as id
  models/staging/deep/stg_b.sql: select * from {{ ref('stg_a') }}
  models/marts/m.sql: select * from {{ ref('stg_b') }}
steps:
- command: run -s 'staging.deep'
  expect:
    ok: false
    status:
      stg_b: error
    changed: {}
- command: run -s 'shop.marts'
  expect:
    ok: false
    status:
      m: error
    changed: {}
- command: run -s 'staging.*'
  expect:
    ok: true
    status:
      stg_a: success
      stg_b: success
    changed:
      main.stg_a:
        kind: view
        columns: [id INTEGER]
        rows:
        - ['1']
      main.stg_b:
        kind: view
        columns: [id INTEGER]
        rows:
        - ['1']
- command: run -s 'models/staging/deep'
  expect:
    ok: true
    status:
      stg_b: success
    changed: {}
- command: run -s 'stg_a.sql'
  expect:
    ok: true
    status:
      stg_a: success
    changed: {}
- command: run -s 'file:m.sql'
  expect:
    ok: true
    status:
      m: success
    changed:
      main.m:
        kind: view
        columns: [id INTEGER]
        rows:
        - ['1']
- command: run -s 'path:models/staging/*.sql'
  expect:
    ok: true
    status:
      stg_a: success
    changed: {}
- command: run -s '*_b'
  expect:
    ok: true
    status:
      stg_b: success
    changed: {}
- command: run -s 'shop'
  expect:
    ok: true
    status:
      m: success
      stg_a: success
      stg_b: success
    changed: {}
- command: run -s 'package:this'
  expect:
    ok: true
    status:
      m: success
      stg_a: success
      stg_b: success
    changed: {}
- command: run -s 'deep'
  expect:
    ok: true
    status: {}
    changed: {}
- command: run -s '1+m'
  expect:
    ok: true
    status:
      m: success
      stg_b: success
    changed: {}
- command: run -s 'stg_a+1'
  expect:
    ok: true
    status:
      stg_a: success
      stg_b: success
    changed: {}
- command: run -s 'fqn:*'
  expect:
    ok: true
    status:
      m: success
      stg_a: success
      stg_b: success
    changed: {}
- command: run -s 'resource_type:model,staging'
  expect:
    ok: true
    status:
      stg_a: success
      stg_b: success
    changed: {}
- command: run -s 'stg_?'
  expect:
    ok: true
    status:
      stg_a: success
      stg_b: success
    changed: {}
- command: run -s nosuch:x
  expect:
    ok: false
    status: {}
    changed: {}
- command: run -s @m+
  expect:
    ok: false
    status: {}
    changed: {}
