about: what a template sees while it is parsed, shown through its tags
files:
  models/up.sql: select 1 as id
  models/seen.sql: '{% set r = ref(''up'') %}{{ config(meta={''r'': r.identifier, ''inc'': is_incremental(), ''g'':
    graph | length, ''c'': config.get(''materialized'', ''x''), ''cols'': adapter.get_columns_in_relation(r) | length,
    ''rel'': adapter.get_relation(''a'',''b'',''c'') is none, ''lr'': load_result(''x'') is none, ''q'': run_query(''select
    1'') is defined, ''v'': var(''nope'', 3)}) }}select $${{ (config.get(''meta'') or {}) | dictsort }}$$ as c0'
steps:
- command: run
  expect:
    ok: true
    status:
      seen: success
      up: success
    changed:
      main.seen:
        kind: view
        columns: [c0 VARCHAR]
        rows:
        - ['[(''c'', ''''), (''cols'', 0), (''g'', 0), (''inc'', False), (''lr'', True), (''q'', False), (''r'',
            ''seen''), (''rel'', True), (''v'', 3)]']
      main.up:
        kind: view
        columns: [id INTEGER]
        rows:
        - ['1']
