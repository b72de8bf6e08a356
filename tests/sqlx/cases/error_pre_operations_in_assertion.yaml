about: Only tables and views have pre_operations.
files:
  workflow_settings.yaml: |
    defaultProject: p
    defaultLocation: EU
    defaultDataset: core
    defaultAssertionDataset: checks
  definitions/a.sqlx: |-
    config {type:"assertion"}
    select 1
    pre_operations {x}
expect:
  error: true
  message: Actions may only include pre_operations if they create a dataset.
