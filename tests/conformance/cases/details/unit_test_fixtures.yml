about: a seed given without rows keeps its own; expected SQL needs the model's columns, and may have more
files:
  seeds/codes.csv: |
    id,code
    1,a
  models/whole.sql: |
    select * from {{ ref('codes') }}
  models/more.sql: |
    select * from {{ ref('codes') }}
  models/fewer.sql: |
    select * from {{ ref('codes') }}
  models/schema.yml: |
    unit_tests:
      - {name: of_whole, model: whole, given: [{input: ref('codes')}], expect: {rows: [{id: 1}]}}
      - name: of_more
        model: more
        given: [{input: ref('codes'), rows: []}]
        expect: {format: sql, rows: "select 1 as id, 'a' as code, 2 as extra where false"}
      - name: of_fewer
        model: fewer
        given: [{input: ref('codes'), rows: [{id: 1}]}]
        expect: {format: sql, rows: select 1 as id}
steps:
- command: seed
  expect:
    ok: true
    status:
      codes: success
    changed:
      main.codes:
        kind: table
        columns: [id INTEGER, code VARCHAR]
        rows:
        - ['1', a]
- command: test
  expect:
    ok: false
    status:
      fewer: error
      more: pass
      whole: pass
    changed: {}
