about: Only top-level includes are globals.
files:
  workflow_settings.yaml: |
    defaultProject: p
    defaultLocation: EU
    defaultDataset: core
    defaultAssertionDataset: checks
  includes/s/x.js: exports.n=1
  definitions/a.sqlx: |-
    config {type:"table"}
    select ${x.n}
expect:
  error: true
  message: x is not defined
