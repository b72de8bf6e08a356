about: incremental_where and a unit test leave the tables' SQL alone.
files:
  workflow_settings.yaml: |
    defaultProject: p
    defaultLocation: EU
    defaultDataset: core
    defaultAssertionDataset: checks
  definitions/a.sqlx: |-
    config {type:"incremental", onSchemaChange:"fail"}
    select 1 a
    incremental_where { a > 1 }
    pre_operations { ${when(incremental(),"x")} }
  definitions/v.sqlx: |-
    config {type:"view"}
    select * from ${ref("a")}
  definitions/t.sqlx: |-
    config {type:"test",dataset:"v"}
    input "a" { select 1 a }
    select 1 a
expect:
  actions:
    p.core.a:
      type: incremental
      query: |2+

        select 1 a

      incremental_query: |2+

        select 1 a

      incremental_pre_operations:
      - ' x '
    p.core.v:
      type: view
      dependencies:
      - p.core.a
      query: |2-

        select * from `p.core.a`
  config:
    p.core.a:
      on_schema_change: FAIL
