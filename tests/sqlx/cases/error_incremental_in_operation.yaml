about: Operations have no incremental().
files:
  workflow_settings.yaml: |
    defaultProject: p
    defaultLocation: EU
    defaultDataset: core
    defaultAssertionDataset: checks
  definitions/a.sqlx: select ${incremental()}
expect:
  error: true
  message: incremental is not a function
