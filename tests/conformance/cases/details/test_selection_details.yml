about: tests are selected by name, type, tag and parent
files:
  models/a.sql: '{{ config(materialized=''table'') }} select 1 as id'
  models/b.sql: '{{ config(tags=[''t'']) }} select * from {{ ref(''a'') }}'
  tests/both.sql: select * from {{ ref('a') }} except select * from {{ ref('b') }}
  models/p.yml: |
    models:
      - name: a
        columns:
          - name: id
            config: {tags: [col]}
            data_tests: [unique, {not_null: {config: {tags: [own]}}}]
      - name: b
        columns:
          - {name: id, data_tests: [{relationships: {arguments: {to: "ref('a')", field: id}}}, {not_null: {config: {enabled: false}}}]}
steps:
- command: run
  expect:
    ok: true
    status:
      a: success
      b: success
    changed:
      main.a:
        kind: table
        columns: [id INTEGER]
        rows:
        - ['1']
      main.b:
        kind: view
        columns: [id INTEGER]
        rows:
        - ['1']
- command: test -s tag:t
  expect:
    ok: true
    status:
      both: pass
      relationships_b_id__id__ref_a_: pass
    changed: {}
- command: test -s tag:col
  expect:
    ok: true
    status:
      not_null_a_id: pass
      unique_a_id: pass
    changed: {}
- command: test -s tag:own
  expect:
    ok: true
    status:
      not_null_a_id: pass
    changed: {}
- command: test -s test_type:singular
  expect:
    ok: true
    status:
      both: pass
    changed: {}
- command: test -s test_name:unique
  expect:
    ok: true
    status:
      unique_a_id: pass
    changed: {}
- command: test -s a --indirect-selection cautious
  expect:
    ok: true
    status:
      not_null_a_id: pass
      unique_a_id: pass
    changed: {}
- command: test -s a --exclude b
  expect:
    ok: true
    status:
      not_null_a_id: pass
      unique_a_id: pass
    changed: {}
- command: test -s a,test_type:generic
  expect:
    ok: true
    status:
      not_null_a_id: pass
      relationships_b_id__id__ref_a_: pass
      unique_a_id: pass
    changed: {}
- command: build -s a
  expect:
    ok: true
    status:
      a: success
      both: pass
      not_null_a_id: pass
      relationships_b_id__id__ref_a_: pass
      unique_a_id: pass
    changed: {}
- command: build -s b --indirect-selection buildable
  expect:
    ok: true
    status:
      b: success
      both: pass
      relationships_b_id__id__ref_a_: pass
    changed: {}
- command: test -s a b --indirect-selection cautious
  expect:
    ok: true
    status:
      both: pass
      not_null_a_id: pass
      relationships_b_id__id__ref_a_: pass
      unique_a_id: pass
    changed: {}
- command: test -s +b,a
  expect:
    ok: true
    status:
      both: pass
      not_null_a_id: pass
      relationships_b_id__id__ref_a_: pass
      unique_a_id: pass
    changed: {}
