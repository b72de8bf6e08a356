about: One dependency cannot both include and leave out its assertions.
files:
  workflow_settings.yaml: |
    defaultProject: p
    defaultLocation: EU
    defaultDataset: core
    defaultAssertionDataset: checks
  definitions/a.sqlx: |-
    config {type:"table"}
    select 1
  definitions/c.sqlx: |-
    config {type:"view",dependencies:[{name:"a",includeDependentAssertions:true}]}
    select ${ref("a")}
expect:
  error: true
  message: Conflicting "includeDependentAssertions" properties are not allowed. Dependency a has different values set for this property.
