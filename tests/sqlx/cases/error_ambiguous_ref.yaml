about: A name that two schemas have needs its schema.
files:
  workflow_settings.yaml: |
    defaultProject: p
    defaultLocation: EU
    defaultDataset: core
    defaultAssertionDataset: checks
  definitions/a.js: declare({schema:"x",name:"t"});declare({schema:"y",name:"t"})
  definitions/c.sqlx: |-
    config {type:"table"}
    select ${ref("t")}
expect:
  error: true
  message: |-
    Ambiguous Action name: t. Did you mean one of: x.t, y.t.
    Ambiguous Action name: {"name":"t","includeDependentAssertions":false}. Did you mean one of: x.t, y.t.
