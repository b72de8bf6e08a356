about: a string var is rendered when read, a null var is none, and a list is left alone
project:
  vars:
    t: '{{ target.name }}_x'
    nul: null
    xs: ['{{ 1 }}']
    num: 2
    r: '{{ ref(''up'') }}'
files:
  models/up.sql: select 1 as id
  models/a.sql: select $${{ var('t') }}$$ as c0, $${{ var('nul', 'd') }}$$ as c1, $${{ var('xs') }}$$ as c2, $${{
    var('num') + 1 }}$$ as c3, $${{ var('r') }}$$ as c4
steps:
- command: run
  expect:
    ok: true
    status:
      a: success
      up: success
    changed:
      main.a:
        kind: view
        columns: [c0 VARCHAR, c1 VARCHAR, c2 VARCHAR, c3 VARCHAR, c4 VARCHAR]
        rows:
        - [dev_x, None, '[''{{ 1 }}'']', '3', '"warehouse"."main"."up"']
      main.up:
        kind: view
        columns: [id INTEGER]
        rows:
        - ['1']
