about: A file name with a second dot is no table name.
files:
  workflow_settings.yaml: |
    defaultProject: p
    defaultLocation: EU
    defaultDataset: core
    defaultAssertionDataset: checks
  definitions/a.b.sqlx: |-
    config {type:"table"}
    select 1
expect:
  error: true
  message: Action target names cannot include '.'
