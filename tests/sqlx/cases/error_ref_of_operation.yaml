about: An operation without hasOutput cannot be referred to.
files:
  workflow_settings.yaml: |
    defaultProject: p
    defaultLocation: EU
    defaultDataset: core
    defaultAssertionDataset: checks
  definitions/a.sqlx: select 1
  definitions/c.sqlx: |-
    config {type:"table"}
    select ${ref("a")}
expect:
  error: true
  message: Actions cannot resolve operations which do not produce output.
