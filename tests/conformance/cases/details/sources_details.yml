about: source schemas, identifiers, quoting and disabled tables
files:
  models/s.yml: |
    sources:
      - name: raw
        schema: "{{ var('s', 'main') }}"
        config: {tags: [src], meta: {a: 1}}
        quoting: {identifier: false}
        tables:
          - {name: one, identifier: "{{ 'real_' ~ 'one' }}", config: {tags: [t1]}}
          - {name: gone, config: {enabled: false}}
  models/a.sql: select *, '{{ source('raw','one') }}' as n from {{ source('raw','one') }}
steps:
- sql: create table real_one as select 1 as id
  command: run -s tag:src+
  expect:
    ok: true
    status:
      a: success
    changed:
      main.a:
        kind: view
        columns: [id INTEGER, n VARCHAR]
        rows:
        - ['1', '"warehouse"."main".real_one']
- command: run -s source:raw+1
  expect:
    ok: true
    status:
      a: success
    changed: {}
- command: run -s source:*+
  expect:
    ok: true
    status:
      a: success
    changed: {}
- write:
    models/b.sql: select * from {{ source('raw','gone') }}
  command: run
  expect:
    ok: false
    status: {}
    changed: {}
