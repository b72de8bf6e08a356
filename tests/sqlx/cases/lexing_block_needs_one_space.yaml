about: Without its one space, config is SQL, and the file an operation.
files:
  workflow_settings.yaml: |
    defaultProject: p
    defaultLocation: EU
    defaultDataset: core
    defaultAssertionDataset: checks
  definitions/a.sqlx: |-
    config{type:"table"}
    select 1
expect:
  actions:
    p.core.a:
      type: operations
      queries:
      - |-
        config{type:"table"}
        select 1
