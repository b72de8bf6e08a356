about: Includes are not globals until all have loaded.
files:
  workflow_settings.yaml: |
    defaultProject: p
    defaultLocation: EU
    defaultDataset: core
    defaultAssertionDataset: checks
  includes/a.js: exports.n=1
  includes/b.js: exports.n=a.n
  definitions/a.sqlx: |-
    config {type:"table"}
    select 1
expect:
  error: true
  message: a is not defined
