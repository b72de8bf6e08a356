about: Only operations may have several statements.
files:
  workflow_settings.yaml: |
    defaultProject: p
    defaultLocation: EU
    defaultDataset: core
    defaultAssertionDataset: checks
  definitions/a.sqlx: |-
    config {type:"table"}
    select 1
    ---
    select 2
expect:
  error: true
  message: Actions may only contain more than one SQL statement if they are of type 'operations'.
