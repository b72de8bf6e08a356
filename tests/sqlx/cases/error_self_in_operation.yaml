about: An operation without hasOutput has no self().
files:
  workflow_settings.yaml: |
    defaultProject: p
    defaultLocation: EU
    defaultDataset: core
    defaultAssertionDataset: checks
  definitions/a.sqlx: select ${self()}
expect:
  error: true
  message: Actions cannot resolve operations which do not produce output.
