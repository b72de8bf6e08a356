about: A table may have the name of its source in another schema.
files:
  workflow_settings.yaml: |
    defaultProject: p
    defaultLocation: EU
    defaultDataset: core
    defaultAssertionDataset: checks
  definitions/a.js: declare({schema:"raw",name:"t"})
  definitions/t.sqlx: |-
    config {type:"table"}
    select ${ref("raw","t")} ${self()}
  definitions/u.v/w.sqlx: |-
    config {type:"view",dataset:"d",project:"q"}
    select ${ref({dataset:"core",name:"t"})}
expect:
  actions:
    p.core.t:
      type: table
      dependencies:
      - p.raw.t
      query: |2-

        select `p.raw.t` `p.core.t`
    p.raw.t:
      type: declaration
    q.d.w:
      type: view
      dependencies:
      - p.core.t
      query: |2-

        select `p.core.t`
