about: a broken ephemeral model fails its readers, and can be tested
files:
  models/e.sql: '{{ config(materialized=''ephemeral'') }} {% if execute %}{{ exceptions.raise_compiler_error(''boom'')
    }}{% endif %} select 1 as id'
  models/r.sql: select * from {{ ref('e') }}
  models/ok.sql: '{{ config(materialized=''ephemeral'', alias=''other'') }} select 1 as id'
  models/r2.sql: |-
    /* with */ -- with
     with x as (select * from {{ ref('ok') }}) select '{{ ref('ok') }}' as n, * from x
  models/p.yml: |
    models:
      - name: ok
        columns: [{name: id, data_tests: [unique]}]
steps:
- command: build
  expect:
    ok: false
    status:
      r: skipped
      r2: success
      unique_ok_id: pass
    changed:
      main.r2:
        kind: view
        columns: [n VARCHAR, id INTEGER]
        rows:
        - [__dbt__cte__other, '1']
