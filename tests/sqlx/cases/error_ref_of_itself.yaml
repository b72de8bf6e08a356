about: A ref() of the action's own name is a cycle.
files:
  workflow_settings.yaml: |
    defaultProject: p
    defaultLocation: EU
    defaultDataset: core
    defaultAssertionDataset: checks
  definitions/a.sqlx: |-
    config {type:"table"}
    select ${ref("a")}
expect:
  error: true
  message: 'Circular dependency detected in chain: [{"database":"p","name":"a","schema":"core"} > p.core.a]'
